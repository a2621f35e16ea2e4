/* The three ways in: windows of samples, passes of samples, and rows of a feature table. */
#include "gs_model.h"

#if !GRINDSENSE_ROWS
/* The commonest of the faults that were counted among `samples`, if they are too many. */
static gs_fault fault_among(const grindsense_state *s, const uint32_t *counts, double samples) {
    uint32_t total = 0;
    int most = 0;
    for (int i = 0; i < GS_SAMPLE_CAUSES; i++) {
        total += counts[i];
        if (counts[i] > counts[most]) most = i;
    }
    if (total / samples > GS_MOST_MENDED) return (gs_fault){GRINDSENSE_LOST + most, s->faulty_input[most]};
    return (gs_fault){0, -1};
}
#endif

#if GRINDSENSE_WINDOWS
/* The window of the latest samples. */
static int end_window(grindsense_state *s, grindsense_result *result) {
    uint32_t counts[GS_SAMPLE_CAUSES] = {0};
    for (int32_t i = 0; i < GS_SIZE; i++)
        if (s->causes[i]) counts[s->causes[i] - GRINDSENSE_LOST]++;
    gs_fault fault = fault_among(s, counts, GS_SIZE);
    gs_describe(s);
    for (int i = 0; i < GS_FEATURES; i++)
        if (!fault.cause && !isfinite(s->x[i])) fault.cause = GRINDSENSE_CORRUPT;
#if GRINDSENSE_TIMELINE
    s->has_window = 1;
    return gs_advance(s, &fault, result);
#else
    gs_estimate(s, fault, result);
    return 1;
#endif
}

static int take(grindsense_state *s, const double *sample, grindsense_result *result) {
    s->causes[s->next] = (uint8_t)gs_condition(s, gs_sources, sample);
    for (int channel = 0; channel < GS_CHANNELS; channel++) {
        if (GS_SINGLE && !s->started) s->origins[channel] = s->now[channel];
        s->ring[channel][s->next] = (gs_real)(s->now[channel] - s->origins[channel]);
    }
    if (!s->started) s->due = GS_SIZE;
    s->started = 1;
    s->next = (s->next + 1) % GS_SIZE;
#if GRINDSENSE_TIMELINE
    s->clock++;
#endif
    if (--s->due) return 0;
    s->due = GS_HOP;
    return end_window(s, result);
}

static int take_missing(grindsense_state *s, grindsense_result *result) {
    double missing[GRINDSENSE_INPUTS];
    for (int i = 0; i < GRINDSENSE_INPUTS; i++) missing[i] = NAN;
    return take(s, missing, result);
}

static uint32_t hops_in(uint32_t lost, uint32_t most) {
    uint32_t hops = (lost - 1) / GS_HOP + 1;
    return hops < most ? hops : most;
}

/* A short gap is bridged with missing samples. After a longer one, the next window starts with the next sample. */
#if GRINDSENSE_TIMELINE
int grindsense_more(grindsense_state *s, grindsense_result *result) {
    int is_ready = 0;
    for (; s->owed_samples && !is_ready; s->owed_samples--) is_ready = take_missing(s, result);
    for (; s->owed_hops && !is_ready; s->owed_hops--) is_ready = gs_advance(s, 0, result);
    return is_ready;
}

int grindsense_push(grindsense_state *s, const double *sample, grindsense_result *result) {
    while (grindsense_more(s, result)) continue;
    return take(s, sample, result);
}

/* A last window ends where the samples do. */
int grindsense_gap(grindsense_state *s, uint32_t lost, grindsense_result *result) {
    while (grindsense_more(s, result)) continue;
    if (lost <= GS_LONGEST_BRIDGE) {
        s->owed_samples = lost;
        return grindsense_more(s, result);
    }
    int is_ready = s->has_window && s->due != GS_HOP && end_window(s, result);
    uint32_t missed = s->gap_hops + hops_in(lost, GS_LONGEST_VIEW);
    s->gap_hops = (uint8_t)(missed < GS_LONGEST_VIEW ? missed : GS_LONGEST_VIEW);
    s->owed_hops = hops_in(lost, GS_MOMENTS);
    s->clock += lost;
    s->started = s->has_window = 0;
    return is_ready || grindsense_more(s, result);
}

int grindsense_finish(grindsense_state *s, grindsense_result *result) { return grindsense_gap(s, UINT32_MAX, result); }
#else
int grindsense_push(grindsense_state *s, const double *sample, grindsense_result *result) {
    return take(s, sample, result);
}

int grindsense_gap(grindsense_state *s, uint32_t lost, grindsense_result *result) {
    int ended = 0;
    if (lost > GS_LONGEST_BRIDGE) {
        s->missed += hops_in(lost, GS_LONGEST_VIEW);
        s->started = 0;
#if GS_FORMULA_STATE
        memset(s->formulas, 0, sizeof s->formulas);
#endif
        return 0;
    }
    while (lost--) ended |= take_missing(s, result);
    return ended;
}
#endif
#endif

#if GRINDSENSE_PASSES
#define BLOCK 32u

void grindsense_start_pass(grindsense_state *s) {
    memset(s->pass, 0, sizeof s->pass);
    memset(s->samples, 0, sizeof s->samples);
    memset(s->faults, 0, sizeof s->faults);
#if GS_FORMULA_STATE
    memset(s->formulas, 0, sizeof s->formulas);
#endif
    for (int i = 0; i < GS_CHANNELS; i++) s->sound[i] = gs_channels[i].typical, s->repeats[i] = 0;
}

static void close_block(gs_sums *sums, uint32_t first) {
    sums->total += sums->block_total;
    sums->squares += sums->block_squares;
    sums->moment += sums->block_moment + (double)first * sums->block_total;
    sums->steps += sums->block_steps;
    sums->block_total = sums->block_squares = sums->block_moment = sums->block_steps = 0;
}

void grindsense_push(grindsense_state *s, int number, const double *sample) {
    if (number < 0 || number >= GRINDSENSE_SOURCES) return;
    const gs_source *source = &gs_sources[number];
    uint32_t count = s->samples[number]++, place = count % BLOCK;
    int cause = gs_condition(s, source, sample);
    if (cause) s->faults[number][cause - GRINDSENSE_LOST]++;
    for (int i = 0; i < source->channels; i++) {
        int at = source->first + i;
        gs_sums *sums = &s->pass[at];
        uint32_t below = s->now[at] < 0;
        if (!count) sums->origin = s->now[at], sums->below = below;
        gs_real value = (gs_real)(s->now[at] - sums->origin);
        sums->block_total += value;
        sums->block_squares += value * value;
        sums->block_moment += value * (gs_real)place;
        sums->block_steps += GS(fabs)(value - sums->last);
        sums->crossings += below != sums->below;
        sums->below = below;
        sums->last = value;
        if (value < sums->low) sums->low = value;
        if (value > sums->high) sums->high = value;
        if (place == BLOCK - 1) close_block(sums, count - place);
    }
}

void grindsense_end_pass(grindsense_state *s, grindsense_result *result) {
    gs_fault fault = {0, -1};
    for (int number = 0; number < GRINDSENSE_SOURCES && !fault.cause; number++) {
        const gs_source *source = &gs_sources[number];
        double n = s->samples[number], table[GS_BAND];
        int corrupt = GRINDSENSE_CORRUPT - GRINDSENSE_LOST;
        if (n < GS_FEWEST_SAMPLES) fault.cause = GRINDSENSE_TOO_SHORT;
        else if (s->faults[number][corrupt] / n > GS_MOST_CORRUPT) fault = (gs_fault){GRINDSENSE_CORRUPT, s->faulty_input[corrupt]};
        else fault = fault_among(s, s->faults[number], n);
        for (int at = source->first; at < source->first + source->channels && !fault.cause; at++) {
            gs_sums *sums = &s->pass[at];
            close_block(sums, s->samples[number] / BLOCK * BLOCK);
            double shift = sums->total / n, squares = gs_larger(sums->squares - sums->total * shift, 0);
            gs_level(n, sums->origin + shift, squares, sums->origin + sums->low, sums->origin + sums->high, table);
            table[GS_SLOPE] = (sums->moment - sums->total * (n - 1) / 2) * source->rate_hz / (n * (n * n - 1) / 12);
            table[GS_MEAN_ABS_DIFF] = sums->steps / (n - 1);
            table[GS_ZERO_CROSSING_RATE] = sums->crossings / (n - 1);
            if (table[GS_PEAK_TO_PEAK] < gs_channels[at].least_spread)
                fault = (gs_fault){GRINDSENSE_COLLAPSED, source->first_input + at - source->first};
            for (int i = 0; i < GS_FEATURES; i++)
                if (gs_features[i].channel == at) s->x[i] = table[gs_features[i].stat];
        }
    }
    gs_estimate(s, fault, result);
    grindsense_start_pass(s);
}
#endif

#if GRINDSENSE_ROWS
void grindsense_row(grindsense_state *s, const double *row, grindsense_result *result) {
    int corrupt = 0, missing = 0, input = -1;
    double lacking = 0;
    for (int i = 0; i < GS_FEATURES; i++) {
        int is_corrupt = row[i] < gs_channels[i].low || row[i] > gs_channels[i].high;
        s->x[i] = is_corrupt ? NAN : row[i];
        corrupt += is_corrupt;
        if (!isnan(s->x[i])) continue;
        if (!missing++ || gs_channels[i].reliance > gs_channels[input].reliance) input = i;
        lacking += gs_channels[i].reliance;
    }
    gs_fault fault = {0, -1};
    if (10 * corrupt > GS_FEATURES) fault = (gs_fault){GRINDSENSE_CORRUPT, input};
    else if (2 * missing > GS_FEATURES || lacking > 1) fault = (gs_fault){GRINDSENSE_MISSING, input};
    gs_estimate(s, fault, result);
}
#endif
