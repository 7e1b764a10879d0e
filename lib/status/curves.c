#include "status/curves.h"

#include "status/json_writer.h"
#include "status/metrics.h"
#include "status/series.h"
#include "values/scalar.h"

#include <math.h>

/* A bookmark comes after a hundredth of the rounds so far, so there are at most about 1,000. */
enum { LEAST_ROUNDS_BETWEEN_BOOKMARKS = 64, BOOKMARK_GROWTH = 100 };

typedef struct bookmark {
    int64_t round, offset, sequence; /* The place after that round's output. */
} bookmark;

typedef struct curve {
    const fc_metric *metric;
    fc_series series;
} curve;

struct fc_curves {
    int64_t from, to;
    char *find;
    fc_output_cursor cursor;
    int64_t round; /* The last whose output was read. */
    fc_buffer bookmarks;
    fc_metrics metrics;
    fc_series rounds; /* Those that have an output. */
    curve chosen[FC_MAX_CURVES];
    size_t count, left_out;
};

fc_curves *fc_curves_new(const fc_curves_query *query) {
    fc_curves *curves = fc_alloc(1, sizeof *curves);
    curves->from = query->from;
    curves->to = query->to;
    curves->find = fc_strdup(query->find);
    return curves;
}

void fc_curves_free(fc_curves *curves) {
    if (!curves) return;
    for (size_t i = 0; i < curves->count; i++)
        fc_series_free(&curves->chosen[i].series);
    fc_series_free(&curves->rounds);
    fc_metrics_free(&curves->metrics);
    fc_buffer_free(&curves->bookmarks);
    free(curves->find);
    free(curves);
}

void fc_curves_skip_ahead(fc_curves *curves, const fc_curves *others) {
    for (size_t i = 0; i < FC_ITEM_COUNT(bookmark, &others->bookmarks); i++) {
        const bookmark *mark = &FC_ITEMS(const bookmark, &others->bookmarks)[i];
        if (mark->round >= curves->from || mark->round <= curves->round) continue;
        curves->round = mark->round;
        curves->cursor = (fc_output_cursor){.offset = mark->offset, .sequence = mark->sequence};
    }
}

static void choose_metrics(fc_curves *curves, const fc_job *job) {
    curves->metrics = fc_metrics_of(job);
    for (size_t i = 0; i < curves->metrics.count; i++) {
        const fc_metric *metric = &curves->metrics.items[i];
        if (!strcasestr(metric->name, curves->find)) continue;
        if (curves->count < FC_MAX_CURVES)
            curves->chosen[curves->count++].metric = metric;
        else
            curves->left_out++;
    }
}

static void add_bookmark(fc_curves *curves) {
    const size_t count = FC_ITEM_COUNT(bookmark, &curves->bookmarks);
    const int64_t last = count ? FC_ITEMS(bookmark, &curves->bookmarks)[count - 1].round : 0;
    if (curves->round - last >= FC_MAX(LEAST_ROUNDS_BETWEEN_BOOKMARKS, last / BOOKMARK_GROWTH))
        *FC_PUSH(bookmark, &curves->bookmarks) =
            (bookmark){curves->round, curves->cursor.offset, curves->cursor.sequence};
}

static void add_round(fc_curves *curves) {
    fc_series_add(&curves->rounds, curves->round, 0);
    for (curve *each = curves->chosen; each < curves->chosen + curves->count; each++) {
        const fc_metric *metric = each->metric;
        if (metric->is_given)
            fc_series_add(&each->series, curves->round,
                          metric->element ? fc_scalar_to_double(metric->dtype, metric->element)
                                          : NAN);
    }
}

static bool take_results(void *context, const fc_message *output, const fc_results *results) {
    fc_curves *curves = context;
    if (results->ids->rows > 0 || output->round <= curves->round) return true;
    curves->round = output->round;
    add_bookmark(curves);
    if (curves->round >= curves->from && curves->round <= curves->to &&
        fc_metrics_take(&curves->metrics, &output->output, results))
        add_round(curves);
    return curves->round < curves->to;
}

static bool has_all(const fc_curves *curves, const fc_run_entry *entry) {
    return !entry->run.record.has_fold || curves->round >= curves->to ||
           fc_output_cursor_is_at_end(&curves->cursor, entry);
}

fc_status fc_curves_refresh(fc_curves *curves, fc_monitor *monitor, const fc_run_entry *entry,
                            int64_t deadline_ms, fc_error *err) {
    const fc_job *job = has_all(curves, entry) ? NULL : fc_monitor_job(monitor, entry);
    if (!job) return FC_OK;
    if (!curves->metrics.step_count) choose_metrics(curves, job);
    return fc_output_cursor_read(&curves->cursor, monitor, entry, deadline_ms, take_results, curves,
                                 err);
}

void fc_curves_report(const fc_curves *curves, const fc_run_entry *entry, fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    fc_series_report_rounds(&curves->rounds, out);
    fc_put_raw(out, "curves", "[");
    for (const curve *each = curves->chosen; each < curves->chosen + curves->count; each++) {
        if (each->series.added == 0) continue;
        fc_put_raw(out, NULL, "{");
        fc_put_text(out, "name", each->metric->name);
        if (each->series.added < curves->rounds.added) fc_series_report_rounds(&each->series, out);
        fc_series_report_values(&each->series, each->metric->dtype, out);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    fc_put_count(out, "left_out", (int64_t)curves->left_out);
    fc_output_cursor_report(&curves->cursor, has_all(curves, entry), out);
    fc_buffer_append_text(out, "}");
}
