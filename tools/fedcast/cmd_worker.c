#include "client/private_run.h"
#include "client/topic_deliveries.h"
#include "commands.h"
#include "log.h"
#include "queue_options.h"
#include "runner/crew.h"
#include "signals.h"
#include "stages/stages.h"

#include <sys/stat.h>

enum { ALL_STAGES = FC_STAGE_COUNT, WATCH_MS = 20, REOPEN_MS = 500, FIRST_OUTAGE_MS = 30000 };

typedef struct worker_settings {
    fc_queue_settings queue;
    int stage, log_format;
    const char *db;
    fc_words plugin_dirs;
    bool allow_tensorflow, allow_python;
    int64_t workers, cache_mb, patience_ms, drain_ms;
} worker_settings;

#define AT(member) offsetof(worker_settings, member)

static const char *const stage_names[] = {"context", "fanout", "select", "map",
                                          "collect", "all",    NULL};
static const char *const log_formats[] = {[FC_LOG_TEXT] = "text", [FC_LOG_JSON] = "json", NULL};

static const fc_option own_options[] = {
    {"--stage", FC_OPTION_CHOICE, AT(stage), .choices = stage_names, .required = true,
     .help = "the stage to serve"},
    {"--workers", FC_OPTION_INTEGER, AT(workers), "N", .min = 1, .max = 1024,
     .help = "map workers in this process; as many as there are cores if not given"},
    {"--db", FC_OPTION_TEXT, AT(db), "FILE",
     .help = "the server database, for select and for the write_back of collect"},
    {"--cache-mb", FC_OPTION_INTEGER, AT(cache_mb), "N", .fallback = "64", .min = 1, .max = 1 << 20,
     .help = "the memory for hot slices of a select or map worker, in MiB"},
    {"--plugin-dir", FC_OPTION_LIST, AT(plugin_dirs), "DIR",
     .help = "a folder of native libraries that jobs may use"},
    {"--allow-tensorflow", FC_OPTION_FLAG, AT(allow_tensorflow),
     .help = "run jobs' TensorFlow graphs, which can touch this host's files"},
    {"--allow-python", FC_OPTION_FLAG, AT(allow_python),
     .help = "run jobs' Python code, which has all the rights of this process"},
    {"--patience", FC_OPTION_DURATION, AT(patience_ms), "TIME", .fallback = "5s", .min = 10,
     .help = "the least wait before a shard or a slice is asked of another worker"},
    {"--drain-timeout", FC_OPTION_DURATION, AT(drain_ms), "TIME", .fallback = "20s",
     .help = "how long SIGTERM waits for the work in hand; a second signal does not wait"},
    {"--log-format", FC_OPTION_CHOICE, AT(log_format), .choices = log_formats, .fallback = "text",
     .help = "of the log on standard error"},
    {0},
};

/* A mistyped path should stop the worker now, not fail someone's run later. */
static fc_status check_paths(const worker_settings *settings, fc_error *err) {
    struct stat about;
    for (size_t i = 0; i < settings->plugin_dirs.count; i++) {
        const char *path = settings->plugin_dirs.items[i];
        if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
            return fc_fail(err, FC_ERR_INPUT, "--plugin-dir %s is not a folder", path);
    }
    const bool looks_up = settings->stage == FC_STAGE_SELECT ||
                          settings->stage == FC_STAGE_COLLECT || settings->stage == ALL_STAGES;
    if (!settings->db || !looks_up) return FC_OK;
    fc_server_db *db = NULL;
    fc_status status = fc_server_db_open(settings->db, &db, err);
    fc_server_db_close(db);
    return status;
}

static void say(const worker_settings *settings, fc_log_level level, const char *message) {
    const fc_log log = fc_log_to_stderr((fc_log_format)settings->log_format);
    fc_log_text(fc_log_about(log, stage_names[settings->stage], NULL), level, message);
}

static bool is_lost(fc_queue *queue) {
    fc_error ignored;
    return fc_queue_check(queue, &ignored) != FC_OK;
}

static void wait_and_drain(fc_crew *crew, const worker_settings *settings, fc_queue *queue) {
    say(settings, FC_LOG_INFO, "started");
    while (!fc_signal_count() && !fc_crew_has_failed(crew) && !is_lost(queue) &&
           !fc_queue_has_new_partitions(queue))
        fc_sleep_ms(WATCH_MS);
    if (is_lost(queue)) return;

    say(settings, FC_LOG_INFO, "finishing the work in hand");
    fc_crew_stop(crew, FC_STOP_DRAIN);
    const int64_t deadline_ms = fc_monotonic_ms() + settings->drain_ms;
    while (!fc_crew_is_done(crew) && fc_signal_count() < 2 && fc_monotonic_ms() < deadline_ms)
        fc_sleep_ms(WATCH_MS);
}

static fc_status serve(const worker_settings *settings, fc_queue *queue, fc_error *err) {
    fc_crew_post posts[FC_STAGE_COUNT];
    size_t post_count = 0;
    const int maps = settings->workers ? (int)settings->workers : fc_default_workers();
    for (int stage = 0; stage < FC_STAGE_COUNT; stage++) {
        if (settings->stage == stage || settings->stage == ALL_STAGES)
            posts[post_count++] =
                (fc_crew_post){fc_stages[stage], stage == FC_STAGE_MAP ? maps : 1};
    }
    const fc_log log = fc_log_to_stderr((fc_log_format)settings->log_format);
    fc_topic_deliveries *deliveries = fc_topic_deliveries_new(queue, log);
    const fc_runner_options options = {
        .queue = queue,
        .policy = {.plugin_dirs = settings->plugin_dirs.items,
                   .plugin_dir_count = settings->plugin_dirs.count,
                   .allow_tensorflow = settings->allow_tensorflow,
                   .allow_python = settings->allow_python,
                   .log = log},
        .db_path = settings->db,
        .slice_cache_bytes = (size_t)settings->cache_mb * FC_MIB,
        .patience_ms = settings->patience_ms,
        .log = log,
        .reports_timings = true,
        .on_collectors_board = fc_topic_deliveries_tend,
        .board_context = deliveries,
    };
    fc_crew *crew;
    fc_status status = fc_crew_start(posts, post_count, &options, NULL, &crew, err);
    if (status == FC_OK) {
        wait_and_drain(crew, settings, queue);
        status = fc_crew_finish(crew, err);
    }
    fc_topic_deliveries_free(deliveries);
    return status;
}

/* Gives NULL after a signal. It creates nothing: whoever deleted the queue may not have finished,
 * or may be about to make it again with other settings. */
static fc_queue *await_new_queue(const worker_settings *settings) {
    fc_queue *queue = NULL;
    fc_status before = FC_OK;
    while (!queue) {
        for (int slept_ms = 0; slept_ms < REOPEN_MS && !fc_signal_count(); slept_ms += WATCH_MS)
            fc_sleep_ms(WATCH_MS);
        if (fc_signal_count()) return NULL;
        fc_error cause;
        const fc_status status =
            fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE_EXISTING, &queue, &cause);
        if (fc_wrap(&cause, status, "waiting for the queue") != FC_OK && status != before)
            say(settings, FC_LOG_WARNING, cause.message);
        before = status;
    }
    return queue;
}

/* Takes `queue`. Each queue gets new runners, so nothing that was read from one reaches the next.
 */
static fc_status serve_each_queue(const worker_settings *settings, fc_queue *queue, fc_error *err) {
    for (; queue; queue = await_new_queue(settings)) {
        const fc_status status = serve(settings, queue, err);
        fc_error loss;
        const fc_status presence = fc_queue_check(queue, &loss);
        const bool has_grown = status == FC_OK && fc_queue_has_new_partitions(queue);
        fc_queue_close(queue);
        if (presence != FC_OK) {
            fc_error_prefix(&loss, "dropping all work, to open the queue again");
            say(settings, FC_LOG_WARNING, loss.message);
        } else if (has_grown) {
            say(settings, FC_LOG_INFO, "the topics have new partitions: opening the queue again");
        } else {
            return status;
        }
    }
    return FC_OK;
}

/* A worker may start just as a broker fails over. A wrong address must still end it. */
static fc_status open_first_queue(const worker_settings *settings, fc_queue **queue,
                                  fc_error *err) {
    for (const int64_t began_ms = fc_monotonic_ms();; fc_sleep_ms(REOPEN_MS)) {
        const fc_status status =
            fc_queue_settings_open(&settings->queue, FC_QUEUE_WRITE, queue, err);
        if (status != FC_ERR_UNAVAILABLE || fc_signal_count() ||
            fc_monotonic_ms() - began_ms >= FIRST_OUTAGE_MS)
            return status;
        say(settings, FC_LOG_WARNING, err->message);
    }
}

static fc_status work(const void *untyped, fc_words operands, fc_error *err) {
    (void)operands;
    const worker_settings *settings = untyped;
    fc_queue *queue = NULL;
    fc_signals_catch();
    fc_status status = check_paths(settings, err);
    if (status == FC_OK) status = open_first_queue(settings, &queue, err);
    if (status != FC_OK) return status;
    status = serve_each_queue(settings, queue, err);
    say(settings, status == FC_OK ? FC_LOG_INFO : FC_LOG_ERROR,
        status == FC_OK ? "stopped" : err->message);
    return status == FC_OK ? FC_OK : fc_fail(err, FC_ERR_SYSTEM, "%s", "");
}

const fc_command fc_command_worker = {
    .name = "worker",
    .summary = "Serve a stage for every submitted run, until SIGTERM",
    .usage = "--stage STAGE (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "Any number of workers may serve a stage, and any may be killed at any moment.",
    .example = "fedcast worker --stage all --queue /var/lib/fedcast\n"
               "fedcast worker --stage map --plugin-dir /opt/jobs --brokers kafka:9092",
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(worker_settings, queue)},
            {0},
        },
    .settings_size = sizeof(worker_settings),
    .run = work,
};
