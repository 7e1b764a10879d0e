/* Running a job with threads of this process, as `fedcast run` does, or on standing workers. */
#ifndef FEDCAST_RUN_H
#define FEDCAST_RUN_H

#include <fedcast/clients.h>
#include <fedcast/job.h>
#include <fedcast/value.h>

/* A job with its inputs and options. For one thread at a time. Setters copy their arguments, a text
 * of NULL or a number of 0 restores the default (but lifts a limit), and most are checked only by
 * fc_run_execute. */
typedef struct fc_run fc_run;

/* `job` is borrowed until the run is freed. Without one, the handle only names a run that is on a
 * queue already, and may be given no server data and no clients. */
FC_API fc_run *fc_run_new(const fc_job *job);
FC_API void fc_run_free(fc_run *run); /* Accepts NULL. */

/* The server data, or the first state. The later call wins. FC_ERR_INPUT: the type is wrong. */
FC_API void fc_run_set_server_file(fc_run *run, const char *path);
FC_API fc_status fc_run_set_server(fc_run *run, const fc_value *value, fc_error *err);
/* Makes no copy: the value must outlive the run, unchanged. */
FC_API fc_status fc_run_lend_server(fc_run *run, const fc_value *value, fc_error *err);

/* The run's clients, to be filled in. Borrowed until the run is freed. */
FC_API fc_clients *fc_run_clients(fc_run *run);

/* Short for making `path` their one file and setting their column, and for fc_clients_add. */
FC_API void fc_run_set_clients_file(fc_run *run, const char *path, const char *client_column);
FC_API fc_status fc_run_add_client(fc_run *run, const char *client_id, const fc_value *data,
                                   fc_error *err);

/* As --data: a data set of the run's queue, in place of clients. */
FC_API void fc_run_set_data(fc_run *run, const char *name);

/* As the flags --db, --rounds, --cohort, --seed, --key-file, --on-client-error skip,
 * --workers, --run-id and --record. */
FC_API void fc_run_set_database(fc_run *run, const char *path);
FC_API void fc_run_set_rounds(fc_run *run, int64_t rounds);
FC_API void fc_run_set_cohort(fc_run *run, int64_t clients);
FC_API void fc_run_set_seed(fc_run *run, uint64_t seed);
FC_API void fc_run_set_key_file(fc_run *run, const char *path);
FC_API void fc_run_set_skip_failures(fc_run *run, bool skip);
FC_API void fc_run_set_workers(fc_run *run, int workers);
FC_API void fc_run_set_id(fc_run *run, const char *id);
FC_API void fc_run_set_recording(fc_run *run, const char *folder);

/* As --client-timeout, --server-timeout, --client-memory-mb and --client-disk-mb, with their
 * defaults: 10 minutes, an hour, 8 GiB and 8 GiB. 0 is no limit. */
FC_API void fc_run_set_client_timeout_ms(fc_run *run, int64_t timeout_ms);
FC_API void fc_run_set_server_timeout_ms(fc_run *run, int64_t timeout_ms);
FC_API void fc_run_set_client_memory_bytes(fc_run *run, int64_t bytes);
FC_API void fc_run_set_client_disk_bytes(fc_run *run, int64_t bytes);

/* As --queue, --brokers, --namespace and -X. With no folder and no brokers the queue is temporary.
 * The environment is not read. */
FC_API void fc_run_set_queue_folder(fc_run *run, const char *folder);
FC_API void fc_run_set_brokers(fc_run *run, const char *brokers);
FC_API void fc_run_set_namespace(fc_run *run, const char *name);
FC_API void fc_run_add_kafka_setting(fc_run *run, const char *key, const char *value);

/* A client's result, a skipped client, or a round's output, which in a job of steps has a field for
 * each step that gave one. Made only by fedcast, which may add members at the end. It is borrowed,
 * with all that it points to, for the length of the call. */
typedef struct fc_outcome {
    int64_t round;         /* From 1. */
    const char *client_id; /* NULL for a round's output. Ends in a NUL, and may also hold one. */
    size_t client_id_size;
    const fc_value *value; /* NULL for a skipped client, and for a round that gave no output. */
    const char *error;     /* Only of a skipped client. */
    const double *epsilon; /* Only of a round of a job with privacy: what has been spent so far. */
} fc_outcome;

/* Called on the executing thread, in order. Returning false cancels the run. */
typedef bool (*fc_outcome_handler)(const fc_outcome *outcome, void *context);

/* Runs the job until it ends. `handler` may be NULL.
 * FC_ERR_INPUT: an input or option is wrong, and nothing was computed.
 * FC_ERR_COMPUTE: the run failed; the message names the client, if one is to blame.
 * FC_ERR_STOPPED: it was cancelled.
 * FC_ERR_GONE: gc has freed the run that has this id. */
FC_API fc_status fc_run_execute(fc_run *run, fc_outcome_handler handler, void *context,
                                fc_error *err);

/* As `fedcast retry`: the next execution goes on with the failed or cancelled run that has this id
 * in this queue. One that has not ended is left as it is. FC_ERR_INPUT: there is no such run, it
 * has succeeded, or it cannot go on. FC_ERR_GONE: gc has freed it, or its data set has been
 * removed. */
FC_API fc_status fc_run_retry(const fc_run *run, fc_error *err);

/* As `fedcast retry --rounds`, with the rounds that are set, for a run that standing workers serve.
 * An execution with more rounds extends its run by itself. FC_ERR_INPUT also: the run has more. */
FC_API fc_status fc_run_extend(const fc_run *run, fc_error *err);

/* A MapReduceForm's last state after a successful execution or following, otherwise NULL. Borrowed
 * until the run is executed again or freed. */
FC_API const fc_value *fc_run_final_state(const fc_run *run);

/* As --out kafka:TOPIC and --topic-brokers. The handler still gets every outcome. */
FC_API void fc_run_set_out_topic(fc_run *run, const char *topic);
FC_API void fc_run_set_topic_brokers(fc_run *run, const char *brokers);

/* As --clients-of: the clients of one step's own, to be filled in. *out is borrowed until the run
 * is freed. FC_ERR_INPUT: the job has no such step, or clients that were added to the run already
 * would now need another type. */
FC_API fc_status fc_run_step_clients(fc_run *run, const char *step, fc_clients **out,
                                     fc_error *err);

/* As --data-of, and failing likewise. */
FC_API fc_status fc_run_set_step_data(fc_run *run, const char *step, const char *name,
                                      fc_error *err);

/* As --first-round, --cohorts, --sample-rate, --save-every and --client-state. */
FC_API void fc_run_set_first_round(fc_run *run, int64_t round);
FC_API void fc_run_set_cohorts_file(fc_run *run, const char *path);
FC_API void fc_run_set_sample_rate(fc_run *run, double rate);
FC_API void fc_run_set_save_every(fc_run *run, int64_t rounds);
FC_API void fc_run_set_client_state_file(fc_run *run, const char *path);

/* As --state-out, --client-state-out, --db-out and --cohorts-out. */
FC_API void fc_run_set_state_out(fc_run *run, const char *path);
FC_API void fc_run_set_client_state_out(fc_run *run, const char *path);
FC_API void fc_run_set_database_out(fc_run *run, const char *path);
FC_API void fc_run_set_cohorts_out(fc_run *run, const char *path);

/* Hears what `fedcast run` remarks on standard error: the round with which a run from a saved state
 * begins, and what the files hold after a failure. Called on the executing thread. */
FC_API void fc_run_set_remark_handler(fc_run *run, void (*handler)(void *context, const char *text),
                                      void *context);

/* As --partitions, --replication and --retention, where 0 is the default, and --topic-config. */
FC_API void fc_run_set_new_topics(fc_run *run, int32_t partitions, int32_t replication,
                                  int64_t retention_ms);
FC_API void fc_run_add_topic_setting(fc_run *run, const char *key, const char *value);

/* As --keep and --shard-size. */
FC_API void fc_run_set_keep(fc_run *run, bool keep);
FC_API void fc_run_set_shard_size(fc_run *run, int64_t clients);

/* After fc_run_set_seed with 0, which is the default: as `--seed 0`, which is not. */
FC_API void fc_run_set_seed_given(fc_run *run, bool is_given);

/* For executing, submitting and following. Interrupting is as Ctrl-C: an execution's run is
 * cancelled only if it has no id or no lasting queue, and so could never go on. */
FC_API void fc_run_set_progress_handler(fc_run *run, fc_progress_handler handler, void *context);

/* As `fedcast submit`: stores the run for standing workers. It fails as fc_run_execute does if a
 * run with this id has failed, been cancelled or been freed. Files are saved by following it. */
FC_API fc_status fc_run_submit(fc_run *run, fc_error *err);

/* The id that is set, or else the one that the last submission chose, even if it is in doubt; or
 * NULL. The functions below, retrying and extending act on this run. Borrowed. */
FC_API const char *fc_run_id(const fc_run *run);

/* As `fedcast results --wait`: gives every outcome from the first until the run ends, saves the
 * files that are named, and fails as fc_run_execute does. It computes nothing, and a handler that
 * returns false only ends the following. */
FC_API fc_status fc_run_follow(fc_run *run, fc_outcome_handler handler, void *context,
                               fc_error *err);

/* As `fedcast cancel`. A run that has ended is left as it is. */
FC_API fc_status fc_run_cancel(const fc_run *run, fc_error *err);

/* Calls `handler` with what `fedcast status --json` prints of the run or, with no id, of all. */
FC_API fc_status fc_run_report(const fc_run *run, void (*handler)(const char *json, void *context),
                               void *context, fc_error *err);

/* What a job with privacy has spent up to its final state, as text; or NULL. Borrowed as that is.
 */
FC_API const char *fc_run_final_ledger(fc_run *run);

/* Makes epsilon go on from there, for a first state that is given as a value. A state that is saved
 * in a file brings its own. */
FC_API void fc_run_set_ledger(fc_run *run, const char *ledger);

/* The interpreter for the python engine in this process, in place of FEDCAST_PYTHON. */
FC_API void fc_run_set_python(fc_run *run, const char *interpreter);

/* The results of several clients by column, as fc_value_stack gives them, and their ids as a str
 * tensor. Both are borrowed for the length of the call. */
typedef bool (*fc_batch_handler)(const fc_value *client_ids, const fc_value *results,
                                 void *context);

/* For callers to whom each call is costly. It stands in for the outcome handler, with the same
 * context and order, wherever a stretch of results can be stacked and no client was skipped. */
FC_API void fc_run_set_batch_handler(fc_run *run, fc_batch_handler handler);

/* As --out with a file, --out-format and --csv-text. The handler still gets every outcome. */
FC_API void fc_run_set_out(fc_run *run, const char *path);
FC_API void fc_run_set_out_format(fc_run *run, const char *name);
FC_API void fc_run_set_csv_text(fc_run *run, const char *word);

/* If a client failed the run that was last executed or followed, both tell where to debug it: the
 * run's id and, if its queue was temporary, the folder in which that is kept. Otherwise NULL. */
FC_API const char *fc_run_failed_id(const fc_run *run);
FC_API const char *fc_run_kept_queue(const fc_run *run);

#endif
