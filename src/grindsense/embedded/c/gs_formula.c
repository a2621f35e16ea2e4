/* Derived channels that are formulas: arithmetic, Butterworth filters and orders, on a small stack. */
#include "gs_model.h"

#if GS_FORMULA
#define TURN 6.283185307179586

#if GS_FORMULA_STATE
/* The numbers say whether the level is kept and how many sections follow, each as b0, b1, b2, a1, a2. The state says
 * whether it has started, and holds the first sample and then two delays for each section. */
static double filtered(const double *numbers, double *state, double value) {
    if (!state[0]) state[0] = 1, state[1] = value;
    double y = value - state[1];
    for (int k = 0; k < (int)numbers[1]; k++) {
        const double *section = numbers + 2 + 5 * k;
        double x = y, *delays = state + 2 + 2 * k;
        y = section[0] * x + delays[0];
        delays[0] = section[1] * x - section[3] * y + delays[1];
        delays[1] = section[2] * x - section[4] * y;
    }
    return y + state[1] * numbers[0];
}

/* Taylor's series from -pi to pi, which is far smaller than the library's cosine and sine. */
static void circle(double turns, double *cosine, double *sine) {
    gs_real angle = (gs_real)(TURN * (turns > 0.5 ? turns - 1 : turns)), even = 1, odd = 1;
    for (int k = GS_SINGLE ? 18 : 28; k; k -= 2) {
        even = 1 - even * angle * angle / (gs_real)(k * (k - 1));
        odd = 1 - odd * angle * angle / (gs_real)(k * (k + 1));
    }
    *cosine = even, *sine = odd * angle;
}

/* The numbers are the order, the samples in a minute, and the corners of the low-passes and of the offset. */
static double order_amplitude(const double *numbers, double *state, double value, double rpm) {
    enum { RUNS, OFFSET, TURNS, SUMS, SIZE = SUMS + 8 };
    double turns = gs_smaller(fabs(rpm) / numbers[1], 0.5), x, y;
    if (!state[RUNS] || !turns) {
        memset(state, 0, SIZE * sizeof *state);
        state[RUNS] = turns > 0, state[OFFSET] = value;
    }
    double spacing = TURN * turns * gs_smaller(numbers[0], 1);
    double swing = (value - state[OFFSET]) / (1 + numbers[3] * spacing / 2);
    double share = numbers[2] * spacing / (1 + numbers[2] * spacing / 2);
    state[OFFSET] += numbers[3] * spacing * swing;
    state[TURNS] += numbers[0] * turns;
    state[TURNS] -= (int32_t)state[TURNS];
    circle(state[TURNS], &x, &y);
    x *= swing, y *= swing;
    for (int pole = SUMS; pole < SIZE; pole += 2) {
        x = state[pole] += share * (x - state[pole]);
        y = state[pole + 1] += share * (y - state[pole + 1]);
    }
    return 2 * GS(sqrt)((gs_real)(x * x + y * y));
}
#endif

/* The channel has three words for each step: what to do, the place of its channel or numbers, and that of its state. */
double gs_formula(grindsense_state *s, const gs_channel *channel) {
    double stack[GS_FORMULA] = {0};
    int depth = 0;
    for (const uint16_t *step = channel->of; step < channel->of + channel->count; step += 3) {
        if (step[0] <= GS_DO_NUMBER) {
            stack[depth++] = step[0] == GS_DO_CHANNEL ? s->now[step[1]] : gs_numbers[step[1]];
            continue;
        }
        double b = step[0] >= GS_DO_ADD ? stack[--depth] : 0, a = stack[depth - 1], value = a;
        switch (step[0]) {
        case GS_DO_NEGATE: value = -a; break;
        case GS_DO_ABS: value = fabs(a); break;
        case GS_DO_SQRT: value = a > 0 ? GS(sqrt)((gs_real)a) : 0; break;
        case GS_DO_POWER: for (int i = 1; i < (int)gs_numbers[step[1]]; i++) value *= a; break;
        case GS_DO_ADD: value = a + b; break;
        case GS_DO_SUBTRACT: value = a - b; break;
        case GS_DO_MULTIPLY: value = a * b; break;
        case GS_DO_DIVIDE: value = gs_ratio(a, b); break;
#if GS_FORMULA_STATE
        case GS_DO_FILTER: value = filtered(gs_numbers + step[1], s->formulas + step[2], a); break;
        case GS_DO_ORDER: value = order_amplitude(gs_numbers + step[1], s->formulas + step[2], a, b); break;
#endif
        }
        stack[depth - 1] = fabs(value) < 1e30 ? value : 0;
    }
    return stack[0];
}
#endif
