/* Linear, tree and kernel models. Each reads s->inputs, and adds its scores to s->part and s->sums. */
#include "gs_model.h"

/* With a scaling: (clip(x, low, high) - centre) / scale, where a missing value stands for the centre.
 * With a knee, x first becomes asinh(x / knee). */
void gs_inputs(grindsense_state *s, const gs_member *member) {
    for (int i = 0; i < member->count; i++) {
        double x = s->columns[member->columns[i]];
        if (member->scaling) {
            const gs_scale *by = &member->scaling[i];
#if GS_KNEES
            if (by->knee > 0) x = GS(asinh)((gs_real)(x / by->knee));
#endif
            x = isnan(x) ? 0 : (gs_smaller(gs_larger(x, by->low), by->high) - by->centre) / by->scale;
        }
        s->inputs[i] = x;
    }
}

const double *gs_predict(grindsense_state *s, const gs_member *member) {
    memset(s->part, 0, sizeof s->part);
    memset(s->sums, 0, sizeof s->sums);
    for (; member; member = member->base) {
        gs_inputs(s, member);
        member->add(s, member);
    }
    for (int k = 0; k < GS_OUTPUTS; k++) s->part[k] += s->sums[k];
    return s->part;
}

#if GS_LINEAR
void gs_add_linear(grindsense_state *s, const gs_member *member) {
    const gs_linear *model = member->model;
    const gs_real *weight = model->weights;
    for (int k = 0; k < member->outputs; k++) s->part[k] += model->bias[k];
    for (int i = 0; i < member->count; i++)
        for (int k = 0; k < member->outputs; k++) s->sums[k] += (gs_real)s->inputs[i] * *weight++;
}
#endif

#if GS_TREES
static float threshold(gs_threshold stored) {
#if GS_PACKED_TREES
    uint32_t bits = (uint32_t)stored << 16 | GS_THRESHOLD_TAIL;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
#else
    return stored;
#endif
}

void gs_add_trees(grindsense_state *s, const gs_member *member) {
    const gs_trees *model = member->model;
    for (uint32_t i = 0; i < model->columns; i++) s->z[i] = (float)(s->inputs[model->reads[i]] - model->centres[i]);
    for (int k = 0; k < member->outputs; k++) s->part[k] += model->bias[k];
    for (uint32_t tree = 0; tree < model->trees; tree++) {
        uint32_t split = model->starts[tree], below = model->starts[tree + 1] - split, reached = split + tree;
        while (below) {
            uint32_t left = model->lefts[split];
            if (s->z[model->features[split]] > threshold(model->thresholds[split]))
                split += left + 1, reached += left + 1, below -= left + 1;
            else split++, below = left;
        }
        const gs_leaf *leaf = model->leaves + reached * member->outputs;
        for (int k = 0; k < member->outputs; k++) s->sums[k] += model->steps[tree] * leaf[k];
    }
}
#endif

#if GS_KERNEL
static void scale(grindsense_state *s, const gs_kernel *model, int count) {
    for (int i = 0; i < count; i++) s->z[i] = (gs_real)((s->inputs[i] - model->origin[i]) / model->lengths[i]);
}

static gs_real kernel(const gs_kernel *model, const gs_real *z, int count, uint32_t number) {
    const gs_centre *centre = model->centres + number * (uint32_t)count;
    gs_real step = (gs_real)model->step, r2 = 0;
#if GS_POWERS
    gs_real power = (gs_real)model->power, dot = 1;
    if (model->shape == GS_POLYNOMIAL) {
        for (int i = 0; i < count; i++) dot += z[i] * step * centre[i];
        return GS(pow)(dot, power);
    }
#endif
    for (int i = 0; i < count; i++) {
        gs_real gap = z[i] - step * centre[i];
        r2 += gap * gap;
    }
#if GS_POWERS
    if (model->shape == GS_RATIONAL_QUADRATIC) return GS(pow)(1 + r2 / (2 * power), -power);
#endif
    if (model->shape == GS_SQUARED_EXPONENTIAL) return GS(exp)(-r2 / 2);
    gs_real r = GS(sqrt)(r2 * (model->shape == GS_MATERN52 ? 5 : model->shape == GS_MATERN32 ? 3 : 1));
    return GS(exp)(-r) * (model->shape == GS_MATERN52 ? 1 + r + r * r / 3 : model->shape == GS_MATERN32 ? 1 + r : 1);
}

void gs_add_kernel(grindsense_state *s, const gs_member *member) {
    const gs_kernel *model = member->model;
    const gs_real *coefficient = model->coefficients;
    const double *trend = model->trend;
    scale(s, model, member->count);
    for (uint32_t centre = 0; centre < model->count; centre++) {
        gs_real value = kernel(model, s->z, member->count, centre);
        for (int k = 0; k < member->outputs; k++) s->sums[k] += value * *coefficient++;
    }
    for (int k = 0; k < member->outputs; k++) s->part[k] += *trend++;
    for (uint32_t degree = 1; degree <= model->degree; degree++)
        for (int i = 0; i < member->count; i++)
            for (int k = 0; k < member->outputs; k++) s->part[k] += *trend++ * s->z[i] * (degree > 1 ? s->z[i] : 1);
}
#endif

#if GS_SPREAD
/* The predictive sd: the root of signal_variance * max(0, 1 - |factor k|^2) + noise_variance. */
double gs_spread(grindsense_state *s, const gs_member *member) {
    const gs_kernel *model = member->model;
    const gs_real *factor = model->factor;
    gs_real explained = 0;
    gs_inputs(s, member);
    scale(s, model, member->count);
    for (uint32_t i = 0; i < model->sides; i++) s->kernel[i] = kernel(model, s->z, member->count, i);
    for (uint32_t row = 0; row < model->sides; row++) {
        gs_real total = 0;
        for (uint32_t i = 0; i < model->sides; i++) total += *factor++ * s->kernel[i];
        explained += total * total;
    }
    return sqrt(model->signal_variance * gs_larger(1 - explained, 0) + model->noise_variance);
}
#endif
