#include "privacy/loss.h"

#include "base/memory.h"
#include "privacy/normal.h"

#include <math.h>

enum { SKETCH_NODES = 512 };

fc_loss fc_loss_of(const fc_privacy_event *event, double tail) {
    double shift = 1 / event->noise_multiplier, rate = event->sample_rate;
    double reach = fc_normal_tail_point(log(tail / 3));
    double sampled_reach = shift + fc_normal_tail_point(log(tail / 3) - log(rate));
    return (fc_loss){shift, rate, -reach, rate <= tail / 3 ? reach : fmax(reach, sampled_reach)};
}

/* log(1 - rate + rate exp(t)), where t is the loss without sampling. */
static double loss_at(const fc_loss *loss, double output) {
    double t = loss->shift * (output - loss->shift / 2);
    if (loss->rate == 1) return t;
    if (t > 700) return t + log(loss->rate + exp(-t));
    double excess = loss->rate * expm1(t);
    return excess > -0.5 ? log1p(excess) : log(1 - loss->rate + loss->rate * exp(t));
}

/* The inverse of loss_at. */
static double output_at(const fc_loss *loss, double value) {
    double t = value;
    if (loss->rate < 1)
        t = fabs(value) < 1 ? log1p(expm1(value) / loss->rate)
                            : value - log(loss->rate) + log1p((loss->rate - 1) * exp(-value));
    return t / loss->shift + loss->shift / 2;
}

static double density(double x) {
    return exp(-x * x / 2) / sqrt(2 * M_PI);
}

static double density_with_client(const fc_loss *loss, double output, double without) {
    return (1 - loss->rate) * without + loss->rate * density(output - loss->shift);
}

double fc_loss_range(const fc_loss *loss) {
    return loss_at(loss, loss->last_output) - loss_at(loss, loss->first_output);
}

double fc_loss_mean(const fc_loss *loss) {
    /* Over all outputs that matter, whatever the tail. The term exp(-x) - 1 has a mean of zero, and
     * spares the sum from cancelling. */
    double width = (loss->shift + 16) / SKETCH_NODES, sum = 0;
    for (int i = 0; i < SKETCH_NODES; i++) {
        double output = (i + 0.5) * width - 8, x = fmax(loss_at(loss, output), -700);
        double term = fabs(x) < 1e-4 ? x * x / 2 : x + expm1(-x);
        sum += width * density_with_client(loss, output, density(output)) * term;
    }
    return sum;
}

/* Adds the outputs within `width` of one to the two points around its loss. */
static void split(const fc_loss *loss, double output, double width, double spacing,
                  fc_loss_point *around) {
    double above = loss_at(loss, output) - (double)around[0].index * spacing;
    above = fmin(fmax(above, 0), spacing);
    double without = density(output), with = density_with_client(loss, output, without);
    double whole = expm1(-spacing);
    double up = expm1(-above) / whole, down = expm1(above - spacing) / whole;
    around[0].chance[FC_WITH_CLIENT] += width * with * down * exp(-above);
    around[1].chance[FC_WITH_CLIENT] += width * with * up;
    around[0].chance[FC_WITHOUT_CLIENT] += width * without * down;
    around[1].chance[FC_WITHOUT_CLIENT] += width * without * up * exp(above - spacing);
}

/* Differences of the normal distribution function would cancel on a fine grid, so this integrates
 * by Gauss and Legendre's rule. Each integrand is a sum of two normal densities, which change by at
 * most a factor of exp(1/8) within a panel: four nodes are then exact to 1e-14. */
static void split_between(const fc_loss *loss, double from, double to, double spacing,
                          fc_loss_point *around) {
    static const double nodes[] = {-0.8611363115940526, -0.33998104358485626, 0.33998104358485626,
                                   0.8611363115940526};
    static const double weights[] = {0.34785484513745385, 0.6521451548625461, 0.6521451548625461,
                                     0.34785484513745385};
    double slope = fmax(fabs(from - loss->shift), fabs(to)) + loss->shift + 4;
    size_t panels = (size_t)ceil((to - from) * slope * 8);
    for (size_t panel = 0; panel < panels; panel++) {
        double half = (to - from) / (double)panels / 2;
        for (size_t i = 0; i < FC_COUNT_OF(nodes); i++)
            split(loss, from + half * ((double)(2 * panel + 1) + nodes[i]), half * weights[i],
                  spacing, around);
    }
}

static int64_t index_below(const fc_loss *loss, double output, double spacing) {
    return (int64_t)floor(loss_at(loss, output) / spacing);
}

fc_loss_points fc_loss_on_grid(const fc_loss *loss, double spacing) {
    int64_t first = index_below(loss, loss->first_output, spacing);
    size_t count = (size_t)(index_below(loss, loss->last_output, spacing) - first) + 2;
    fc_loss_point *points = fc_alloc(count, sizeof *points);
    for (size_t i = 0; i < count; i++)
        points[i].index = first + (int64_t)i;
    double from = loss->first_output;
    for (size_t i = 1; i < count; i++) {
        double to = loss->last_output;
        if (i + 1 < count)
            to = fmin(to, fmax(from, output_at(loss, (double)points[i].index * spacing)));
        split_between(loss, from, to, spacing, &points[i - 1]);
        from = to;
    }
    return (fc_loss_points){points, count};
}

fc_loss_points fc_loss_sketch(const fc_loss *loss, double spacing) {
    size_t count = 2 * (size_t)SKETCH_NODES;
    fc_loss_point *points = fc_alloc(count, sizeof *points);
    double width = (loss->last_output - loss->first_output) / (SKETCH_NODES - 1);
    for (size_t i = 0; i < SKETCH_NODES; i++) {
        double output = loss->first_output + (double)i * width;
        points[2 * i].index = index_below(loss, output, spacing);
        points[2 * i + 1].index = points[2 * i].index + 1;
        split(loss, output, width, spacing, &points[2 * i]);
    }
    return (fc_loss_points){points, count};
}
