/* The shape of the constants in gs_model.c, and what the runtime's files share. */
#ifndef GS_MODEL_H
#define GS_MODEL_H

#include <math.h>
#include <string.h>

#include "grindsense.h"

#if GS_SINGLE
#define GS(function) function##f
#else
#define GS(function) function
#endif

enum { GS_NOTHING_KNOWN, GS_AGE_KNOWN, GS_LIFE_KNOWN, GS_RECENT_KNOWN = GS_AGE_KNOWN, GS_START_KNOWN };
enum { GS_SENSOR, GS_SUM_OF, GS_MAGNITUDE_OF, GS_SHAFT_SPEED_OF, GS_FORMULA_OF };
/* The steps of a formula, by their number of operands. */
enum {
    GS_DO_CHANNEL, GS_DO_NUMBER,
    GS_DO_NEGATE, GS_DO_ABS, GS_DO_SQRT, GS_DO_POWER, GS_DO_FILTER,
    GS_DO_ADD, GS_DO_SUBTRACT, GS_DO_MULTIPLY, GS_DO_DIVIDE, GS_DO_ORDER
};

/* Families that are computed together stand together. */
enum {
    GS_MEAN, GS_SUM, GS_MIN, GS_MAX, GS_PEAK_TO_PEAK, GS_SD, GS_VARIANCE, GS_SEM, GS_RMS, GS_ENERGY,
    GS_ROOT_SUM_SQUARES, GS_CREST_FACTOR,
    GS_ABS_SUM, GS_ABS_MEAN, GS_ABS_ROOT_MEAN, GS_SHAPE_FACTOR, GS_IMPULSE_FACTOR, GS_MARGIN_FACTOR,
    GS_ZERO_CROSSING_RATE,
    GS_SKEWNESS, GS_KURTOSIS, GS_SAMPLE_SKEWNESS, GS_SAMPLE_EXCESS_KURTOSIS, GS_MEAN_ABS_DEVIATION,
    GS_MEAN_CROSSING_RATE,
    GS_SLOPE, GS_QUARTER1, GS_QUARTER2, GS_QUARTER3, GS_QUARTER4, GS_MEAN_ABS_DIFF, GS_AUTOCORRELATION,
    GS_P5, GS_P20, GS_P25, GS_MEDIAN, GS_P75, GS_P80, GS_P95, GS_IQR,
    GS_MEAN_FREQUENCY, GS_MEDIAN_FREQUENCY, GS_SPECTRAL_ENTROPY,
    GS_PEAK1_POWER, GS_PEAK1_HZ, GS_PEAK2_POWER, GS_PEAK2_HZ, GS_PEAK3_POWER, GS_PEAK3_HZ,
    GS_BAND, GS_D_ENERGY, GS_D_ENTROPY, GS_A_ENERGY, GS_A_ENTROPY, GS_CORR
};
enum {
    GS_VIEW_PLAIN, GS_VIEW_CHANGE, GS_VIEW_MEAN, GS_VIEW_MIN, GS_VIEW_MAX, GS_VIEW_OVER_MEAN, GS_VIEW_OVER_MIN,
    GS_VIEW_OVER_MAX, GS_VIEW_TARE, GS_VIEW_FIRST, GS_VIEW_SO_FAR,
    GS_VIEW_BEFORE, GS_VIEW_AFTER, GS_VIEW_AROUND, GS_VIEW_STEP, GS_VIEW_SD_BEFORE, GS_VIEW_SD_AFTER
};
enum { GS_SQUARED_EXPONENTIAL, GS_EXPONENTIAL, GS_MATERN32, GS_MATERN52, GS_RATIONAL_QUADRATIC, GS_POLYNOMIAL };

#if GRINDSENSE_ROWS
typedef struct { double low, high, reliance; } gs_channel;
#else
typedef struct {
    double low, high, typical, least_spread, rests_low, rests_high;
    uint32_t stuck_after;
    const uint16_t *of;
    uint16_t count, kind;
} gs_channel;
#endif
typedef struct { double rate_hz; uint16_t first, first_input, sensors, channels; } gs_source;
/* A band has the bins from a up to b, a wavelet has a taps and the level b, and a correlation is with channel a. */
typedef struct { uint16_t channel, stat; uint32_t a, b; } gs_feature;
typedef struct { uint16_t value, depth; uint32_t start; } gs_kept;
typedef struct { uint16_t value, kept; uint8_t view, length; } gs_column;
typedef struct { double low, high; uint16_t place, is_spread; } gs_bound;
typedef struct { double centre, scale, low, high, knee; } gs_scale;

/* A packed threshold is the upper half of a float, and a packed leaf or centre is a multiple of a step. */
#if GS_PACKED_TREES
typedef uint16_t gs_threshold;
typedef int8_t gs_leaf;
#else
typedef float gs_threshold;
typedef float gs_leaf;
#endif
#if GS_PACKED_KERNELS
typedef int8_t gs_centre;
#else
typedef gs_real gs_centre;
#endif

typedef struct { const gs_real *weights; const double *bias; } gs_linear;
typedef struct { double start, gain, life, power; const double *effects; uint8_t straightens; } gs_curve;

/* Tree t has the splits from starts[t] up to starts[t + 1], in preorder, and one leaf more, from left to right. So the
 * number of splits to the left of each split is all that has to be stored of its shape. */
typedef struct {
    uint32_t trees, columns;
    const uint16_t *reads;
    const double *centres, *bias;
    const uint32_t *starts;
    const float *steps;
    const GS_FEATURE_TYPE *features;
    const gs_threshold *thresholds;
    const GS_LEFT_TYPE *lefts;
    const gs_leaf *leaves;
} gs_trees;

typedef struct {
    double power, step, signal_variance, noise_variance;
    uint32_t shape, count, degree, sides;
    const double *origin, *lengths, *trend;
    const gs_centre *centres;
    const gs_real *coefficients, *factor;
} gs_kernel;

typedef struct gs_member {
    void (*add)(grindsense_state *, const struct gs_member *);
    const void *model;
    const uint16_t *columns;
    const gs_scale *scaling;
    const struct gs_member *base;
    uint16_t count, outputs;
} gs_member;

typedef struct {
    double up, down, most, first;
    const double *weights, *knots, *half_widths;
    uint8_t knot_count, needs, tracks, by_spread;
} gs_blend;

/* A model of format 1 has no path: no `levels` of wear, and no `ages` at which the usual tool reaches them. */
typedef struct {
    double rise, prior, soon_passes, persistence, scale, caution, fastest, pace_margin, oldest;
    const double *levels, *ages;
    uint8_t count;
} gs_countdown;

typedef struct { double floor, noise, drift; const gs_countdown *countdown; } gs_wear;

typedef struct {
    const gs_wear *wear;
    const gs_member *const *members, *curve;
    const gs_blend *blends;
    int16_t member_count, blend_count, target, when;
} gs_head;

typedef struct {
    gs_member reads;
    const gs_real *mixing;
    const int8_t *centres;
    gs_real step, most;
    uint16_t count, width, neighbours, by_direction;
} gs_novelty;

extern const gs_channel gs_channels[];
extern const double gs_numbers[]; /* The constants of formulas. */
extern const gs_source gs_sources[];
extern const gs_feature gs_features[];
extern const gs_kept gs_kepts[];
extern const gs_column gs_columns[];
extern const gs_bound gs_familiar[], gs_start[]; /* The first are on columns, and the second on values. */
extern const gs_novelty gs_novelties[];
extern const gs_real gs_circle[], gs_shaft_circle[]; /* Cosines and sines, in turns, of a window and a frame. */
extern const gs_head gs_heads[], gs_classifier;
extern const gs_member *const gs_idle;

int gs_condition(grindsense_state *s, const gs_source *source, const double *sample);
double gs_shaft_rpm(grindsense_state *s, const gs_channel *channel);
double gs_formula(grindsense_state *s, const gs_channel *channel);
void gs_describe(grindsense_state *s);
void gs_level(double n, double mean, double squares, double low, double high, double *table);
void gs_sort(gs_real *values, int32_t count);
gs_real gs_bin(const gs_real *folded, int32_t n, int32_t k, const gs_real *circle);
void gs_fold(gs_real *values, int32_t n);
void gs_spectrum(grindsense_state *s, double *table);
double gs_wavelet(grindsense_state *s, const gs_feature *feature, double mean);
void gs_views(grindsense_state *s);
void gs_inputs(grindsense_state *s, const gs_member *member);
const double *gs_predict(grindsense_state *s, const gs_member *member);
void gs_add_linear(grindsense_state *s, const gs_member *member);
void gs_add_trees(grindsense_state *s, const gs_member *member);
void gs_add_kernel(grindsense_state *s, const gs_member *member);
void gs_add_curve(grindsense_state *s, const gs_member *member);
double gs_spread(grindsense_state *s, const gs_member *member);
double gs_interpolate(double x, const double *knots, const double *values, int count);
void gs_next_pass(grindsense_state *s, int is_fresh);
void gs_follow_wear(grindsense_state *s, int number, double half_width, int is_outside, grindsense_number *out);
double gs_growth(grindsense_state *s, const gs_head *head);
void gs_life(grindsense_state *s, int number, double wear, double half_width, int is_outside, grindsense_number *out);
int gs_out_of_range(const grindsense_state *s);
int gs_follow(grindsense_state *s, int is_bad);
int gs_is_novel(grindsense_state *s);
void gs_no_estimate(gs_fault fault, grindsense_result *result);
void gs_choose(const double *scores, grindsense_result *result);
/* One hop of a timeline goes by, with the window in s->x, or with none if `fault` is null. Gives 1 with a result. */
int gs_advance(grindsense_state *s, const gs_fault *fault, grindsense_result *result);
void gs_estimate(grindsense_state *s, gs_fault fault, grindsense_result *result);

double gs_ratio(double a, double b); /* 0 where b is 0. */
double gs_larger(double a, double b); /* These two give NAN if a is NAN. */
double gs_smaller(double a, double b);

#endif
