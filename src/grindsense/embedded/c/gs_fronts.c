/* The three ways in: windows of samples, passes of samples, and rows of a feature table. */
#include "gs_model.h"

#if GRINDSENSE_WINDOWS
int grindsense_push(grindsense_state *s, const double *sample, grindsense_result *result) {
    s->mended[s->next] = (uint8_t)gs_condition(s, gs_sources, sample);
    for (int channel = 0; channel < GS_CHANNELS; channel++) {
        if (GS_SINGLE && !s->started) s->origins[channel] = s->now[channel];
        s->ring[channel][s->next] = (gs_real)(s->now[channel] - s->origins[channel]);
    }
    if (!s->started) s->due = GS_SIZE;
    s->started = 1;
    s->next = (s->next + 1) % GS_SIZE;
    if (--s->due) return 0;
    s->due = GS_HOP;

    int32_t mended = 0;
    for (int32_t i = 0; i < GS_SIZE; i++) mended += s->mended[i];
    int is_bad = (double)mended / GS_SIZE > GS_MOST_MENDED;
    gs_describe(s);
    for (int i = 0; i < GS_FEATURES; i++) is_bad |= !isfinite(s->x[i]);
    gs_estimate(s, is_bad, result);
    return 1;
}
#endif

#if GRINDSENSE_PASSES
#define BLOCK 32u

void grindsense_start_pass(grindsense_state *s) {
    memset(s->pass, 0, sizeof s->pass);
    memset(s->samples, 0, sizeof s->samples);
    for (int i = 0; i < GS_CHANNELS; i++) s->sound[i] = gs_channels[i].typical;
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
    int mended = gs_condition(s, source, sample);
    for (int i = 0; i < source->channels; i++) {
        int at = source->first + i;
        gs_sums *sums = &s->pass[at];
        uint32_t below = s->now[at] < 0;
        if (mended && i < source->sensors) {
            sums->missing += isnan(sample[i]) != 0;
            sums->corrupt += sample[i] < gs_channels[at].low || sample[i] > gs_channels[at].high;
        }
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
    int is_bad = 0;
    for (int number = 0; number < GRINDSENSE_SOURCES; number++) {
        const gs_source *source = &gs_sources[number];
        double n = s->samples[number], table[GS_BAND];
        is_bad |= n < GS_FEWEST_SAMPLES;
        for (int at = source->first; at < source->first + source->channels && !is_bad; at++) {
            gs_sums *sums = &s->pass[at];
            close_block(sums, s->samples[number] / BLOCK * BLOCK);
            double shift = sums->total / n, squares = gs_larger(sums->squares - sums->total * shift, 0);
            gs_level(n, sums->origin + shift, squares, sums->origin + sums->low, sums->origin + sums->high, table);
            table[GS_SLOPE] = (sums->moment - sums->total * (n - 1) / 2) * source->rate_hz / (n * (n * n - 1) / 12);
            table[GS_MEAN_ABS_DIFF] = sums->steps / (n - 1);
            table[GS_ZERO_CROSSING_RATE] = sums->crossings / (n - 1);
            is_bad = sums->corrupt / n > GS_MOST_CORRUPT || sums->missing / n > GS_MOST_MENDED ||
                     table[GS_PEAK_TO_PEAK] < gs_channels[at].least_spread;
            for (int i = 0; i < GS_FEATURES; i++)
                if (gs_features[i].channel == at) s->x[i] = table[gs_features[i].stat];
        }
    }
    gs_estimate(s, is_bad, result);
    grindsense_start_pass(s);
}
#endif

#if GRINDSENSE_ROWS
void grindsense_row(grindsense_state *s, const double *row, grindsense_result *result) {
    int corrupt = 0, missing = 0;
    for (int i = 0; i < GS_FEATURES; i++) {
        int is_corrupt = row[i] < gs_channels[i].low || row[i] > gs_channels[i].high;
        s->x[i] = is_corrupt ? NAN : row[i];
        corrupt += is_corrupt;
        missing += isnan(s->x[i]) != 0;
    }
    gs_estimate(s, 10 * corrupt > GS_FEATURES || 2 * missing > GS_FEATURES, result);
}
#endif
