/* A tool's age, the passes that it has left, and its curve: wear = start + gain * exp(effects . settings) * (age / life)^power. */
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

void grindsense_limit(grindsense_state *s, double limit) {
    for (int i = 0; i < GS_HEADS && limit != s->limit; i++) {
        s->tools[i].left = NAN;
        s->tools[i].is_due = 0;
    }
    s->limit = limit;
}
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
    double age = s->inputs[0] / curve->life, shape = raised(age, curve->power);
    s->part[0] += curve->start + rise(s, member) * (curve->straightens ? gs_smaller(shape, gs_larger(age, 1)) : shape);
}

/* How far the wear moves at its mean rate in the time by which the tool is older than any in training. */
double gs_growth(grindsense_state *s, const gs_head *head) {
    const gs_curve *curve = head->curve->model;
    gs_inputs(s, head->curve);
    return fabs(rise(s, head->curve)) * gs_larger(0, s->inputs[0] - head->wear->countdown->oldest) / curve->life;
}

/* The age at which the usual tool has this wear. */
static double age_at(const grindsense_state *s, const gs_head *head, double wear) {
    const gs_curve *curve = head->curve->model;
    const gs_countdown *countdown = head->wear->countdown;
    double here = rise(s, head->curve);
    if (!countdown->count) return curve->life * raised((wear - curve->start) / here, 1 / curve->power);
    double slowness = here != 0 ? gs_smaller(gs_larger(raised(countdown->rise / here, 1 / curve->power), 1e-6), 1e6) : 1;
    return slowness * gs_interpolate(curve->gain > 0 ? wear : -wear, countdown->levels, countdown->ages, countdown->count);
}

/* A tool partly keeps the pace at which it has aged. A prior keeps a young one's near 1. */
void gs_life(grindsense_state *s, int number, double wear, double half, int is_outside, grindsense_number *out) {
    const gs_head *head = &gs_heads[number];
    const gs_countdown *countdown = head->wear->countdown;
    gs_tool *tool = &s->tools[number];
    gs_inputs(s, head->curve);
    double end = age_at(s, head, s->limit), worse = ((const gs_curve *)head->curve->model)->gain > 0 ? half : -half;
    double now = age_at(s, head, wear), age = s->x[GS_VALUES - 2], furthest = countdown->fastest * gs_larger(age + GS_AGE_STEP, now);
    double pace = (now + countdown->prior * end) / (age + countdown->prior * end);
    double stride = raised(gs_larger(isfinite(pace) ? pace : 1, 1e-3), countdown->persistence) * GS_AGE_STEP / countdown->scale;
    double left[4] = {0, 1, -1, countdown->caution};
    for (int i = 0; i < 4; i++)
        left[i] = gs_larger(end - gs_smaller(age_at(s, head, wear + left[i] * worse), furthest), 0) / stride;
    out->passes_left = left[0];
    out->passes_left_low = left[1] / countdown->pace_margin;
    out->passes_left_high = left[2] * countdown->pace_margin;
    int is_soon = out->passes_left_low < 1 || left[3] < gs_larger(0.1 * end / stride, countdown->soon_passes);
    out->verdict = left[3] < 1 ? GRINDSENSE_DRESS_NOW : is_soon ? GRINDSENSE_DRESS_SOON : GRINDSENSE_FINE;
    if (!countdown->count || is_outside) return;

    /* The countdown follows an average down, and up only once that is a quarter higher. "Dress now" stands until all is fine. */
    double mean = left[0], expected = gs_larger(tool->mean - 1, 0);
    if (!isnan(tool->left)) mean = expected + (mean - expected) * 8 / gs_larger(gs_smaller(mean, expected), 8);
    double shown = tool->left < mean && mean <= 1.25 * tool->left + 1 ? tool->left : mean;
    out->passes_left = gs_smaller(gs_larger(shown, out->passes_left_low), out->passes_left_high);
    tool->mean = mean;
    if (tool->is_due && is_soon) out->verdict = GRINDSENSE_DRESS_NOW;
    tool->left = out->passes_left;
    tool->is_due = out->verdict == GRINDSENSE_DRESS_NOW;
}
#endif
