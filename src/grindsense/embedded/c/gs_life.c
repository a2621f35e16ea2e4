/* Wear over a tool's life: wear = start + gain * exp(effects . settings) * (age / life)^power. */
#include "gs_model.h"

#if GRINDSENSE_LIVES
static void start_life(grindsense_state *s, double age, uint32_t known) {
    s->first_age = age;
    s->known = known;
    s->rows = 0;
}

void grindsense_dressed(grindsense_state *s) { start_life(s, GS_AGE_STEP, GS_LIFE_KNOWN); }

void grindsense_aged(grindsense_state *s, double age) {
    start_life(s, age, age <= GS_FRESH_UNTIL ? GS_LIFE_KNOWN : GS_AGE_KNOWN);
}

void grindsense_limit(grindsense_state *s, double limit) { s->limit = limit; }
#endif

#if GS_CURVE
static double rise(const grindsense_state *s, const gs_member *member) {
    const gs_curve *curve = member->model;
    double total = 0;
    for (int i = 1; i < member->count; i++) total += s->inputs[i] * curve->effects[i - 1];
    return curve->gain * GS(exp)((gs_real)total);
}

static double raised(double base, double power) { return GS(pow)((gs_real)gs_larger(base, 0), (gs_real)power); }

void gs_add_curve(grindsense_state *s, const gs_member *member) {
    const gs_curve *curve = member->model;
    s->part[0] += curve->start + rise(s, member) * raised(s->inputs[0] / curve->life, curve->power);
}

/* The age at which a typical tool has this wear. */
static double age_at(const grindsense_state *s, const gs_member *member, double wear) {
    const gs_curve *curve = member->model;
    return curve->life * raised((wear - curve->start) / rise(s, member), 1 / curve->power);
}

/* A tool is taken to go on at the pace at which it has aged. A prior of 30% of a life keeps a young one's near 1. */
void gs_life(grindsense_state *s, const gs_head *head, double half_width, grindsense_number *number) {
    gs_inputs(s, head->curve);
    double end = age_at(s, head->curve, s->limit), now = age_at(s, head->curve, number->estimate);
    double pace = (now + 0.3 * end) / (s->x[GS_VALUES - 2] + 0.3 * end);
    double stride = gs_larger(isfinite(pace) ? pace : 1, 1e-3) * GS_AGE_STEP;
    double one = gs_larger(end - age_at(s, head->curve, number->estimate + half_width), 0) / stride;
    double other = gs_larger(end - age_at(s, head->curve, number->estimate - half_width), 0) / stride;
    number->passes_left = gs_larger(end - now, 0) / stride;
    number->passes_left_low = gs_smaller(one, other) / head->pace_margin;
    number->passes_left_high = gs_larger(one, other) * head->pace_margin;
    int is_soon = number->passes_left_low < 1 || number->passes_left < gs_larger(0.1 * end / stride, 2);
    number->verdict = is_soon ? GRINDSENSE_DRESS_SOON : GRINDSENSE_FINE;
    if (number->passes_left < 1) number->verdict = GRINDSENSE_DRESS_NOW;
}
#endif
