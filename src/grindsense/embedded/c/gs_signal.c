/* From a sample of the sensors to the channels: mending, filters and derived channels. */
#include "gs_model.h"

#if !GRINDSENSE_ROWS

#if GS_CLIP || GS_ROLLING
static void append(double *past, int count, double value) {
    memmove(past, past + 1, (size_t)(count - 1) * sizeof *past);
    past[count - 1] = value;
}

/* Before the first sample, the first sample stands in. */
static void start(double *past, int count, double value) {
    while (count--) past[count] = value;
}
#endif

#if GS_CLIP
/* Holds a sample within the trimmed range of those before it, widened by a fence. */
static double clipped(double *past, double value) {
    double ranked[GS_CLIP];
    for (int i = 0; i < GS_CLIP; i++) {
        int place = i;
        for (; place > 0 && ranked[place - 1] > past[i]; place--) ranked[place] = ranked[place - 1];
        ranked[place] = past[i];
    }
    append(past, GS_CLIP, value);
    double low = ranked[GS_CLIP_TRIM], high = ranked[GS_CLIP - 1 - GS_CLIP_TRIM], reach = GS_CLIP_FENCE * (high - low);
    return reach > 0 ? gs_smaller(gs_larger(value, low - reach), high + reach) : value;
}
#endif

static double filtered(grindsense_state *s, int sensor) {
    double value = s->sound[sensor];
#if GS_CLIP
    if (!s->started) start(s->unclipped[sensor], GS_CLIP, value);
    value = clipped(s->unclipped[sensor], value);
#endif
#if GS_ROLLING
    if (!s->started) start(s->unrolled[sensor], GS_ROLLING, value);
    append(s->unrolled[sensor], GS_ROLLING, value);
    value = 0;
    for (int i = 0; i < GS_ROLLING; i++) value += s->unrolled[sensor][i];
    value /= GS_ROLLING;
#endif
    return value;
}

static double derived(grindsense_state *s, const gs_channel *channel) {
#if GS_SHAFT
    if (channel->kind == GS_SHAFT_SPEED_OF) return gs_shaft_rpm(s, channel);
#endif
#if GS_FORMULA
    if (channel->kind == GS_FORMULA_OF) return gs_formula(s, channel);
#endif
    double total = 0;
    for (int i = 0; i < channel->count; i++) {
        double term = s->now[channel->of[i]];
        total += channel->kind == GS_SUM_OF ? term : term * term;
    }
    return channel->kind == GS_SUM_OF ? total : GS(sqrt)((gs_real)total);
}

/* Fills the source's part of s->now, with the last sound value for a missing or corrupt one. Gives the cause of the
 * first faulty sensor, or 0. */
int gs_condition(grindsense_state *s, const gs_source *source, const double *sample) {
    int first_cause = 0, first_input = 0, missing = 0;
    for (int i = 0; i < source->channels; i++) {
        int at = source->first + i, cause = 0;
        const gs_channel *channel = &gs_channels[at];
        if (i >= source->sensors) {
            s->now[at] = derived(s, channel);
            continue;
        }
        double value = sample[i];
        if (value >= channel->low && value <= channel->high) {
            s->repeats[at] = value == s->sound[at] ? s->repeats[at] + (s->repeats[at] < UINT32_MAX) : 1;
            s->sound[at] = value;
            int rests = value >= channel->rests_low && value <= channel->rests_high;
            if (s->repeats[at] > channel->stuck_after && !rests) cause = GRINDSENSE_STUCK;
        } else {
            cause = isnan(value) ? GRINDSENSE_MISSING : GRINDSENSE_CORRUPT;
            missing += cause == GRINDSENSE_MISSING;
        }
        if (cause && !first_cause) first_cause = cause, first_input = source->first_input + i;
        s->now[at] = filtered(s, at);
    }
    if (missing == source->sensors) first_cause = GRINDSENSE_LOST, first_input = -1;
    if (first_cause) s->faulty_input[first_cause - GRINDSENSE_LOST] = first_input;
    return first_cause;
}

#endif
