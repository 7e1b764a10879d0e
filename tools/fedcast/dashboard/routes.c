#include "dashboard/routes.h"

#include "base/file.h"
#include "base/text.h"
#include "dashboard/assets.h"
#include "formats/json/value.h"
#include "status/job_report.h"
#include "status/json_report.h"
#include "status/prometheus.h"

#include <errno.h>

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, GONE = 410, UNAVAILABLE = 503 };

static const char json_type[] = "application/json", run_prefix[] = "/api/runs/";

/* A request that is answered with the monitor in hand. */
typedef struct question {
    const fc_http_request *request;
    fc_observer *observer;
    fc_observed *observed;
    const fc_run_entry *entry; /* If the path names a run. */
} question;

/* FC_ERR_INPUT: an argument is wrong. */
typedef fc_status answerer(const question *q, fc_reply *reply, fc_error *err);

fc_reply fc_reply_error(unsigned code, const char *message) {
    fc_reply reply = {.code = code, .type = json_type};
    fc_buffer_append_text(&reply.body, "{\"error\":");
    fc_json_write_string(fc_bytes_of(message), &reply.body);
    fc_buffer_append_text(&reply.body, "}\n");
    return reply;
}

static const char *text_argument(const question *q, const char *name) {
    const char *text = q->request->argument(q->request->context, name);
    return text ? text : "";
}

/* Leaves *number as it is if the argument is not given. */
static fc_status read_number(const question *q, const char *name, int64_t *number, fc_error *err) {
    const char *text = text_argument(q, name);
    if (!*text) return FC_OK;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (!*end && !errno && *number >= 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s: expected a whole number from 0, not %s", name,
                   fc_quote(fc_bytes_of(text)).text);
}

static fc_status answer_runs(const question *q, fc_reply *reply, fc_error *err) {
    (void)err;
    fc_report_runs(&q->observed->monitor, &reply->body);
    return FC_OK;
}

static fc_status answer_pipeline(const question *q, fc_reply *reply, fc_error *err) {
    (void)err;
    fc_report_pipeline(&q->observed->monitor, &reply->body);
    return FC_OK;
}

static fc_status answer_run(const question *q, fc_reply *reply, fc_error *err) {
    (void)err;
    fc_report_run(&q->observed->monitor, q->entry, &reply->body);
    return FC_OK;
}

static fc_status answer_job(const question *q, fc_reply *reply, fc_error *err) {
    (void)err;
    fc_report_job(&q->observed->monitor, q->entry, &reply->body);
    return FC_OK;
}

static fc_status answer_curves(const question *q, fc_reply *reply, fc_error *err) {
    fc_curves_query query = {.to = FC_MAX_ROUNDS, .find = text_argument(q, "find")};
    fc_status status = read_number(q, "from", &query.from, err);
    if (status == FC_OK) status = read_number(q, "to", &query.to, err);
    if (status != FC_OK) return status;
    fc_curves *curves = fc_query_cache_curves(&q->observed->cache, q->entry, &query);
    status = fc_curves_refresh(curves, &q->observed->monitor, q->entry,
                               fc_monotonic_ms() + FC_OBSERVER_TURN_MS, err);
    if (status == FC_OK) fc_curves_report(curves, q->entry, &reply->body);
    return status;
}

static fc_status answer_failures(const question *q, fc_reply *reply, fc_error *err) {
    fc_failure_query query = {.cause = text_argument(q, "cause"), .find = text_argument(q, "find")};
    fc_status status = read_number(q, "skip", &query.skip, err);
    if (status != FC_OK) return status;
    fc_failure_page *page = fc_query_cache_failures(&q->observed->cache, q->entry, &query);
    status = fc_failure_page_refresh(page, &q->observed->monitor, q->entry,
                                     fc_monotonic_ms() + FC_OBSERVER_TURN_MS, err);
    if (status == FC_OK) fc_failure_page_report(page, q->entry, &reply->body);
    return status;
}

static fc_status answer_csv(const question *q, fc_csv_subject subject, fc_reply *reply,
                            fc_error *err) {
    reply->type = "text/csv; charset=utf-8";
    return fc_download_start(q->observer, &q->observed->monitor, q->entry, subject,
                             &reply->download, err);
}

static fc_status answer_metrics_csv(const question *q, fc_reply *reply, fc_error *err) {
    return answer_csv(q, FC_CSV_METRICS, reply, err);
}

static fc_status answer_failures_csv(const question *q, fc_reply *reply, fc_error *err) {
    return answer_csv(q, FC_CSV_FAILURES, reply, err);
}

/* `run` may be NULL. */
static fc_reply ask(fc_observer *observer, const fc_http_request *request, const fc_bytes *run,
                    answerer *answer) {
    question q = {.request = request, .observer = observer};
    fc_error err;
    if (fc_observer_lock(observer, &q.observed, &err) != FC_OK)
        return fc_reply_error(UNAVAILABLE, err.message);
    fc_reply reply = {.code = OK, .type = json_type};
    q.entry = run ? fc_board_find(&q.observed->monitor.board, *run) : NULL;
    const bool is_unknown = run && !q.entry;
    const fc_status status =
        is_unknown ? fc_fail(&err, FC_ERR_INPUT, "there is no run %s", fc_quote(*run).text)
                   : answer(&q, &reply, &err);
    fc_observer_unlock(observer);
    if (status == FC_OK) return reply;
    fc_buffer_free(&reply.body);
    if (status == FC_ERR_INPUT)
        return fc_reply_error(is_unknown ? NOT_FOUND : BAD_REQUEST, err.message);
    return fc_reply_error(status == FC_ERR_GONE ? GONE : UNAVAILABLE, err.message);
}

static fc_reply ask_about_run(fc_observer *observer, const fc_http_request *request) {
    static const struct {
        const char *ending;
        answerer *answer;
    } routes[] = {
        {"", answer_run},
        {"/job", answer_job},
        {"/curves", answer_curves},
        {"/failures", answer_failures},
        {"/metrics.csv", answer_metrics_csv},
        {"/failures.csv", answer_failures_csv},
    };
    const char *path = request->path + strlen(run_prefix);
    const fc_bytes run = {(const uint8_t *)path, strcspn(path, "/")};
    for (size_t i = 0; i < FC_COUNT_OF(routes); i++)
        if (strcmp(path + run.size, routes[i].ending) == 0)
            return ask(observer, request, &run, routes[i].answer);
    return fc_reply_error(NOT_FOUND, "there is no such page");
}

/* A scrape succeeds even without the queue, so that an alert can tell which of the two is down. */
static fc_reply metrics(fc_observer *observer) {
    fc_reply reply = {.code = OK, .type = "text/plain; version=0.0.4; charset=utf-8"};
    fc_error ignored;
    fc_observed *observed;
    const bool is_up = fc_observer_lock(observer, &observed, &ignored) == FC_OK;
    fc_prometheus_write(is_up ? &observed->monitor : NULL, &reply.body);
    if (is_up) fc_observer_unlock(observer);
    return reply;
}

/* Anyone may ask, so it names no cause. */
static fc_reply health(fc_observer *observer) {
    fc_error ignored;
    const bool is_well = fc_observer_health(observer, &ignored) == FC_OK;
    fc_reply reply = {.code = is_well ? OK : UNAVAILABLE, .type = "text/plain; charset=utf-8"};
    fc_buffer_append_text(&reply.body, is_well ? "ok\n" : "the queue cannot be reached\n");
    return reply;
}

static const char *type_of(const char *path) {
    if (fc_path_has_extension(path, ".js")) return "text/javascript; charset=utf-8";
    if (fc_path_has_extension(path, ".css")) return "text/css; charset=utf-8";
    return fc_path_has_extension(path, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

static fc_reply asset(const char *path) {
    for (const fc_asset *file = fc_assets; file->path; file++) {
        if (strcmp(file->path, path) != 0) continue;
        fc_reply reply = {.code = OK, .type = type_of(path)};
        fc_buffer_append(&reply.body, file->content.data, file->content.size);
        return reply;
    }
    return fc_reply_error(NOT_FOUND, "there is no such page");
}

fc_reply fc_route(fc_observer *observer, const fc_http_request *request) {
    const char *path = request->path;
    if (strcmp(path, FC_HEALTH_PATH) == 0) return health(observer);
    if (strcmp(path, "/metrics") == 0) return metrics(observer);
    if (strcmp(path, "/api/pipeline") == 0) return ask(observer, request, NULL, answer_pipeline);
    if (strcmp(path, "/api/runs") == 0) return ask(observer, request, NULL, answer_runs);
    if (strncmp(path, run_prefix, strlen(run_prefix)) == 0) return ask_about_run(observer, request);
    return asset(strcmp(path, "/") == 0 ? "/index.html" : path);
}
