/* A timeline: each window waits to be seen in its surroundings, and then to be decoded. Time goes on in hops. */
#include "gs_model.h"

#if GRINDSENSE_TIMELINE
static gs_moment *moment(grindsense_state *s, uint32_t hop) { return &s->moments[hop % GS_MOMENTS]; }
static int is_sound(const gs_moment *m) { return m->is_window && !m->fault.cause; }
static double *kept_at(grindsense_state *s, int kept, uint32_t hop) {
    return &s->recent[gs_kepts[kept].start + hop % gs_kepts[kept].depth];
}

/* The mean difference from the value at `hop` over the sound windows around it, and its variance. */
static double mean_difference(grindsense_state *s, int kept, uint32_t hop, int back, int ahead, double *variance) {
    double total = 0, squares = 0, centre = *kept_at(s, kept, hop);
    int count = 0;
    for (uint32_t other = hop - (uint32_t)back; other <= hop + (uint32_t)ahead; other++) {
        if (!is_sound(moment(s, other))) continue;
        double difference = *kept_at(s, kept, other) - centre;
        total += difference, squares += difference * difference, count++;
    }
    total /= count;
    *variance = gs_larger(squares / count - total * total, 0);
    return total;
}

static double view(grindsense_state *s, const gs_column *column, uint32_t hop) {
    int kind = column->view, back = column->length, ahead = back < GS_AHEAD ? back : GS_AHEAD;
    double value = *kept_at(s, column->kept, hop), variance;
    if (kind == GS_VIEW_PLAIN) return value;
    if (kind == GS_VIEW_AFTER || kind == GS_VIEW_SD_AFTER || kind == GS_VIEW_STEP) back = 0;
    if (kind == GS_VIEW_BEFORE || kind == GS_VIEW_SD_BEFORE) ahead = 0;
    double mean = mean_difference(s, column->kept, hop, back, ahead, &variance);
    if (kind == GS_VIEW_STEP) return mean - mean_difference(s, column->kept, hop, column->length, 0, &variance);
    return kind >= GS_VIEW_SD_BEFORE ? GS(sqrt)((gs_real)variance) : value + mean;
}

/* Hops count from well above 0, so that those before the first are there, and empty. */
static uint32_t latest(const grindsense_state *s) { return s->hops + 2 * GS_MOMENTS; }

void gs_views(grindsense_state *s) {
    for (int i = 0; i < GS_COLUMNS; i++) s->columns[i] = view(s, &gs_columns[i], latest(s) - GS_AHEAD);
}

static void score(grindsense_state *s, uint32_t hop) {
    gs_moment *m = moment(s, hop);
    grindsense_result found;
    int seen = 0;
    for (uint32_t other = hop - GS_BACK; other <= hop + GS_AHEAD; other++) seen += is_sound(moment(s, other));
    s->known = seen < GS_FEWEST ? GS_NOTHING_KNOWN : GS_RECENT_KNOWN;
    s->missed = m->missed;
    gs_estimate(s, m->fault, &found);
    m->status = (uint8_t)found.status, m->cause = (uint8_t)found.cause;
    for (int k = 0; k < GS_OUTPUTS; k++) s->undecoded[hop % (GS_LAG + 1)][k] = is_sound(m) ? s->scores[k] : 0;
}

/* A path may change its class on the way into this moment. Across a gap that costs nothing. */
static void allow_change(double *paths, const gs_moment *m) {
    double best = paths[0];
    for (int k = 0; k < GS_OUTPUTS; k++) best = gs_larger(best, paths[k]);
    for (int k = 0; k < GS_OUTPUTS; k++)
        paths[k] = m->missed >= GS_FREE_AFTER ? 0 : gs_larger(paths[k] - best, -GS_CHANGE_COST);
}

static void add_scores(const grindsense_state *s, uint32_t hop, double *paths) {
    for (int k = 0; k < GS_OUTPUTS; k++) paths[k] += s->undecoded[hop % (GS_LAG + 1)][k];
}

static void decode(grindsense_state *s, uint32_t hop, grindsense_result *result) {
    const gs_moment *m = moment(s, hop);
    allow_change(s->paths, m);
    add_scores(s, hop, s->paths);
    memset(s->scores, 0, sizeof s->scores);
    for (uint32_t later = hop + GS_LAG; later > hop; later--) {
        if (!moment(s, later)->is_window) continue;
        add_scores(s, later, s->scores);
        allow_change(s->scores, moment(s, later));
    }
    for (int k = 0; k < GS_OUTPUTS; k++) s->scores[k] = GS_GAIN * (s->scores[k] + s->paths[k]);
    gs_no_estimate(m->fault, result);
    result->status = m->status, result->cause = m->cause, result->end = m->end;
    if (is_sound(m)) gs_choose(s->scores, result);
}

int gs_advance(grindsense_state *s, const gs_fault *fault, grindsense_result *result) {
    s->hops++;
    uint32_t now = latest(s), scored = now - GS_AHEAD, due = scored - GS_LAG;
    gs_moment *m = moment(s, now);
    m->is_window = fault != 0;
    if (fault) {
        m->fault = *fault, m->end = s->clock, m->missed = s->gap_hops;
        s->gap_hops = 0;
        for (int i = 0; i < GS_KEPT; i++) *kept_at(s, i, now) = s->x[gs_kepts[i].value];
    }
    if (moment(s, scored)->is_window) score(s, scored);
    if (!moment(s, due)->is_window) return 0;
    decode(s, due, result);
    return 1;
}
#endif
