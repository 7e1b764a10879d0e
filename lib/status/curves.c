#include "status/curves.h"

#include "formats/json/value.h"
#include "messages/results.h"
#include "values/scalar.h"

#include <inttypes.h>
#include <math.h>

typedef struct point {
    int64_t index, round;
    double value;
} point;

typedef struct reading {
    fc_curves *curves;
    const fc_run_entry *entry;
    const fc_job *job;
    int64_t last_round, deadline_ms;
} reading;

void fc_curves_free(fc_curves *curves) {
    for (size_t i = 0; i < curves->count; i++) {
        free(curves->series[i].name);
        fc_buffer_free(&curves->series[i].points);
    }
    fc_buffer_free(&curves->rounds.points);
    *curves = (fc_curves){0};
}

static bool is_number(const fc_column *column) {
    return column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == 0 &&
           column->dtype != FC_STR && column->dtype != FC_COMPLEX64 &&
           column->dtype != FC_COMPLEX128;
}

static void name_series(fc_curves *curves, const fc_column *column, fc_buffer *path) {
    if (is_number(column) && curves->count < FC_MAX_CURVES)
        curves->series[curves->count++] = (fc_series){
            .name = fc_strdup(path->size ? fc_buffer_text(path) : "output"), .stride = 1};
    const size_t size = path->size;
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++) {
        const char *name = fc_type_field_name(column->type, i);
        if (size) fc_buffer_append_text(path, ".");
        if (name)
            fc_buffer_append_text(path, name);
        else
            fc_buffer_printf(path, "_%zu", i);
        name_series(curves, &column->children[i], path);
        path->size = size;
    }
}

static void begin(fc_curves *curves, const fc_job *job) {
    curves->rounds.stride = 1;
    for (size_t i = 0; i < job->step_count; i++) {
        if (fc_step_is_before(&job->steps[i])) continue;
        fc_column *output = fc_column_new(job->steps[i].output_type);
        fc_buffer path = {0};
        if (job->form == FC_FORM_STEPS) fc_buffer_append_text(&path, job->steps[i].name);
        curves->first_of_step[job->steps[i].output_index] = curves->count;
        name_series(curves, output, &path);
        fc_buffer_free(&path);
        fc_column_free(output);
    }
}

/* Drops the points that are off the stride, which doubles until there is room. */
static void thin(fc_series *series) {
    point *points = FC_ITEMS(point, &series->points);
    size_t count = FC_ITEM_COUNT(point, &series->points);
    if (count > 0 && points[count - 1].index % series->stride != 0) count--;
    while (count >= FC_MAX_CURVE_POINTS) {
        size_t kept = 0;
        series->stride *= 2;
        for (size_t i = 0; i < count; i++)
            if (points[i].index % series->stride == 0) points[kept++] = points[i];
        count = kept;
    }
    series->points.size = count * sizeof *points;
}

static void add_point(fc_series *series, int64_t round, double value) {
    thin(series);
    *FC_PUSH(point, &series->points) = (point){series->added++, round, value};
}

/* Adds a point to each series from *next on that the column has a number for. */
static void add_numbers(fc_curves *curves, const fc_column *column, size_t *next) {
    if (is_number(column) && *next < curves->count)
        add_point(&curves->series[(*next)++], curves->round,
                  fc_column_is_missing(column, 0)
                      ? NAN
                      : fc_scalar_to_double(column->dtype, fc_column_elements(column, 0)));
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++)
        add_numbers(curves, &column->children[i], next);
}

static void add_output(const reading *r, const fc_column *output, uint64_t absent) {
    add_point(&r->curves->rounds, r->curves->round, 0);
    for (size_t step = 0, field = 0; step < r->job->output_count; step++) {
        if (absent >> step & 1) continue;
        size_t next = r->curves->first_of_step[step];
        add_numbers(r->curves, r->job->form == FC_FORM_STEPS ? &output->children[field++] : output,
                    &next);
    }
}

static void take_output(const reading *r, const fc_message *message) {
    if (message->output.chunks != 1 || message->round <= r->curves->round) return;
    fc_type *type = fc_job_round_type(r->job, message->output.absent);
    fc_results results = fc_results_new(type);
    fc_error ignored;
    if (fc_results_decode(message->output.data, &results, &ignored) == FC_OK &&
        results.ids->rows == 0) {
        r->curves->round = message->round;
        if (results.values->rows == 1) add_output(r, results.values, message->output.absent);
    }
    fc_results_free(&results);
    fc_type_free(type);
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
    const int64_t last_round = run->rounds_before + fc_run_entry_rounds_done(entry);
    if (!run->has_fold || FC_MAX(curves->round, run->rounds_before) >= last_round) return FC_OK;
    const fc_job *job = fc_monitor_job(monitor, entry);
    if (!job) return FC_OK;
    if (!curves->rounds.stride) begin(curves, job);

    reading r = {curves, entry, job, last_round, fc_monotonic_ms() + budget_ms};
    fc_scan scan = {.topic = FC_TOPIC_OUTPUT,
                    .partition = (int32_t)run->home,
                    .offset = FC_MAX(curves->offset, run->output_offset),
                    .reach = FC_SCAN_VISIBLE};
    const fc_status status = fc_queue_scan(monitor->board.queue, &scan, take_record, &r, err);
    curves->offset = scan.offset;
    return status;
}

static void report_rounds(const fc_series *series, fc_buffer *out) {
    fc_buffer_append_text(out, "\"rounds\":[");
    for (size_t i = 0; i < FC_ITEM_COUNT(point, &series->points); i++)
        fc_buffer_printf(out, "%s%" PRId64, i ? "," : "",
                         FC_ITEMS(const point, &series->points)[i].round);
    fc_buffer_append_text(out, "],");
}

static void report_values(const fc_series *series, fc_buffer *out) {
    fc_buffer_append_text(out, "\"values\":[");
    for (size_t i = 0; i < FC_ITEM_COUNT(point, &series->points); i++) {
        const double value = FC_ITEMS(const point, &series->points)[i].value;
        if (i) fc_buffer_append_text(out, ",");
        if (isfinite(value))
            fc_buffer_printf(out, "%.17g", value);
        else
            fc_buffer_append_text(out, "null");
    }
    fc_buffer_append_text(out, "]");
}

void fc_curves_report(const fc_curves *curves, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    report_rounds(&curves->rounds, out);
    fc_buffer_append_text(out, "\"curves\":[");
    for (size_t i = 0, listed = 0; i < curves->count; i++) {
        const fc_series *series = &curves->series[i];
        if (series->added == 0) continue;
        fc_buffer_append_text(out, listed++ ? ",{\"name\":" : "{\"name\":");
        fc_json_write_string(fc_bytes_of(series->name), out);
        fc_buffer_append_text(out, ",");
        if (series->added < curves->rounds.added) report_rounds(series, out);
        report_values(series, out);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]}");
}
