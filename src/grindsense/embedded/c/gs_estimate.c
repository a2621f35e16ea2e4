/* From a row of features to a result: the status, the blend of members, its interval or confidence. */
#include "gs_model.h"

double gs_ratio(double a, double b) { return b != 0 ? a / b : 0; }
double gs_larger(double a, double b) { return b > a ? b : a; }
double gs_smaller(double a, double b) { return b < a ? b : a; }

void grindsense_set(grindsense_state *s, const double *settings) {
    for (int i = 0; i < GRINDSENSE_SETTINGS; i++) s->x[GS_FEATURES + i] = settings ? settings[i] : NAN;
}

void grindsense_reset(grindsense_state *s, const double *settings) {
    memset(s, 0, sizeof *s);
    s->first_age = NAN;
    s->known = GRINDSENSE_LIVES ? GS_NOTHING_KNOWN : GS_LIFE_KNOWN;
    s->limit = GS_LIMIT;
    grindsense_set(s, settings);
#if !GRINDSENSE_ROWS
    for (int i = 0; i < GS_CHANNELS; i++) s->sound[i] = gs_channels[i].typical;
#endif
}

static void forget(grindsense_state *s) {
    for (int i = 0; i < GS_HEADS; i++) s->tracks[i] = NAN;
#if GS_HISTORY
    for (int i = 0; i < GS_HISTORY; i++) s->pasts[i].count = 0;
#endif
#if GS_CLASSES
    s->voters = 0;
#endif
}

/* A member that was fitted before a class was added gives that class its lowest score. */
static void blend_scores(grindsense_state *s, const gs_head *head, const gs_blend *blend) {
    memset(s->scores, 0, sizeof s->scores);
    for (int i = 0; i < head->member_count; i++) {
        if (blend->weights[i] == 0) continue;
        const double *own = gs_predict(s, head->members[i]);
        double lowest = own[0];
        for (int k = 0; k < GS_OUTPUTS; k++) {
            int is_known = k < head->members[i]->outputs;
            if (is_known) lowest = gs_smaller(lowest, own[k]);
            s->scores[k] += blend->weights[i] * (is_known ? own[k] : lowest);
        }
    }
}

#if GS_CLASSES
/* The best class, and its share in a softmax. */
void gs_choose(const double *scores, grindsense_result *result) {
    double odds = 0;
    int best = 0;
    for (int k = 0; k < GS_OUTPUTS; k++)
        if (scores[k] > scores[best]) best = k;
    for (int k = 0; k < GS_OUTPUTS; k++) odds += GS(exp)((gs_real)(scores[k] - scores[best]));
    result->label = best;
    result->confidence = 1 / odds;
}

/* Scores are averaged over the last rows that were not idle. */
static void classify(grindsense_state *s, int is_idle, grindsense_result *result) {
    double *scores = s->scores;
    blend_scores(s, &gs_classifier, gs_classifier.blends);
    if (!is_idle) {
        memcpy(s->votes[s->voters++ % GS_SMOOTH], scores, sizeof s->scores);
        uint32_t count = s->voters < GS_SMOOTH ? s->voters : GS_SMOOTH;
        for (int k = 0; k < GS_OUTPUTS; k++) {
            scores[k] = 0;
            for (uint32_t row = s->voters - count; row < s->voters; row++) scores[k] += s->votes[row % GS_SMOOTH][k];
            scores[k] /= count;
        }
    }
    gs_choose(scores, result);
}
#endif

#if GS_NUMBERS
double gs_interpolate(double x, const double *knots, const double *values, int count) {
    int i = 0;
    while (i < count && knots[i] <= x) i++;
    if (i == 0 || i == count) return values[i ? i - 1 : 0];
    return values[i - 1] + (values[i] - values[i - 1]) * (x - knots[i - 1]) / (knots[i] - knots[i - 1]);
}

#if GS_CURVE
/* The track moves with the wear curve, then by a share of its bounded distance to the pass's own estimate. */
static double tracked(const gs_blend *blend, double estimate, double curve, int is_fresh, int skip, double *track) {
    double offset = (estimate - curve) * (is_fresh && !skip ? blend->first : 1);
    double distance = gs_smaller(gs_larger(offset - *track, -blend->most), blend->most);
    if (skip || isnan(offset)) return curve + offset;
    *track = isnan(*track) ? offset : *track + distance * (distance > 0 ? blend->up : blend->down);
    return curve + *track;
}
#endif

static void measure(grindsense_state *s, int number, int is_outside, grindsense_result *result) {
    const gs_head *head = &gs_heads[number];
    const gs_blend *blend = head->blends;
    grindsense_number *out = &result->targets[head->target];
    while (s->known < blend->needs && blend + 1 < head->blends + head->blend_count) blend++;
    blend_scores(s, head, blend);
    out->estimate = s->scores[0];
#if GS_CURVE
    if (blend->tracks) {
        double curve = *gs_predict(s, head->curve);
        out->estimate = tracked(blend, out->estimate, curve, s->rows == 1 || GS_ALONE, is_outside, &s->tracks[number]);
    }
#else
    (void)is_outside;
#endif
    double half = gs_interpolate(out->estimate, blend->knots, blend->half_widths, blend->knot_count);
#if GS_SPREAD
    if (blend->by_spread) half *= gs_spread(s, head->members[0]);
#endif
#if GRINDSENSE_WEAR
    gs_follow_wear(s, number, half, is_outside, out);
#else
    out->low = out->estimate - half;
    out->high = out->estimate + half;
#endif
}
#endif

void gs_no_estimate(gs_fault fault, grindsense_result *result) {
    result->status = GRINDSENSE_BAD_DATA;
    result->cause = fault.cause;
    result->input = fault.input;
    result->label = -1;
    result->confidence = NAN;
    for (int i = 0; i < GRINDSENSE_TARGETS; i++)
        result->targets[i] = (grindsense_number){NAN, NAN, NAN, NAN, NAN, NAN, -1};
}

void gs_estimate(grindsense_state *s, gs_fault fault, grindsense_result *result) {
    if (!s->rows || GS_ALONE) forget(s);
#if GRINDSENSE_WEAR
    gs_next_pass(s, !s->rows || GS_ALONE);
#endif
#if GS_PAST
    if (gs_follow(s, fault.cause != 0)) forget(s);
#endif
#if GS_CLASSES
    if (s->missed >= GS_SMOOTH) s->voters = 0;
#endif
    s->missed = 0;
#if GRINDSENSE_LIVES
    s->x[GS_VALUES - 2] = s->first_age + s->rows * GS_AGE_STEP;
    s->x[GS_VALUES - 1] = GS_AGE_STEP;
#endif
    s->rows += s->rows < UINT32_MAX;
    gs_no_estimate(fault, result);
    if (fault.cause) return;

    gs_views(s);
    int is_idle = gs_idle && *gs_predict(s, gs_idle) > 0.5, outside = gs_out_of_range(s), cause = outside;
#if GS_LEAST_KNOWN
    if (!cause && s->known < GS_LEAST_KNOWN) cause = GRINDSENSE_SHORT_PAST;
#endif
    if (!cause && is_idle) cause = GRINDSENSE_NO_WORK;
#if GS_NOVELTY
    if (!cause && gs_is_novel(s)) cause = GRINDSENSE_NOVEL;
#endif
    result->cause = cause;
    result->status = cause > GRINDSENSE_NO_WORK ? GRINDSENSE_UNFAMILIAR : cause ? GRINDSENSE_IDLE : GRINDSENSE_OK;
#if GS_CLASSES
    classify(s, is_idle, result);
#endif
#if GS_NUMBERS
    for (int i = 0; i < GS_HEADS; i++)
        if (gs_heads[i].when < 0 || gs_heads[i].when == result->label) measure(s, i, outside, result);
#endif
}
