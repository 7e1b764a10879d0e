#include "privacy/spectrum.h"

#include "base/memory.h"
#include "privacy/fft.h"

#include <float.h>
#include <math.h>

enum {
    MOST_POINTS = 1 << 20,
    MOST_POINTS_IN_ALL = 1 << 22,
    TILTS = 112, /* Four to each halving. */
    BLOCK = 64,
};

typedef struct grid {
    double spacing;
    double tilt; /* For each step of the grid. */
    size_t size;
} grid;

/* What one release of an event multiplies the transform by. */
typedef struct factor {
    double log_scale;     /* Of the tilted probabilities, which were then divided by their sum. */
    double complex *logs; /* For each frequency. */
} factor;

struct fc_spectrum {
    grid grid;
    double tails; /* The probability of an infinite loss. */
    factor *factors;
    size_t factor_count;
    double complex *kernel; /* The transform of delta's weights, for each frequency. */
    double complex *terms;  /* The kernel times the factors, for the latest counts. */
    size_t frequencies;
    double error; /* Of a sum of the terms. */
};

static int64_t signed_index(const fc_loss_point *point, fc_loss_side side) {
    return side == FC_WITH_CLIENT ? point->index : -point->index;
}

/* Replaces the probabilities with their logarithms. */
static fc_loss_points in_logs(fc_loss_points points, fc_loss_side side) {
    for (size_t i = 0; i < points.count; i++)
        points.items[i].chance[side] = log(points.items[i].chance[side]);
    return points;
}

/* The logarithm of the sum of the tilted probabilities. */
static double log_moment(fc_loss_points logs, fc_loss_side side, double tilt) {
    double top = -INFINITY, sum = 0;
    for (const fc_loss_point *point = logs.items; point < logs.items + logs.count; point++)
        top = fmax(top, point->chance[side] + tilt * (double)signed_index(point, side));
    for (const fc_loss_point *point = logs.items; point < logs.items + logs.count; point++)
        sum += exp(point->chance[side] + tilt * (double)signed_index(point, side) - top);
    return top + log(sum);
}

static double tilt_at(int step) {
    return exp2((step + 8 - TILTS) / 4.0);
}

/* Adds to the mean of the composed loss, and to its log_moment at each tilt. */
static void add_moments(const fc_loss *loss, double count, double spacing, fc_loss_side side,
                        double *mean, double *moments) {
    fc_loss_points logs = in_logs(fc_loss_sketch(loss, spacing), side);
    double total = log_moment(logs, side, 0);
    for (const fc_loss_point *point = logs.items; point < logs.items + logs.count; point++)
        *mean += count * exp(point->chance[side] - total) * (double)signed_index(point, side);
    for (int i = 0; i < TILTS; i++)
        moments[i] += count * (log_moment(logs, side, tilt_at(i)) - total);
    free(logs.items);
}

/* Sets a tilt a little below that of the best Chernoff bound. Returns how many points the window
 * needs, by Chernoff bounds again, so that little wraps around from either end. Any choice would be
 * valid; a poor one is loose. */
static double choose_tilt(double mean, const double *moments, double delta, double *tilt) {
    int best = 2;
    for (int i = best; i < TILTS; i++) {
        if ((moments[i] - log(delta)) / tilt_at(i) < (moments[best] - log(delta)) / tilt_at(best))
            best = i;
    }
    *tilt = tilt_at(best - 2);
    double decay = -log(delta * FC_SPECTRUM_SLACK), window = INFINITY;
    for (int i = best - 1; i < TILTS; i++)
        window = fmin(window, (moments[i] - tilt_at(i) * mean + decay) / (tilt_at(i) - *tilt));
    return fmax(window, decay / *tilt);
}

static grid choose_grid(const fc_privacy_event *events, const fc_loss *losses, size_t count,
                        double delta, double spacing, fc_loss_side side) {
    size_t most = MOST_POINTS;
    while (most * count > MOST_POINTS_IN_ALL && most > 4096)
        most /= 2;
    grid chosen = {.spacing = spacing, .size = BLOCK};
    for (size_t i = 0; i < count; i++) {
        while (fc_loss_range(&losses[i]) > chosen.spacing * (double)most)
            chosen.spacing *= 2;
    }
    /* A coarser grid also spreads the distribution, so the window may never fit. */
    for (int attempt = 0;; attempt++) {
        double mean = 0, moments[TILTS] = {0};
        for (size_t i = 0; i < count; i++)
            add_moments(&losses[i], (double)fc_count_ceiling(events[i].count), chosen.spacing, side,
                        &mean, moments);
        double window = choose_tilt(mean, moments, delta, &chosen.tilt);
        if (window > (double)most && attempt < 20) {
            chosen.spacing *= 2;
            continue;
        }
        while ((double)chosen.size < window && chosen.size < most)
            chosen.size *= 2;
        return chosen;
    }
}

/* Leaves the transform itself in `logs`. Its second half mirrors the first, and is dropped. */
static factor transform(const fc_loss *loss, grid on, fc_loss_side side) {
    fc_loss_points logs = in_logs(fc_loss_on_grid(loss, on.spacing), side);
    double log_scale = log_moment(logs, side, on.tilt);
    double complex *values = fc_alloc(on.size, sizeof *values);
    for (const fc_loss_point *point = logs.items; point < logs.items + logs.count; point++) {
        int64_t index = signed_index(point, side);
        values[(uint64_t)index & (on.size - 1)] +=
            exp(point->chance[side] + on.tilt * (double)index - log_scale);
    }
    free(logs.items);
    fc_fft(values, on.size);
    return (factor){log_scale + FC_LOSS_ERROR + 8 * DBL_EPSILON * fabs(log_scale),
                    fc_realloc(values, on.size / 2 + 1, sizeof *values)};
}

static double magnitude(double complex z) {
    return sqrt(creal(z) * creal(z) + cimag(z) * cimag(z));
}

/* A loss d steps above epsilon adds (1 - exp(-d spacing)) exp(-d tilt) to the tilted delta. Its
 * transform is a difference of two geometric series, written here so that nothing cancels. */
static double complex *kernel_of(grid on) {
    double complex *kernel = fc_alloc(on.size / 2 + 1, sizeof *kernel);
    double a = exp(-on.tilt), a_rest = -expm1(-on.tilt);
    double b = exp(-on.tilt - on.spacing), b_rest = -expm1(-on.tilt - on.spacing);
    double scale = -a * expm1(-on.spacing) / (double)on.size;
    for (size_t j = 0; j <= on.size / 2; j++) {
        double complex half = fc_root_of_unity(j, 2 * on.size);
        double complex turn_rest = 2 * cimag(half) * (cimag(half) + I * creal(half));
        double mirrored = j == 0 || j == on.size / 2 ? 1 : 2;
        kernel[j] = mirrored * scale * (1 - turn_rest) /
                    ((a_rest + a * turn_rest) * (b_rest + b * turn_rest));
    }
    return kernel;
}

/* Bounds the rounding error, and drops the highest frequencies while they add less than that or
 * than `negligible`. An error e in a factor f changes its nth power by at most n e (|f| + e)^(n-1),
 * and taking that power through a logarithm adds less than half as much again. */
static void bound_error(fc_spectrum *spectrum, const fc_privacy_event *events, double negligible) {
    size_t all = spectrum->grid.size / 2 + 1;
    double *bounds = fc_alloc(all, sizeof *bounds), sum = 0, releases = 0;
    for (size_t i = 0; i < spectrum->factor_count; i++)
        releases += (double)fc_count_ceiling(events[i].count);
    for (size_t j = 0; j < all; j++) {
        double power = magnitude(spectrum->kernel[j]), last = 1;
        for (size_t i = 0; i < spectrum->factor_count; i++) {
            double most = fmin(1, magnitude(spectrum->factors[i].logs[j]) + FC_FFT_ERROR);
            power *= pow(most, (double)(fc_count_floor(events[i].count) - 1));
            last *= most;
        }
        sum += power;
        bounds[j] = power * last;
    }
    double rounding = sum * (1.5 * releases * FC_FFT_ERROR + 2 * BLOCK * DBL_EPSILON), dropped = 0;
    while (all > 1 && dropped + bounds[all - 1] <= fmax(negligible, rounding))
        dropped += bounds[--all];
    spectrum->frequencies = all;
    spectrum->error = rounding + dropped;
    free(bounds);
}

/* Keeps the frequencies that count, and the factors' logarithms. */
static void keep_logs(fc_spectrum *spectrum) {
    size_t kept = spectrum->frequencies;
    spectrum->kernel = fc_realloc(spectrum->kernel, kept, sizeof *spectrum->kernel);
    spectrum->terms = fc_alloc(kept, sizeof *spectrum->terms);
    for (size_t i = 0; i < spectrum->factor_count; i++) {
        double complex *logs = fc_realloc(spectrum->factors[i].logs, kept, sizeof *logs);
        for (size_t j = 0; j < kept; j++)
            logs[j] = log(fmax(magnitude(logs[j]), DBL_MIN)) + I * carg(logs[j]);
        spectrum->factors[i].logs = logs;
    }
}

fc_spectrum *fc_spectrum_new(const fc_privacy_event *events, size_t event_count, double delta,
                             double spacing, fc_loss_side side) {
    fc_spectrum *spectrum = fc_alloc(1, sizeof *spectrum);
    spectrum->tails = delta * FC_SPECTRUM_SLACK;
    fc_loss *losses = fc_alloc(event_count, sizeof *losses);
    for (size_t i = 0; i < event_count; i++)
        losses[i] = fc_loss_of(&events[i], spectrum->tails / (double)event_count /
                                               (double)fc_count_ceiling(events[i].count));
    spectrum->grid = choose_grid(events, losses, event_count, delta, spacing, side);
    spectrum->factors = fc_alloc(event_count, sizeof *spectrum->factors);
    spectrum->factor_count = event_count;
    double log_scale = 0;
    for (size_t i = 0; i < event_count; i++) {
        spectrum->factors[i] = transform(&losses[i], spectrum->grid, side);
        log_scale += (double)fc_count_ceiling(events[i].count) * spectrum->factors[i].log_scale;
    }
    free(losses);
    spectrum->kernel = kernel_of(spectrum->grid);
    /* At any epsilon from 0 up, a sum of the terms is multiplied by at most exp(log_scale). */
    bound_error(spectrum, events, spectrum->tails * exp(-fmax(log_scale, 0)));
    keep_logs(spectrum);
    return spectrum;
}

void fc_spectrum_free(fc_spectrum *spectrum) {
    if (!spectrum) return;
    for (size_t i = 0; i < spectrum->factor_count; i++)
        free(spectrum->factors[i].logs);
    free(spectrum->factors);
    free(spectrum->kernel);
    free(spectrum->terms);
    free(spectrum);
}

static void compose(fc_spectrum *spectrum, const fc_privacy_event *events) {
    for (size_t j = 0; j < spectrum->frequencies; j++) {
        double complex sum = 0;
        for (size_t i = 0; i < spectrum->factor_count; i++)
            sum += (double)events[i].count * spectrum->factors[i].logs[j];
        spectrum->terms[j] = spectrum->kernel[j] * cexp(sum);
    }
}

/* A bound on the logarithm of delta at a point of the grid: one value of the inverse transform. */
static double log_delta_at(const fc_spectrum *spectrum, double log_scale, uint64_t index) {
    double complex roots[BLOCK];
    for (size_t j = 0; j < BLOCK; j++)
        roots[j] = fc_root_of_unity(-j * index, spectrum->grid.size);
    long double sum = 0;
    for (size_t first = 0; first < spectrum->frequencies; first += BLOCK) {
        double complex block = 0;
        for (size_t j = 0; j < FC_MIN(BLOCK, spectrum->frequencies - first); j++)
            block += spectrum->terms[first + j] * roots[j];
        sum += creal(block * fc_root_of_unity(-first * index, spectrum->grid.size));
    }
    return log_scale - spectrum->grid.tilt * (double)index +
           log(fmax((double)sum, 0) + spectrum->error);
}

double fc_spectrum_epsilon(fc_spectrum *spectrum, const fc_privacy_event *events, double delta,
                           double least) {
    double spacing = spectrum->grid.spacing, target = log(delta - spectrum->tails), log_scale = 0;
    for (size_t i = 0; i < spectrum->factor_count; i++)
        log_scale += (double)events[i].count * spectrum->factors[i].log_scale;
    double chernoff = (log_scale - target) / spectrum->grid.tilt;
    if (chernoff * spacing <= least) return least;

    compose(spectrum, events);
    uint64_t low = (uint64_t)(least / spacing), high = (uint64_t)chernoff + 1;
    double at_low = log_delta_at(spectrum, log_scale, low), at_high = target;
    if (at_low <= target) return least;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        double at_middle = log_delta_at(spectrum, log_scale, middle);
        *(at_middle <= target ? &high : &low) = middle;
        *(at_middle <= target ? &at_high : &at_low) = at_middle;
    }
    /* Delta is convex in exp(epsilon), so it lies under the chord between the two points. */
    double back = (exp(target - at_low) - exp(at_high - at_low)) / -expm1(at_high - at_low);
    double step = fmax(log1p(back * expm1(-spacing)), -spacing);
    return fmax(least, (double)high * spacing + step);
}
