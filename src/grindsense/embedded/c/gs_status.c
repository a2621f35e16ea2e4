/* Whether a row is like the training data, and how much of a recording's past can be relied on. */
#include "gs_model.h"

/* The cause for the value that is the most widths outside its bounds, if more than `tolerated` are outside. */
static int outside(const gs_bound *bounds, int count, int tolerated, const double *values) {
    int found = 0, cause = 0;
    double furthest = 0;
    for (const gs_bound *bound = bounds; bound < bounds + count; bound++) {
        double value = values[bound->place], beyond = gs_larger(bound->low - value, value - bound->high);
        if (!(beyond > 0)) continue;
        beyond /= bound->high - bound->low;
        if (!found++ || beyond > furthest)
            furthest = beyond, cause = GRINDSENSE_TOO_HIGH + 2 * bound->is_spread + (value < bound->low);
    }
    return found > tolerated ? cause : 0;
}

int gs_out_of_range(const grindsense_state *s) { return outside(gs_familiar, GS_FAMILIAR, GS_TOLERATED, s->columns); }

#if GS_PAST
/* Sets s->known. Gives 1 where the tool has rested as at a start in training, so that its past begins again. */
int gs_follow(grindsense_state *s, int is_bad) {
    int restarts = 0;
    s->missing += s->missed + (uint32_t)is_bad;
    if (s->missing > GS_LONGEST_VIEW) s->missing = GS_LONGEST_VIEW;
    if (is_bad) return 0;
    if (s->missing > GS_HARMLESS_MISSES && s->start_windows) {
        uint32_t wait = s->missing > GS_LONGEST_CHANGE ? s->missing : GS_LONGEST_CHANGE;
        if (wait > s->unsettled) s->unsettled = wait;
    }
    s->missing = 0;
    s->calm = outside(gs_start, GS_PAST, 0, s->x) ? 0 : s->calm + (s->calm <= GS_START_WINDOWS);
    if (s->calm > GS_START_WINDOWS && s->start_windows < 0) restarts = 1, s->start_windows = 0, s->unsettled = 0;
    if (s->start_windows >= 0 && s->start_windows < GS_START_WINDOWS) {
        if (s->calm) s->start_windows++;
        else s->start_windows = -1, s->unsettled = GS_LONGEST_VIEW;
    }
    s->known = s->unsettled ? GS_NOTHING_KNOWN : s->start_windows < 0 ? GS_RECENT_KNOWN : GS_START_KNOWN;
    if (s->unsettled) s->unsettled--;
    return restarts;
}
#endif

#if GS_NOVELTY
static int is_far(grindsense_state *s, const gs_novelty *novelty) {
    int reads = novelty->reads.count, count = novelty->width;
    gs_real nearest[3] = {INFINITY, INFINITY, INFINITY}, norm = 1, total = 0;
    gs_inputs(s, &novelty->reads);
    for (int k = 0; k < count; k++) {
        s->z[k] = novelty->mixing ? 0 : (gs_real)s->inputs[k];
        for (int i = 0; novelty->mixing && i < reads; i++) s->z[k] += (gs_real)s->inputs[i] * novelty->mixing[i * count + k];
        norm += s->z[k] * s->z[k];
    }
    norm = novelty->by_direction ? 1 / GS(sqrt)(norm) : 1;
    const int8_t *centre = novelty->centres;
    for (int number = 0; number < novelty->count; number++) {
        gs_real squares = 0;
        for (int k = 0; k < count; k++) {
            gs_real gap = s->z[k] * norm - novelty->step * *centre++;
            squares += gap * gap;
        }
        for (int k = 0; k < novelty->neighbours; k++) {
            gs_real held = nearest[k];
            if (squares < held) nearest[k] = squares, squares = held;
        }
    }
    for (int k = 0; k < novelty->neighbours; k++) total += nearest[k];
    return total > novelty->most * novelty->neighbours;
}

int gs_is_novel(grindsense_state *s) {
    for (int i = 0; i < GS_NOVELTY; i++)
        if (is_far(s, &gs_novelties[i])) return 1;
    return 0;
}
#endif
