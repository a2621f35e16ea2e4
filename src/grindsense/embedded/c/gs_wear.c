/* Correcting a tool's estimates by the wear that was measured on it: a Kalman filter on their offset. */
#include "gs_model.h"

#if GRINDSENSE_WEAR
static void take_in(gs_tool *tool, double noise, double wear) {
    tool->waiting = isnan(tool->latest) ? wear : NAN;
    if (isnan(tool->latest) || isnan(wear)) return;
    double miss = wear - tool->latest - tool->offset, surprise = 1.645 * miss / gs_larger(tool->latest_half, 1e-100) / 2;
    double variance = gs_larger(isnan(tool->variance) ? 1 - noise : tool->variance, surprise * surprise - noise);
    double gain = variance / (variance + noise);
    tool->offset += gain * miss;
    tool->variance = gain * noise;
}

void grindsense_measured(grindsense_state *s, int target, double wear) {
    for (int i = 0; i < GS_HEADS; i++) {
        if (gs_heads[i].target != target || !isfinite(wear)) continue;
        take_in(&s->tools[i], gs_heads[i].wear->noise, wear);
        s->tools[i].left = NAN;
        s->tools[i].is_due = 0;
    }
}

void gs_next_pass(grindsense_state *s, int is_fresh) {
    for (int i = 0; i < GS_HEADS; i++) {
        gs_tool *tool = &s->tools[i];
        if (is_fresh) *tool = (gs_tool){0, NAN, NAN, NAN, NAN, NAN, NAN, 0};
        tool->latest = NAN;
        tool->variance = gs_smaller(tool->variance + gs_heads[i].wear->drift, 1 - gs_heads[i].wear->noise);
    }
}

void gs_follow_wear(grindsense_state *s, int number, double half, int is_outside, grindsense_number *out) {
    const gs_head *head = &gs_heads[number];
    gs_tool *tool = &s->tools[number];
#if GS_CURVE
    if (head->curve) half += gs_growth(s, head);
#endif
    tool->latest = out->estimate;
    tool->latest_half = half;
    take_in(tool, head->wear->noise, tool->waiting);
    double wear = out->estimate + tool->offset;
    if (!isnan(tool->variance)) half *= GS(sqrt)((gs_real)(tool->variance + head->wear->noise));
    out->estimate = gs_larger(wear, head->wear->floor);
    out->low = gs_larger(wear - half, head->wear->floor);
    out->high = gs_larger(wear + half, head->wear->floor);
#if GS_CURVE
    if (head->curve && !isnan(s->limit)) gs_life(s, number, wear, half, is_outside, out);
#else
    (void)is_outside;
#endif
}
#endif
