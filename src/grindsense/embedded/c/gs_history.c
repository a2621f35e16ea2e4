/* The columns that models read: each value itself, or a causal view of its past. */
#include "gs_model.h"

#if GS_HISTORY
static void remember(gs_past *past, double *ring, uint32_t depth, double value) {
    uint32_t count = past->count;
    if (isnan(value)) return;
    ring[count % depth] = value;
    if (count < 3) {
        past->first[count] = value;
        double a = past->first[0], b = past->first[count > 0];
        past->start = count < 2 ? (a + b) / 2 : gs_larger(gs_smaller(a, b), gs_smaller(gs_larger(a, b), value));
    }
    past->total = count ? past->total + value : value;
    past->count++;
}

static double view(const grindsense_state *s, const gs_column *column) {
    const gs_past *past = &s->pasts[column->kept];
    const double *ring = s->recent + gs_kepts[column->kept].start;
    uint32_t count = past->count, depth = gs_kepts[column->kept].depth, length = column->length;
    double value = s->x[column->value];
    if (!count) return NAN;
    switch (column->view) {
    case GS_VIEW_CHANGE: return value - ring[(count > length ? count - 1 - length : 0) % depth];
    case GS_VIEW_TARE: return value - past->start;
    case GS_VIEW_FIRST: return past->start;
    case GS_VIEW_SO_FAR: return past->total / count;
    }
    int is_over = column->view >= GS_VIEW_OVER_MEAN, kind = column->view - is_over * (GS_VIEW_OVER_MEAN - GS_VIEW_MEAN);
    if (length > count) length = count;
    double summary = ring[(count - length) % depth];
    for (uint32_t row = count - length + 1; row < count; row++) {
        double next = ring[row % depth];
        if (kind == GS_VIEW_MEAN) summary += next;
        else if (kind == GS_VIEW_MIN ? next < summary : next > summary) summary = next;
    }
    if (kind == GS_VIEW_MEAN) summary /= length;
    return is_over ? value - summary : summary;
}
#endif

#if !GRINDSENSE_TIMELINE
void gs_views(grindsense_state *s) {
#if GS_HISTORY
    for (int i = 0; i < GS_HISTORY; i++)
        remember(&s->pasts[i], s->recent + gs_kepts[i].start, gs_kepts[i].depth, s->x[gs_kepts[i].value]);
#endif
    for (int i = 0; i < GS_COLUMNS; i++) {
        s->columns[i] = s->x[gs_columns[i].value];
#if GS_HISTORY
        if (gs_columns[i].view != GS_VIEW_PLAIN) s->columns[i] = view(s, &gs_columns[i]);
#endif
    }
}
#endif
