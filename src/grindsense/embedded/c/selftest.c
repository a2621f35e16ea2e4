/* Runs the model on samples from its training data, and compares each result with Python's. Exits 0 on agreement. */
#include <math.h>
#include <stdio.h>

#include "grindsense.h"
#include "selftest_vectors.h"

static grindsense_state state;
static grindsense_result result;
static long results, misses;

static int is_near(double got, double wanted, double tolerance) {
    return got == wanted || (isnan(got) && isnan(wanted)) || fabs(got - wanted) <= tolerance;
}

static int is_near_life(double got, double wanted) { return is_near(got, wanted, 0.01 * (1 + wanted)); }

static int agrees(const grindsense_result *wanted) {
    int same = result.status == wanted->status && result.label == wanted->label;
    same &= !SELFTEST_CLASSIFIES || is_near(result.confidence, wanted->confidence, 0.01);
    for (int i = 0; i < GRINDSENSE_TARGETS; i++) {
        const grindsense_number *a = &result.targets[i], *b = &wanted->targets[i];
        same &= is_near(a->estimate, b->estimate, tolerances[i]) && a->verdict == b->verdict;
        same &= is_near(a->low, b->low, tolerances[i]) && is_near(a->high, b->high, tolerances[i]);
        same &= is_near_life(a->passes_left, b->passes_left) && is_near_life(a->passes_left_low, b->passes_left_low);
        same &= is_near_life(a->passes_left_high, b->passes_left_high);
    }
    return same;
}

static void check(void) {
    const grindsense_result *wanted = &expected[results < SELFTEST_RESULTS ? results : 0];
    if (!agrees(wanted) && misses++ < 5)
        printf("result %ld: status %d, label %d, estimate %.9g; Python has %d, %d, %.9g\n", results, result.status,
               result.label, result.targets[0].estimate, wanted->status, wanted->label, wanted->targets[0].estimate);
    results++;
}

int main(void) {
    const double *sample = samples;
    grindsense_reset(&state, settings);
#if GRINDSENSE_LIVES
    grindsense_dressed(&state);
#endif
    for (int piece = 0; piece < SELFTEST_PIECES; piece++) {
        for (long i = 0; i < shapes[piece][0]; i++, sample += shapes[piece][1]) {
#if GRINDSENSE_WINDOWS
            if (grindsense_push(&state, sample, &result)) check();
#elif GRINDSENSE_PASSES
            grindsense_push(&state, piece % GRINDSENSE_SOURCES, sample);
#else
            grindsense_row(&state, sample, &result);
            check();
#endif
        }
#if GRINDSENSE_PASSES
        if ((piece + 1) % GRINDSENSE_SOURCES == 0) grindsense_end_pass(&state, &result), check();
#endif
    }
#if GRINDSENSE_TIMELINE
    for (int more = grindsense_finish(&state, &result); more; more = grindsense_more(&state, &result)) check();
#endif
    /* Rounding can move a value across a tree's threshold, so one result in a thousand may differ. */
    printf("%ld of %ld results agree with Python\n", results - misses, (long)SELFTEST_RESULTS);
    return results != SELFTEST_RESULTS || 1000 * misses > results;
}
