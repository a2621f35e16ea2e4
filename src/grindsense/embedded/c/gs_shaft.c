/* The shaft's speed from accelerations. Each spectral line is scored as the base of a family of aliased harmonics,
 * and inherits part of the score of the last frame's line nearby. */
#include "gs_model.h"

#if GS_SHAFT
#define TOP (GS_SHAFT / 2)
#define BAND 32

static void frame_power(grindsense_state *s, int axes, gs_real *power) {
    memset(power, 0, sizeof s->levels);
    for (int axis = 0; axis < axes; axis++) {
        const gs_real *ring = s->frames[axis];
        gs_real first = ring[s->frame_next], total = 0;
        for (int32_t i = 0; i < GS_SHAFT; i++) total += s->frame[i] = ring[(s->frame_next + i) % GS_SHAFT] - first;
        for (int32_t i = 0; i < GS_SHAFT; i++)
            s->frame[i] = (s->frame[i] - total / GS_SHAFT) * (1 - gs_shaft_circle[2 * i]) / 2;
        gs_fold(s->frame, GS_SHAFT);
        for (int32_t k = 0; k <= TOP; k++) power[k] += gs_bin(s->frame, GS_SHAFT, k, gs_shaft_circle);
    }
}

/* Turns the power in s->levels into its logarithm, and finds its height over the noise. Gives 0 for silence. */
static int measure(grindsense_state *s) {
    gs_real *power = s->levels, *floors = s->frame, band[BAND], least = 0;
    for (int32_t k = GS_SHAFT_SLOWEST; k <= TOP; k++) least = (gs_real)gs_larger(least, 1e-5 * power[k]);
    if (!(least > 0)) return 0;
    for (int32_t b = 0; b < TOP / BAND; b++) {
        memcpy(band, power + 1 + b * BAND, sizeof band);
        gs_sort(band, BAND);
        floors[b] = floors[b + 1] = band[BAND / 3];
    }
    for (int32_t k = 0; k <= TOP; k++) {
        int32_t place = k < BAND / 2 ? 0 : k - BAND / 2, b = place / BAND;
        gs_real noise = floors[b] + (floors[b + 1] - floors[b]) * (gs_real)(place % BAND) / BAND;
        s->levels[k] = GS(log)((gs_real)gs_larger(power[k], 1e-3 * least));
        s->heights[k] = s->levels[k] - GS(log)(noise > least ? noise : least);
    }
    return 1;
}

static double family_score(const grindsense_state *s, double bin) {
    static const double weights[] = {1.0, 0.9, 0.7, 0.5};
    double folded[4], score = 0;
    for (int h = 0; h < 4; h++) {
        double at = bin * (h + 1), beside = 0;
        while (at >= TOP) at -= GS_SHAFT;
        folded[h] = fabs(at);
        int is_new = folded[h] > GS_SHAFT_SLOWEST - 1;
        for (int lower = 0; lower < h; lower++) is_new &= fabs(folded[h] - folded[lower]) >= 2;
        int32_t top = (int32_t)(folded[h] + 0.5);
        for (int32_t away = 3; away <= 5; away++)
            beside += s->levels[top < away ? 0 : top - away] + s->levels[top + away > TOP ? TOP : top + away];
        if (is_new) score += weights[h] * gs_larger(gs_smaller(s->heights[top], s->levels[top] - beside / 6) - 0.5, 0);
    }
    return score;
}

static gs_real frame_hz(grindsense_state *s, int axes) {
    uint32_t count = 0, earlier = s->line_count;
    gs_real best_hz = 0, best = -1, tallest = 0;
    const gs_real *level = s->levels;
    s->line_count = 0;
    frame_power(s, axes, s->levels);
    if (!measure(s)) return 0;
    for (int32_t k = GS_SHAFT_SLOWEST; k < TOP; k++) {
        if (!(s->heights[k] > 1 && level[k] > level[k - 1] && level[k] >= level[k + 1])) continue;
        double bin = k + 0.5 * (level[k - 1] - level[k + 1]) / (level[k - 1] - 2 * level[k] + level[k + 1]);
        gs_real hz = (gs_real)(bin * (GRINDSENSE_RATE_HZ / GS_SHAFT)), inherited = 0;
        for (uint32_t i = 0; i < earlier; i++)
            if (GS(fabs)(hz - s->lines[0][i][0]) < (gs_real)0.04 * hz && s->lines[0][i][1] > inherited)
                inherited = s->lines[0][i][1];
        double usual = hz > GS_SHAFT_LOW_HZ && hz < GS_SHAFT_HIGH_HZ ? gs_smaller(1.5 * s->heights[k], 4) : 0;
        gs_real score = (gs_real)(family_score(s, bin) + usual + 0.75 * inherited);
        if (score > best) best = score, best_hz = hz;
        if (s->heights[k] > tallest) tallest = s->heights[k];
        s->lines[1][count][0] = hz;
        s->lines[1][count++][1] = score;
    }
    /* Starting takes a line that noise cannot make. Going on takes less. */
    if (!(tallest > GS(log)((gs_real)((2 + 18.0 / axes) * (s->shaft_hz > 0 ? 1 : 3))))) return 0;
    memcpy(s->lines[0], s->lines[1], sizeof s->lines[0]);
    s->line_count = count;
    return best_hz;
}

double gs_shaft_rpm(grindsense_state *s, const gs_channel *channel) {
    if (!s->started) s->frame_due = GS_SHAFT, s->line_count = 0, s->shaft_hz = 0;
    for (int axis = 0; axis < channel->count; axis++)
        s->frames[axis][s->frame_next] = (gs_real)s->now[channel->of[axis]];
    s->frame_next = (s->frame_next + 1) % GS_SHAFT;
    if (!--s->frame_due) s->shaft_hz = frame_hz(s, channel->count), s->frame_due = GS_SHAFT_HOP;
    return 60.0 * s->shaft_hz;
}
#endif
