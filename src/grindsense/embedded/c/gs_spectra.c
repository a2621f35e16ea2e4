/* A window's statistics in frequency: the periodogram and wavelet levels. */
#include "gs_model.h"

#if GS_SPECTRUM || GS_SHAFT
/* Samples j and n - j share a cosine and have opposite sines, so their sum and difference halve the work. */
void gs_fold(gs_real *values, int32_t n) {
    for (int32_t j = 1; 2 * j < n; j++) {
        gs_real a = values[j], b = values[n - j];
        values[j] = a + b;
        values[n - j] = a - b;
    }
}

/* The squared magnitude of bin k of the DFT, from the definition, which suits any length. */
gs_real gs_bin(const gs_real *folded, int32_t n, int32_t k, const gs_real *circle) {
    gs_real real = folded[0], imaginary = 0;
    for (int32_t j = 1, turn = k; 2 * j < n; j++) {
        real += folded[j] * circle[2 * turn];
        imaginary += folded[n - j] * circle[2 * turn + 1];
        turn += turn + k < n ? k : k - n;
    }
    if (n % 2 == 0) real += k % 2 ? -folded[n / 2] : folded[n / 2];
    return real * real + imaginary * imaginary;
}
#endif

#if GS_SPECTRUM || GS_WAVELETS
static gs_real surprise(gs_real share) { return share > 0 ? -share * GS(log)(share) : 0; }
#endif

#if GS_SPECTRUM
#define BINS ((int32_t)GS_SIZE / 2)
#define BIN_HZ (GRINDSENSE_RATE_HZ / GS_SIZE)

/* The three highest local maxima. Those under 1e-20 of the variance are rounding noise. */
static void peaks(const gs_real *power, double *table) {
    gs_real least = (gs_real)(table[GS_VARIANCE] * 1e-20);
    for (int stat = GS_PEAK1_POWER; stat <= GS_PEAK3_HZ; stat++) table[stat] = 0;
    for (int32_t k = 1; k <= BINS; k++) {
        if (!(power[k] > power[k - 1] && power[k] > least && power[k] >= power[k + 1])) continue;
        for (int at = GS_PEAK3_POWER; at >= GS_PEAK1_POWER && power[k] > table[at]; at -= 2) {
            if (at < GS_PEAK3_POWER) table[at + 2] = table[at], table[at + 3] = table[at + 1];
            table[at] = power[k];
            table[at + 1] = k * BIN_HZ;
        }
    }
}

void gs_spectrum(grindsense_state *s, double *table) {
    gs_real *power = s->power, total = 0, moment = 0, entropy = 0, before = 0;
    memcpy(s->scratch, s->centred, sizeof s->centred);
    gs_fold(s->scratch, GS_SIZE);
    for (int32_t k = 1; k <= BINS; k++) {
        gs_real sides = 2 * k < GS_SIZE ? 2 : 1;
        power[k] = gs_bin(s->scratch, GS_SIZE, k, gs_circle) * sides * (gs_real)(1.0 / GS_SIZE / GS_SIZE);
        total += power[k];
        moment += power[k] * (gs_real)k;
    }
    int32_t middle = 1;
    while (middle < BINS && before + power[middle] < total / 2) before += power[middle++];
    for (int32_t k = 1; k <= BINS && total > 0; k++) entropy += surprise(power[k] / total);
    table[GS_MEAN_FREQUENCY] = gs_ratio(moment, total) * BIN_HZ;
    table[GS_MEDIAN_FREQUENCY] = total > 0 ? (middle - 0.5 + gs_ratio(total / 2 - before, power[middle])) * BIN_HZ : 0;
    table[GS_SPECTRAL_ENTROPY] = entropy / GS(log)((gs_real)BINS);
    peaks(power, table);
}
#endif

#if GS_WAVELETS
/* The low-pass filters of db1, db2 and db4. The one with w taps starts at w - 2. */
static const gs_real daubechies[] = {
    0.7071067811865476, 0.7071067811865476,
    0.48296291314453416, 0.8365163037378079, 0.2241438680420134, -0.12940952255126037,
    0.2303778133088965, 0.7148465705529157, 0.6308807679298589, -0.027983769416859854,
    -0.18703481171909309, 0.030841381835560764, 0.0328830116668852, -0.010597401785069032,
};

static gs_real mirrored(const gs_real *signal, int32_t n, int32_t i) {
    return signal[i < 0 ? -1 - i : i >= n ? 2 * n - 1 - i : i];
}

/* The cascade runs on the centred signal. The mean adds nothing to a detail, and root 2 times more at each level to
 * the approximation. */
double gs_wavelet(grindsense_state *s, const gs_feature *feature, double mean) {
    int32_t width = (int32_t)feature->a, n = GS_SIZE;
    const gs_real *taps = daubechies + width - 2, *signal = s->centred;
    gs_real total = 0;
    for (uint32_t level = 1; level <= feature->b; level++) {
        gs_real *smooth = s->scratch + (level % 2 ? 0 : GS_SIZE / 2 + 8), offset = (gs_real)(mean *= sqrt(2.0));
        int32_t count = (n + width - 1) / 2;
        for (int32_t i = 0; i < count; i++) {
            gs_real low = 0, high = 0;
            for (int32_t tap = 0, at = 2 * i + 2 - width; tap < width; tap += 2, at += 2) {
                gs_real even = mirrored(signal, n, at), odd = mirrored(signal, n, at + 1);
                low = low + even * taps[tap] + odd * taps[tap + 1];
                high = high + even * taps[width - 1 - tap] - odd * taps[width - 2 - tap];
            }
            smooth[i] = low;
            if (level < feature->b) continue;
            gs_real value = feature->stat < GS_A_ENERGY ? high : low + offset, square = value * value;
            total += feature->stat == GS_D_ENERGY || feature->stat == GS_A_ENERGY ? square : surprise(square);
        }
        signal = smooth;
        n = count;
    }
    return total;
}
#endif
