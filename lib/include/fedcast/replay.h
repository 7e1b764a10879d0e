/* Running a recording again in a test, with no broker and no server database; or one client of a
 * run, from its queue. See docs/replay.md. */
#ifndef FEDCAST_REPLAY_H
#define FEDCAST_REPLAY_H

#include <fedcast/job.h>
#include <fedcast/run.h>
#include <fedcast/value.h>

/* What to replay, and how. For one thread at a time. */
typedef struct fc_replay fc_replay;

/* Texts are copied, and nothing is checked before fc_replay_execute. */
FC_API fc_replay *fc_replay_new(const char *recording_folder);
FC_API void fc_replay_free(fc_replay *replay); /* Accepts NULL. */

/* As `fedcast debug`: for one client of a run that is on a queue, by default one that failed. `run`
 * is borrowed. It has just failed for a client, or has an id and a queue. Its database is used. */
FC_API fc_replay *fc_replay_new_of_run(const fc_run *run);

/* Let the Python code and the graphs on that queue run. A job of your own needs neither. */
FC_API void fc_replay_set_allow_python(fc_replay *replay, bool allow);
FC_API void fc_replay_set_allow_tensorflow(fc_replay *replay, bool allow);

/* Runs this job's computations in place of the recorded ones. It is borrowed. */
FC_API void fc_replay_set_job(fc_replay *replay, const fc_job *job);

/* Either stands in for a recording's first server data or, with one client, for the state in its
 * round. The value is borrowed. */
FC_API void fc_replay_set_server_file(fc_replay *replay, const char *path);
FC_API void fc_replay_lend_server(fc_replay *replay, const fc_value *value);

/* Writes the results of a whole replay to this file, in the format that its name tells. */
FC_API void fc_replay_set_out(fc_replay *replay, const char *path);

/* A folder that holds the recorded job's native libraries. */
FC_API void fc_replay_add_plugin_dir(fc_replay *replay, const char *folder);

/* The interpreter for the python engine, in place of FEDCAST_PYTHON. */
FC_API void fc_replay_set_python(fc_replay *replay, const char *interpreter);

/* Floats a and b then agree if |a - b| <= tolerance * max(1, |a|, |b|). With 0, their bits must. */
FC_API void fc_replay_set_tolerance(fc_replay *replay, double tolerance);

/* Runs only "context", "fanout", "select", "map" or "collect"; NULL is all of them. */
FC_API void fc_replay_set_stage(fc_replay *replay, const char *stage);

/* Computes only this client, in the calling thread, so a crash of its code is the caller's. Round 0
 * is the first in which it failed, or else the first in which it took part. On a queue it is the
 * last, and the id may be NULL. */
FC_API void fc_replay_set_client(fc_replay *replay, const char *client_id, int64_t round);

/* Computes that client as a worker does instead: in a child process, within the run's limits. */
FC_API void fc_replay_set_isolate(fc_replay *replay, bool isolate);

/* In a job of steps, computes that client in this step. NULL chooses as round 0 does. */
FC_API void fc_replay_set_step(fc_replay *replay, const char *step);

/* Made only by fedcast, which may add members at the end. Borrowed for the length of the call. */
typedef struct fc_difference {
    int64_t round;
    const char *client_id;           /* NULL if it concerns no one client. */
    const char *field;               /* "result.scores[3]", "output.loss", "state.w[0,2]" */
    const char *recorded, *replayed; /* JSON for a value; otherwise words. */
    const char *text;                /* All the other members, as one printable line. */
    const char *step;                /* NULL if it concerns no one step of a job of steps. */
} fc_difference;

/* The search ends at this many. How the run ended is compared even then. A field that is new,
 * dropped or of another type is a difference of no client, comes once, and does not count here. */
#define FC_MAX_DIFFERENCES 20

typedef void (*fc_difference_handler)(const fc_difference *difference, void *context);
FC_API void fc_replay_on_difference(fc_replay *replay, fc_difference_handler handler,
                                    void *context);

/* With one client, gets its "context" and "data", with select its "keys" and "selected", and its
 * "result" or "error". In a job of steps "step" comes first. A client with a state also has its
 * "client_state" and "new_client_state". From a queue, "client_id" and "round" come before all.
 * `value` is borrowed for the length of the call. */
typedef void (*fc_client_value_handler)(const char *name, const fc_value *value, void *context);
FC_API void fc_replay_on_client_value(fc_replay *replay, fc_client_value_handler handler,
                                      void *context);

/* Hears what is no failure, such as that the database is not the run's. */
FC_API void fc_replay_set_remark_handler(fc_replay *replay,
                                         void (*handler)(void *context, const char *text),
                                         void *context);

/* FC_OK if the replay gives what was recorded, a recorded failure included.
 * FC_ERR_COMPUTE: it does not, and the message lists the first differences.
 * FC_ERR_INPUT: the recording is not whole, the job, stage or client does not fit it, or there is
 * nothing to compare.
 * From a queue: FC_OK if the client succeeds, FC_ERR_COMPUTE if it fails, and FC_ERR_GONE if its
 * round has been freed. */
FC_API fc_status fc_replay_execute(const fc_replay *replay, fc_error *err);

#endif
