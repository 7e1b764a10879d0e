#include "status/series.h"

#include "base/memory.h"
#include "formats/number.h"
#include "status/json_writer.h"

#include <math.h>

enum { FIRST, LEAST, GREATEST, NOT_FINITE, KEPT_COUNT };

/* A round of 0 stands for no such value. */
typedef struct bucket {
    int32_t rounds[KEPT_COUNT];
    double values[KEPT_COUNT];
} bucket;

static bucket bucket_of(int32_t round, double value) {
    if (isfinite(value)) return (bucket){{round, round, round, 0}, {value, value, value, 0}};
    return (bucket){{round, 0, 0, round}, {value, 0, 0, value}};
}

static void merge(bucket *into, const bucket *later) {
    for (int kind = LEAST; kind < KEPT_COUNT; kind++) {
        const bool is_beyond = (kind == LEAST && later->values[kind] < into->values[kind]) ||
                               (kind == GREATEST && later->values[kind] > into->values[kind]);
        if (!later->rounds[kind] || (into->rounds[kind] && !is_beyond)) continue;
        into->rounds[kind] = later->rounds[kind];
        into->values[kind] = later->values[kind];
    }
}

static size_t bucket_count(const fc_series *series) {
    return FC_ITEM_COUNT(bucket, &series->buckets);
}

static void halve(fc_series *series) {
    bucket *buckets = FC_ITEMS(bucket, &series->buckets);
    for (size_t i = 0; i < FC_SERIES_BUCKETS / 2; i++) {
        merge(&buckets[2 * i], &buckets[2 * i + 1]);
        buckets[i] = buckets[2 * i];
    }
    series->buckets.size /= 2;
    series->stride *= 2;
}

void fc_series_add(fc_series *series, int64_t round, double value) {
    const bucket added = bucket_of((int32_t)round, value);
    if (series->added == 0) series->stride = 1;
    if (series->added == FC_SERIES_BUCKETS * series->stride) halve(series);
    if (series->added++ % series->stride == 0)
        *FC_PUSH(bucket, &series->buckets) = added;
    else
        merge(&FC_ITEMS(bucket, &series->buckets)[bucket_count(series) - 1], &added);
    series->latest_round = round;
    series->latest = value;
}

void fc_series_free(fc_series *series) {
    fc_buffer_free(&series->buckets);
}

static bool ends_inside_bucket(const fc_series *series) {
    return series->added > 0 && (series->added - 1) % series->stride != 0;
}

void fc_series_report_rounds(const fc_series *series, fc_buffer *out) {
    fc_put_raw(out, "rounds", "[");
    for (size_t i = 0; i < bucket_count(series); i++)
        fc_put_count(out, NULL, FC_ITEMS(const bucket, &series->buckets)[i].rounds[FIRST]);
    if (ends_inside_bucket(series)) fc_put_count(out, NULL, series->latest_round);
    fc_buffer_append_text(out, "]");
}

/* A float32 gets the digits that `results` gives it. */
static void put_value(fc_buffer *out, fc_dtype dtype, double value) {
    fc_put_name(out, NULL);
    if (!isfinite(value))
        fc_buffer_append_text(out, "null");
    else if (dtype == FC_FLOAT32)
        fc_number_write(dtype, &(float){(float)value}, false, out);
    else if (value == trunc(value) && fabs(value) < 1e15)
        fc_number_write(FC_INT64, &(int64_t){(int64_t)value}, false, out);
    else
        fc_number_write(FC_FLOAT64, &value, false, out);
}

static void put_extremes(const bucket *each, int64_t latest_round, fc_dtype dtype, fc_buffer *out) {
    for (int kind = LEAST; kind < KEPT_COUNT; kind++) {
        const int32_t round = each->rounds[kind];
        if (!round || round == each->rounds[FIRST] || round == latest_round ||
            round == each->rounds[kind - 1])
            continue;
        fc_put_raw(out, NULL, "[");
        fc_put_count(out, NULL, round);
        put_value(out, dtype, each->values[kind]);
        fc_buffer_append_text(out, "]");
    }
}

void fc_series_report_values(const fc_series *series, fc_dtype dtype, fc_buffer *out) {
    const bucket *buckets = FC_ITEMS(const bucket, &series->buckets);
    fc_put_raw(out, "values", "[");
    for (size_t i = 0; i < bucket_count(series); i++)
        put_value(out, dtype, buckets[i].values[FIRST]);
    if (ends_inside_bucket(series)) put_value(out, dtype, series->latest);
    fc_buffer_append_text(out, "]");
    if (series->stride <= 1) return;
    fc_put_raw(out, "extremes", "[");
    for (size_t i = 0; i < bucket_count(series); i++)
        put_extremes(&buckets[i], series->latest_round, dtype, out);
    fc_buffer_append_text(out, "]");
}
