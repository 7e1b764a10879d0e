#include "client/cohort_list.h"
#include "client/held_run.h"
#include "client/output.h"
#include "commands.h"
#include "queue_source.h"
#include "signals.h"

typedef struct cohorts_settings {
    fc_queue_settings queue;
    int64_t round;
} cohorts_settings;

static const fc_option own_options[] = {
    {"--round", FC_OPTION_INTEGER, offsetof(cohorts_settings, round), "N", .min = 1,
     .max = FC_MAX_ROUNDS, .help = "only this round's line"},
    {0},
};

static bool goes_on(void *context) {
    (void)context;
    return !fc_signal_caught();
}

static fc_status list_cohorts(const void *untyped, fc_words operands, fc_error *err) {
    const cohorts_settings *settings = untyped;
    fc_job *job = NULL;
    fc_draft out = {0};
    fc_held_run run;
    fc_status status =
        fc_held_run_open(fc_queue_source_of(&settings->queue), operands.items[0], &run, err);
    if (status != FC_OK) goto done;
    fc_signals_catch();
    status = fc_run_load_job(run.board.queue, run.entry, &job, err);
    if (status == FC_OK) status = fc_draft_open("-", &out, err);
    if (status != FC_OK) goto done;
    status = fc_cohort_list_write(run.board.queue, run.entry, job, settings->round,
                                  (fc_pulse){goes_on, NULL}, &out, err);
    if (status == FC_OK) status = fc_draft_commit(&out, err);
done:
    fc_draft_close(&out);
    fc_job_free(job);
    fc_held_run_close(&run);
    fc_signals_obey();
    return status;
}

const fc_command fc_command_cohorts = {
    .name = "cohorts",
    .summary = "Print the clients of each round that a run has begun",
    .usage = "RUN (--brokers ADDRESS | --queue DIR) [OPTIONS]",
    .description = "Line N is a JSON array of the ids in round N, which is what --cohorts reads.",
    .example = "fedcast cohorts nightly --round 12 --brokers kafka:9092",
    .min_operands = 1,
    .max_operands = 1,
    .groups =
        (const fc_option_group[]){
            {"Options", own_options, 0},
            {"Queue", fc_queue_option_list, offsetof(cohorts_settings, queue)},
            {0},
        },
    .settings_size = sizeof(cohorts_settings),
    .run = list_cohorts,
};
