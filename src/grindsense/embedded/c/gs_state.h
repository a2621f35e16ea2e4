/* All that a model remembers, and its working space. It holds no pointer, so it may be saved and restored as bytes. */
#ifndef GS_STATE_H
#define GS_STATE_H

#include <stdint.h>

#include "gs_config.h"

/* Loops over samples and over a model's constants run in gs_real, on values whose offset was removed in double. */
#if GS_SINGLE
typedef float gs_real;
#else
typedef double gs_real;
#endif

/* C has no empty arrays. */
#define GS_ROOM(count) ((count) ? (count) : 1)

typedef struct {
    double first[3], start, total;
    uint32_t count;
} gs_past;

/* Sums over a pass, of the samples less the first. Blocks are summed in gs_real, and their totals in double. */
typedef struct {
    double origin, total, squares, moment, steps;
    gs_real block_total, block_squares, block_moment, block_steps, low, high, last;
    uint32_t crossings, below;
} gs_sums;

/* A tool's offset from its measured wear, and the countdown and the advice that were last given. */
typedef struct {
    double offset, variance, latest, latest_half, waiting, mean, left;
    int is_due;
} gs_tool;

/* A cause, and the place of the input that it lies in, or -1. */
typedef struct {
    int cause, input;
} gs_fault;

/* One hop of a timeline. It has a window, which ended after `end` samples, unless a gap took that. */
typedef struct {
    gs_fault fault;
    uint32_t end;
    uint8_t is_window, missed, status, cause;
} gs_moment;

/* The causes that a sample can have, from GRINDSENSE_LOST on. */
#define GS_SAMPLE_CAUSES 4

typedef struct {
    double x[GS_ROOM(GS_VALUES)]; /* Features, settings, and the tool's age and age per pass. */
    double columns[GS_ROOM(GS_COLUMNS)];
    double inputs[GS_ROOM(GS_WIDEST)];
    gs_real z[GS_ROOM(GS_WIDEST)];
    double scores[GS_OUTPUTS], part[GS_OUTPUTS];
    gs_real sums[GS_OUTPUTS];
    double tracks[GS_HEADS];
    double first_age, limit;
    uint32_t rows, known, missed;
#if GRINDSENSE_WEAR
    gs_tool tools[GS_HEADS];
#endif
#if GS_PAST
    int32_t start_windows; /* The windows of a start that were seen, or -1 without one. */
    uint32_t calm, missing, unsettled;
#endif
#if GS_HISTORY
    gs_past pasts[GS_HISTORY];
    double recent[GS_RECENT];
#endif
#if GRINDSENSE_TIMELINE
    double recent[GS_RECENT], undecoded[GS_LAG + 1][GS_OUTPUTS], paths[GS_OUTPUTS];
    gs_moment moments[GS_MOMENTS];
    uint32_t hops, clock, owed_samples, owed_hops; /* The last two are what a gap has yet to go through. */
    uint8_t gap_hops, has_window;
#endif
#if GS_CLASSES
    double votes[GS_SMOOTH][GS_OUTPUTS];
    uint32_t voters;
#endif
#if GS_SPREAD
    gs_real kernel[GS_SPREAD];
#endif
#if !GRINDSENSE_ROWS
    double sound[GS_CHANNELS], now[GS_CHANNELS];
    uint32_t repeats[GS_CHANNELS];
    int faulty_input[GS_SAMPLE_CAUSES]; /* The latest with each cause. */
#endif
#if GRINDSENSE_PASSES
    gs_sums pass[GS_CHANNELS];
    uint32_t samples[GRINDSENSE_SOURCES], faults[GRINDSENSE_SOURCES][GS_SAMPLE_CAUSES];
#endif
#if GRINDSENSE_WINDOWS
    double origins[GS_CHANNELS];
    gs_real ring[GS_CHANNELS][GS_SIZE], raw[GS_SIZE], centred[GS_SIZE], scratch[GS_SIZE + 16];
    uint32_t started, next, due;
    uint8_t causes[GS_SIZE];
#endif
#if GS_SPECTRUM
    gs_real power[GS_SIZE / 2 + 2];
#endif
#if GS_CLIP
    double unclipped[GRINDSENSE_INPUTS][GS_CLIP];
#endif
#if GS_ROLLING
    double unrolled[GRINDSENSE_INPUTS][GS_ROLLING];
#endif
#if GS_FORMULA_STATE
    double formulas[GS_FORMULA_STATE];
#endif
#if GS_SHAFT
    gs_real frames[GS_SHAFT_AXES][GS_SHAFT], frame[GS_SHAFT], levels[GS_SHAFT / 2 + 1], heights[GS_SHAFT / 2 + 1];
    gs_real lines[2][GS_SHAFT / 4 + 1][2], shaft_hz;
    uint32_t line_count, frame_next, frame_due;
#endif
} grindsense_state;

#endif
