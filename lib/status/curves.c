#include "status/curves.h"

#include "formats/json/value.h"
#include "messages/results.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>

typedef struct point {
    int64_t round;
    double values[FC_MAX_CURVES];
} point;

typedef struct reading {
    fc_curves *curves;
    const fc_run_entry *entry;
    fc_results results;
    int64_t last_round, deadline_ms;
} reading;

void fc_curves_free(fc_curves *curves) {
    for (size_t i = 0; i < curves->count; i++)
        free(curves->names[i]);
    fc_buffer_free(&curves->points);
    *curves = (fc_curves){0};
}

static bool is_number(const fc_column *column) {
    return column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == 0 &&
           column->dtype != FC_STR && column->dtype != FC_COMPLEX64 &&
           column->dtype != FC_COMPLEX128;
}

/* Fills p->values from *next on, naming the curves that have no name yet. */
static void gather(fc_curves *curves, const fc_column *column, fc_buffer *path, point *p,
                   size_t *next) {
    if (is_number(column) && *next < FC_MAX_CURVES) {
        if (*next == curves->count)
            curves->names[curves->count++] =
                fc_strdup(path->size ? fc_buffer_text(path) : "output");
        p->values[(*next)++] =
            fc_column_is_missing(column, 0)
                ? NAN
                : fc_scalar_to_double(column->dtype, fc_column_elements(column, 0));
    }
    const size_t size = path->size;
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++) {
        const char *name = fc_type_field_name(column->type, i);
        if (size) fc_buffer_append_text(path, ".");
        if (name)
            fc_buffer_append_text(path, name);
        else
            fc_buffer_printf(path, "_%zu", i);
        gather(curves, &column->children[i], path, p, next);
        path->size = size;
    }
}

/* Drops the points that are off the stride, which doubles until there is room. */
static void thin(fc_curves *curves) {
    point *points = FC_ITEMS(point, &curves->points);
    size_t count = FC_ITEM_COUNT(point, &curves->points);
    if (count > 0 && (points[count - 1].round - 1) % curves->stride != 0) count--;
    while (count >= FC_MAX_CURVE_POINTS) {
        size_t kept = 0;
        curves->stride *= 2;
        for (size_t i = 0; i < count; i++)
            if ((points[i].round - 1) % curves->stride == 0) points[kept++] = points[i];
        count = kept;
    }
    curves->points.size = count * sizeof *points;
}

static void take_output(reading *r, const fc_message *message) {
    fc_curves *curves = r->curves;
    fc_error ignored;
    if (message->output.chunks != 1 || message->round <= curves->round ||
        fc_results_decode(message->output.data, &r->results, &ignored) != FC_OK ||
        r->results.ids->rows > 0 || r->results.values->rows != 1)
        return;
    point p = {.round = message->round};
    fc_buffer path = {0};
    size_t next = 0;
    gather(curves, r->results.values, &path, &p, &next);
    fc_buffer_free(&path);
    thin(curves);
    *FC_PUSH(point, &curves->points) = p;
    curves->round = message->round;
}

static bool take_record(void *context, const fc_record *record) {
    reading *r = context;
    fc_message message = {0};
    fc_error ignored;
    if (fc_message_decode(record->value, &message, &ignored) == FC_OK &&
        message.kind == FC_MESSAGE_OUTPUT && strcmp(message.run, r->entry->run.run) == 0)
        take_output(r, &message);
    fc_message_free(&message);
    return r->curves->round < r->last_round && fc_monotonic_ms() < r->deadline_ms;
}

fc_status fc_curves_refresh(fc_curves *curves, fc_monitor *monitor, const fc_run_entry *entry,
                            int64_t budget_ms, fc_error *err) {
    const fc_run_record *run = &entry->run.record;
    const int64_t last_round = entry->checkpoint.round - 1;
    if (!run->has_fold || curves->round >= last_round) return FC_OK;
    const fc_job *job = fc_monitor_job(monitor, entry);
    if (!job) return FC_OK;
    if (!curves->stride) curves->stride = 1;

    reading r = {curves, entry, fc_results_new(job->output_type), last_round,
                 fc_monotonic_ms() + budget_ms};
    fc_scan scan = {.topic = FC_TOPIC_OUTPUT,
                    .partition = (int32_t)run->home,
                    .offset = FC_MAX(curves->offset, run->output_offset),
                    .reach = FC_SCAN_VISIBLE};
    const fc_status status = fc_queue_scan(monitor->board.queue, &scan, take_record, &r, err);
    curves->offset = scan.offset;
    fc_results_free(&r.results);
    return status;
}

void fc_curves_report(const fc_curves *curves, fc_buffer *out) {
    const point *points = FC_ITEMS(const point, &curves->points);
    const size_t count = FC_ITEM_COUNT(point, &curves->points);
    fc_buffer_append_text(out, "{\"rounds\":[");
    for (size_t i = 0; i < count; i++)
        fc_buffer_printf(out, "%s%" PRId64, i ? "," : "", points[i].round);
    fc_buffer_append_text(out, "],\"curves\":[");
    for (size_t curve = 0; curve < curves->count; curve++) {
        fc_buffer_append_text(out, curve ? ",{\"name\":" : "{\"name\":");
        fc_json_write_string(fc_bytes_of(curves->names[curve]), out);
        fc_buffer_append_text(out, ",\"values\":[");
        for (size_t i = 0; i < count; i++) {
            if (i) fc_buffer_append_text(out, ",");
            if (isfinite(points[i].values[curve]))
                fc_buffer_printf(out, "%.17g", points[i].values[curve]);
            else
                fc_buffer_append_text(out, "null");
        }
        fc_buffer_append_text(out, "]}");
    }
    fc_buffer_append_text(out, "]}");
}
