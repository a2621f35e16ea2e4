/* A window's statistics in time. grindsense's docs/features.md gives each formula. */
#include "gs_model.h"

#if !GRINDSENSE_ROWS
/* `squares` is the sum of squares about the mean. */
void gs_level(double n, double mean, double squares, double low, double high, double *table) {
    table[GS_MEAN] = mean;
    table[GS_SUM] = mean * n;
    table[GS_MIN] = low;
    table[GS_MAX] = high;
    table[GS_PEAK_TO_PEAK] = high - low;
    table[GS_VARIANCE] = squares / (n - 1);
    table[GS_SD] = sqrt(table[GS_VARIANCE]);
    table[GS_SEM] = sqrt(table[GS_VARIANCE] / n);
    table[GS_RMS] = sqrt(squares / n + mean * mean);
    table[GS_ENERGY] = squares + mean * mean * n;
    table[GS_ROOT_SUM_SQUARES] = sqrt(table[GS_ENERGY]);
    table[GS_CREST_FACTOR] = gs_ratio(gs_larger(-low, high), table[GS_RMS]);
}
#endif

#if GS_ORDER || GS_SHAFT
/* Shell's sort needs neither recursion nor space. */
void gs_sort(gs_real *values, int32_t count) {
    int32_t gap = 1;
    while (gap < count / 3) gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        for (int32_t i = gap; i < count; i++) {
            gs_real value = values[i];
            int32_t place = i;
            for (; place >= gap && values[place - gap] > value; place -= gap) values[place] = values[place - gap];
            values[place] = value;
        }
    }
}
#endif

#if GRINDSENSE_WINDOWS
#define N ((int32_t)GS_SIZE)

static void unroll(const grindsense_state *s, int channel, gs_real *out) {
    memcpy(out, s->ring[channel] + s->next, (GS_SIZE - s->next) * sizeof *out);
    memcpy(out + GS_SIZE - s->next, s->ring[channel], s->next * sizeof *out);
}

/* Gives the mean. Sums run from the first sample, so that a flat window centres to exact zeros. */
static double centre(const gs_real *x, gs_real *c, gs_real *squares) {
    gs_real origin = x[0], total = 0, sum = 0;
    for (int32_t i = 0; i < N; i++) total += x[i] - origin;
    gs_real shift = total / (gs_real)N;
    for (int32_t i = 0; i < N; i++) {
        c[i] = x[i] - origin - shift;
        sum += c[i] * c[i];
    }
    *squares = sum;
    return (double)origin + shift;
}

static void level(grindsense_state *s, int channel, double *table) {
    unroll(s, channel, s->raw);
    gs_real squares, low = s->raw[0], high = low;
    double origin = s->origins[channel], mean = centre(s->raw, s->centred, &squares);
    for (int32_t i = 0; i < N; i++) {
        if (s->raw[i] < low) low = s->raw[i];
        if (s->raw[i] > high) high = s->raw[i];
    }
    gs_level(N, origin + mean, squares, origin + low, origin + high, table);
}

#if GS_MAGNITUDE
static void magnitude(const gs_real *x, gs_real zero, double *table) {
    gs_real total = 0, roots = 0;
    int32_t crossings = 0;
    for (int32_t i = 0; i < N; i++) {
        total += GS(fabs)(x[i] - zero);
        roots += GS(sqrt)(GS(fabs)(x[i] - zero));
        crossings += i && (x[i] < zero) != (x[i - 1] < zero);
    }
    double peak = gs_larger(-table[GS_MIN], table[GS_MAX]), mean = (double)total / N, root = (double)roots / N;
    table[GS_ABS_SUM] = total;
    table[GS_ABS_MEAN] = mean;
    table[GS_ABS_ROOT_MEAN] = root * root;
    table[GS_SHAPE_FACTOR] = gs_ratio(table[GS_RMS], mean);
    table[GS_IMPULSE_FACTOR] = gs_ratio(peak, mean);
    table[GS_MARGIN_FACTOR] = gs_ratio(peak, root * root);
    table[GS_ZERO_CROSSING_RATE] = crossings / (N - 1.0);
}
#endif

#if GS_SHAPE
static void shape(const gs_real *c, double *table) {
    /* Powers are taken in units of the spread, where they can neither overflow nor vanish. */
    gs_real unit = (gs_real)gs_ratio(1, sqrt(table[GS_VARIANCE] * ((N - 1.0) / N)));
    gs_real cubes = 0, fourths = 0, deviations = 0;
    int32_t crossings = 0;
    for (int32_t i = 0; i < N; i++) {
        gs_real value = c[i] * unit, square = value * value;
        cubes += square * value;
        fourths += square * square;
        deviations += GS(fabs)(c[i]);
        crossings += i && (c[i] < 0) != (c[i - 1] < 0);
    }
    double n = N, skewness = cubes / n, kurtosis = fourths / n;
    table[GS_SKEWNESS] = skewness;
    table[GS_KURTOSIS] = kurtosis;
    table[GS_SAMPLE_SKEWNESS] = skewness * sqrt(n * (n - 1)) / (n - 2);
    table[GS_SAMPLE_EXCESS_KURTOSIS] =
        kurtosis > 0 ? (kurtosis * (n + 1) - 3 * (n - 1)) * (n - 1) / ((n - 2) * (n - 3)) : 0;
    table[GS_MEAN_ABS_DEVIATION] = deviations / n;
    table[GS_MEAN_CROSSING_RATE] = crossings / (n - 1);
}
#endif

#if GS_TREND
static void trend(const gs_real *c, double *table) {
    gs_real moment = 0, steps = 0, products = 0, time = (gs_real)(1 - N) / 2;
    for (int32_t quarter = 0; quarter < 4; quarter++) {
        int32_t first = N * quarter / 4, stop = N * (quarter + 1) / 4;
        gs_real total = 0;
        for (int32_t i = first; i < stop; i++, time += 1) {
            total += c[i];
            moment += c[i] * time;
            if (i) steps += GS(fabs)(c[i] - c[i - 1]), products += c[i] * c[i - 1];
        }
        table[GS_QUARTER1 + quarter] = (double)total / (stop - first);
    }
    table[GS_SLOPE] = moment * GRINDSENSE_RATE_HZ / (N * ((double)N * N - 1) / 12);
    table[GS_MEAN_ABS_DIFF] = steps / (N - 1.0);
    table[GS_AUTOCORRELATION] = gs_ratio(products, table[GS_VARIANCE] * (N - 1));
}
#endif

#if GS_ORDER
/* Hazen's percentiles. */
static void order(grindsense_state *s, double origin, double *table) {
    static const uint8_t percents[] = {5, 20, 25, 50, 75, 80, 95};
    memcpy(s->scratch, s->raw, sizeof s->raw);
    gs_sort(s->scratch, N);
    for (int i = 0; i < 7; i++) {
        double place = gs_smaller(gs_larger((double)N * percents[i] / 100 - 0.5, 0), N - 1);
        int32_t rank = (int32_t)place;
        double below = s->scratch[rank], above = s->scratch[rank + (rank < N - 1)];
        table[GS_P5 + i] = origin + below + (above - below) * (place - rank);
    }
    table[GS_IQR] = table[GS_P75] - table[GS_P25];
}
#endif

#if GS_CORRELATION
static double correlation(grindsense_state *s, int other, double variance) {
    gs_real squares, product = 0;
    unroll(s, other, s->scratch);
    centre(s->scratch, s->scratch, &squares);
    for (int32_t i = 0; i < N; i++) product += s->centred[i] * s->scratch[i];
    return gs_smaller(gs_larger(gs_ratio(product, sqrt(variance * (N - 1)) * sqrt(squares)), -1), 1);
}
#endif

/* Features are sorted by channel and family, so each family is computed once, and only where it is read. */
void gs_describe(grindsense_state *s) {
    double table[GS_BAND];
    int channel = -1, done = 0;
    for (int i = 0; i < GS_FEATURES; i++) {
        const gs_feature *feature = &gs_features[i];
        int stat = feature->stat;
        if (feature->channel != channel) level(s, channel = feature->channel, table), done = 0;
#define STARTS(first, last) (stat >= (first) && stat <= (last) && done < (first))
#if GS_MAGNITUDE
        if (STARTS(GS_ABS_SUM, GS_ZERO_CROSSING_RATE)) magnitude(s->raw, (gs_real)-s->origins[channel], table);
#endif
#if GS_SHAPE
        if (STARTS(GS_SKEWNESS, GS_MEAN_CROSSING_RATE)) shape(s->centred, table);
#endif
#if GS_TREND
        if (STARTS(GS_SLOPE, GS_AUTOCORRELATION)) trend(s->centred, table);
#endif
#if GS_ORDER
        if (STARTS(GS_P5, GS_IQR)) order(s, s->origins[channel], table);
#endif
#if GS_SPECTRUM
        if (STARTS(GS_MEAN_FREQUENCY, GS_BAND)) gs_spectrum(s, table);
        if (stat == GS_BAND) {
            gs_real total = 0;
            for (uint32_t k = feature->a; k < feature->b; k++) total += s->power[k];
            s->x[i] = total;
        }
#endif
#if GS_WAVELETS
        if (stat >= GS_D_ENERGY && stat <= GS_A_ENTROPY) s->x[i] = gs_wavelet(s, feature, table[GS_MEAN]);
#endif
#if GS_CORRELATION
        if (stat == GS_CORR) s->x[i] = correlation(s, (int)feature->a, table[GS_VARIANCE]);
#endif
        done = stat;
        if (done < GS_BAND) s->x[i] = table[stat];
    }
}
#endif
