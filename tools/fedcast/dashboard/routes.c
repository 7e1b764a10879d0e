#include "dashboard/routes.h"

#include "base/file.h"
#include "dashboard/assets.h"
#include "formats/json/value.h"
#include "status/prometheus.h"

enum { OK = 200, NOT_FOUND = 404, UNAVAILABLE = 503 };

static const char json_type[] = "application/json", run_prefix[] = "/api/runs/";

fc_reply fc_reply_error(unsigned code, const char *message) {
    fc_reply reply = {.code = code, .type = json_type};
    fc_buffer_append_text(&reply.body, "{\"error\":");
    fc_json_write_string(fc_bytes_of(message), &reply.body);
    fc_buffer_append_text(&reply.body, "}\n");
    return reply;
}

static fc_reply ask(fc_lookout *lookout, fc_question question, fc_bytes run) {
    fc_reply reply = {.code = OK, .type = json_type};
    fc_error err;
    const fc_status status = fc_lookout_ask(lookout, question, run, &reply.body, &err);
    if (status == FC_OK) return reply;
    fc_buffer_free(&reply.body);
    return fc_reply_error(status == FC_ERR_INPUT ? NOT_FOUND : UNAVAILABLE, err.message);
}

static fc_reply ask_about_run(fc_lookout *lookout, const char *path) {
    const fc_bytes run = {(const uint8_t *)path, strcspn(path, "/")};
    if (path[run.size] == '\0') return ask(lookout, FC_ASK_RUN, run);
    if (strcmp(path + run.size, "/curves") == 0) return ask(lookout, FC_ASK_CURVES, run);
    return fc_reply_error(NOT_FOUND, "there is no such page");
}

/* A scrape succeeds even without the queue, so that an alert can tell which of the two is down. */
static fc_reply metrics(fc_lookout *lookout) {
    fc_reply reply = {.code = OK, .type = "text/plain; version=0.0.4; charset=utf-8"};
    fc_error ignored;
    if (fc_lookout_ask(lookout, FC_ASK_METRICS, (fc_bytes){0}, &reply.body, &ignored) != FC_OK)
        fc_prometheus_write(NULL, &reply.body);
    return reply;
}

/* Anyone may ask, so it names no cause. */
static fc_reply health(fc_lookout *lookout) {
    fc_error ignored;
    const bool is_well = fc_lookout_health(lookout, &ignored) == FC_OK;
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

fc_reply fc_route(fc_lookout *lookout, const char *path) {
    if (strcmp(path, FC_HEALTH_PATH) == 0) return health(lookout);
    if (strcmp(path, "/metrics") == 0) return metrics(lookout);
    if (strcmp(path, "/api/pipeline") == 0) return ask(lookout, FC_ASK_PIPELINE, (fc_bytes){0});
    if (strcmp(path, "/api/runs") == 0) return ask(lookout, FC_ASK_RUNS, (fc_bytes){0});
    if (strncmp(path, run_prefix, strlen(run_prefix)) == 0)
        return ask_about_run(lookout, path + strlen(run_prefix));
    return asset(strcmp(path, "/") == 0 ? "/index.html" : path);
}
