/* Reads lines of comma-separated inputs from the serial port, and prints each result.
 * To run on the tool, fill `values` from its sensors in read_values(), at the model's rate.
 * For wear, a line starts with its source's number, an empty line ends the pass, and a reset means a fresh tool. */
#include <math.h>
#include <stdlib.h>

#include "grindsense.h"

static const double settings[GRINDSENSE_SETTINGS + 1] = GRINDSENSE_EXAMPLE_SETTINGS; /* Put in your own. */
static grindsense_state state;
static grindsense_result result;
static double values[GRINDSENSE_INPUTS + 1];

/* A cell that holds anything but one number, such as NA, ovf or nothing, is missing. */
static double number_in(const char *cell) {
    char *end;
    double value = strtod(cell, &end);
    if (end == cell) return NAN;
    while (*end && (unsigned char)*end <= ' ') end++;
    return *end ? NAN : value;
}

/* Waits for a line, and gives the number of its cells. */
static int read_values() {
    char cell[40];
    int count = 0, length = 0;
    const int room = sizeof cell - 1;
    for (int i = 0; i <= GRINDSENSE_INPUTS; i++) values[i] = NAN;
    for (;;) {
        int letter = Serial.read();
        if (letter < 0) {
            yield();
        } else if (letter == ',' || letter == '\n') {
            cell[length] = 0;
            if (length < room && count <= GRINDSENSE_INPUTS) values[count] = number_in(cell);
            if (count <= GRINDSENSE_INPUTS) count += length || letter == ',';
            length = 0;
            if (letter == '\n') return count;
        } else if ((length || letter > ' ') && length < room) {
            cell[length++] = (char)letter;
        }
    }
}

static void print_number(const char *before, double value) {
    Serial.print(before);
    Serial.print(value, 4);
}

static void print_result() {
    static const char *const statuses[] = {"ok", "idle", "unfamiliar", "bad-data"};
    static const char *const verdicts[] = {", fine", ", dress soon", ", dress now"};
    Serial.print(statuses[result.status]);
    if (result.input >= 0) {
        Serial.print(" in ");
        Serial.print(grindsense_inputs[result.input]);
    }
    if (result.label >= 0) {
        Serial.print("; ");
        Serial.print(grindsense_classes[result.label]);
        print_number(", confidence ", result.confidence);
    }
    for (int i = 0; i < GRINDSENSE_TARGETS; i++) {
        const grindsense_number *number = &result.targets[i];
        if (isnan(number->estimate)) continue;
        Serial.print("; ");
        Serial.print(grindsense_targets[i]);
        print_number(" ", number->estimate);
        print_number(", from ", number->low);
        print_number(" to ", number->high);
        if (number->verdict < 0) continue;
        print_number(", passes left ", number->passes_left);
        Serial.print(verdicts[number->verdict]);
    }
    Serial.println();
}

void setup() {
    Serial.begin(BAUD);
    grindsense_reset(&state, settings);
#if GRINDSENSE_LIVES
    grindsense_dressed(&state);
#endif
}

void loop() {
    int count = read_values();
#if GRINDSENSE_WINDOWS
    if (count && grindsense_push(&state, values, &result)) print_result();
#elif GRINDSENSE_PASSES
    if (!count) grindsense_end_pass(&state, &result), print_result();
    else if (values[0] >= 0 && values[0] < GRINDSENSE_SOURCES) grindsense_push(&state, (int)values[0], values + 1);
#else
    if (count) grindsense_row(&state, values, &result), print_result();
#endif
}
