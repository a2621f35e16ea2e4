/* A grindsense model in C99. It uses no heap and no library but libm. The caller owns the state. */
#ifndef GRINDSENSE_H
#define GRINDSENSE_H

#include <float.h>
#include <stddef.h> /* NULL, which callers give for no settings. */

#if DBL_MANT_DIG < 53
#error "grindsense needs a double of 64 bits, and this compiler's has 32. Use a 32-bit board, or turn on 64-bit doubles."
#endif

#include "gs_state.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GRINDSENSE_OK, GRINDSENSE_IDLE, GRINDSENSE_UNFAMILIAR, GRINDSENSE_BAD_DATA };
/* Why a result is not OK. The second line has the causes of UNFAMILIAR, and the third those of BAD_DATA. */
enum {
    GRINDSENSE_NO_CAUSE, GRINDSENSE_NO_WORK,
    GRINDSENSE_TOO_HIGH, GRINDSENSE_TOO_LOW, GRINDSENSE_TOO_LOUD, GRINDSENSE_TOO_QUIET, GRINDSENSE_NOVEL, GRINDSENSE_SHORT_PAST,
    GRINDSENSE_LOST, GRINDSENSE_MISSING, GRINDSENSE_CORRUPT, GRINDSENSE_STUCK, GRINDSENSE_COLLAPSED, GRINDSENSE_TOO_SHORT
};
enum { GRINDSENSE_FINE, GRINDSENSE_DRESS_SOON, GRINDSENSE_DRESS_NOW };

/* What does not apply, or is not known, is NAN or -1. Intervals hold 90%. */
typedef struct {
    double estimate, low, high;
    double passes_left, passes_left_low, passes_left_high;
    int verdict;
} grindsense_number;

typedef struct {
    int status;
    int label; /* A place in grindsense_classes: the estimate itself, or the class that chose the numbers' model. */
    double confidence;
    grindsense_number targets[GRINDSENSE_TARGETS];
    int cause;
    int input; /* For bad data, the place in grindsense_inputs of the one that is at fault. */
#if GRINDSENSE_TIMELINE
    uint32_t end; /* The samples from the reset to the end of its window, the lost ones among them. */
#endif
} grindsense_result;

/* Names in UTF-8, in the order of the arrays that they describe. Each list ends with a null pointer. */
extern const char *const grindsense_inputs[], *const grindsense_settings[];
extern const char *const grindsense_targets[], *const grindsense_classes[];

/* Call this first, and for each new recording. `settings` has GRINDSENSE_SETTINGS values, or is null if none. */
void grindsense_reset(grindsense_state *state, const double *settings);

/* New settings from now on. A setting with named levels has a value for each: 1 for the one in use, else 0. */
void grindsense_set(grindsense_state *state, const double *settings);

#if GRINDSENSE_WINDOWS
/* One sample of every input, at GRINDSENSE_RATE_HZ, with NAN for a missing one. Gives 1 when it fills `result`. */
int grindsense_push(grindsense_state *state, const double *sample, grindsense_result *result);

/* So many samples were lost. Gives 1 if windows ended among them, and then `result` has the last. */
int grindsense_gap(grindsense_state *state, uint32_t lost, grindsense_result *result);
#endif

#if GRINDSENSE_TIMELINE
/* A timeline's result comes GRINDSENSE_DELAY_S after its window's end, so a gap or the recording's end releases many.
 * grindsense_gap and grindsense_finish give the first, and grindsense_more each next one, until it gives 0. */
int grindsense_finish(grindsense_state *state, grindsense_result *result);
int grindsense_more(grindsense_state *state, grindsense_result *result);
#endif

#if GRINDSENSE_PASSES
/* A source is a logger with its own rate. A sample of it holds its own inputs alone, NAN if it was lost. */
void grindsense_start_pass(grindsense_state *state);
void grindsense_push(grindsense_state *state, int source, const double *sample);
void grindsense_end_pass(grindsense_state *state, grindsense_result *result);
#endif

#if GRINDSENSE_ROWS
/* One row of a feature table, with NAN for an empty cell. */
void grindsense_row(grindsense_state *state, const double *row, grindsense_result *result);
#endif

#if GRINDSENSE_LIVES
/* After a reset, the tool's past is unknown. These say that its next pass is its first, or comes at this age. */
void grindsense_dressed(grindsense_state *state);
void grindsense_aged(grindsense_state *state, double age);

/* The wear at which to dress. A reset restores the one from training. */
void grindsense_limit(grindsense_state *state, double limit);
#endif

#if GRINDSENSE_WEAR
/* This wear was measured after the latest pass, and corrects the later ones. `target` is a place in grindsense_targets. */
void grindsense_measured(grindsense_state *state, int target, double wear);
#endif

#ifdef __cplusplus
}
#endif
#endif
