/* The seam between the stages and users' computations. */
#ifndef FC_ENGINE_ENGINE_H
#define FC_ENGINE_ENGINE_H

#include "base/clock.h"
#include "base/log.h"
#include "base/secret.h"
#include "engine/timesheet.h"
#include "engine/versions.h"
#include "values/column.h"
#include "values/failures.h"
#include "values/shared_value.h"

/* The rows of engine/registry.h. */
typedef enum fc_engine_kind {
    FC_ENGINE_SQL,
    FC_ENGINE_NATIVE,
    FC_ENGINE_TENSORFLOW,
    FC_ENGINE_PYTHON,
    FC_ENGINE_COUNT
} fc_engine_kind;

typedef struct fc_sql_query {
    char *table; /* The result's table ("field", "outer_inner"), or NULL for a lone query. */
    char *text;
    char *file; /* Where the text came from, for messages; may be NULL. */
} fc_sql_query;

typedef struct fc_python_spec {
    char *file;           /* Its name in the bundle. */
    char *shard_function; /* May be NULL. */
    int threads;
    fc_buffer entry_files; /* The `file` of each part that has this bundle, with a closing NUL. */

    /* Where the user's job has the file, and what else is to travel from there. NULL and none in a
     * job that came from a topic. */
    char *folder;
    char **includes;
    size_t include_count;
} fc_python_spec;

/* What a job says of one computation. The job owns every member. */
typedef struct fc_computation_spec {
    fc_engine_kind engine;
    fc_type *type; /* A function of data types. */

    fc_sql_query *queries;
    size_t query_count;

    char *library;      /* A file name, without any folder. */
    char *library_path; /* Where the user's job has it. NULL in a job that came from a topic. */
    uint64_t library_digest;
    char *symbol;

    /* tensorflow: the content of the exporter's file. python: a bundle (python/bundle.h). */
    fc_buffer graph;
    bool borrows_graph; /* From another of the job's computations. */

    fc_python_spec python; /* `symbol` is the function. */

    /* Computations that have the same may share a child process. 0 shares only with equal ones. */
    uint64_t family;
} fc_computation_spec;

typedef struct fc_computation fc_computation;

/* What this process may run. Borrowed for as long as its computations are open. */
typedef struct fc_engine_policy {
    const char *const *plugin_dirs; /* Searched, by name and digest, without a library_path. */
    size_t plugin_dir_count;
    bool allow_tensorflow, allow_python;
    const char *python; /* The interpreter. NULL is $FEDCAST_PYTHON, or else python3. */
    /* For a debugger: native code runs in this process, and Python's child has the terminal. */
    bool in_process;

    /* Optional: takes what users' code prints, which otherwise goes straight to standard error. */
    fc_log log;
    fc_timesheet *timesheet; /* Optional. */

    /* Optional: any versions will do, and those that are used are added here. */
    fc_versions *used_versions;

    /* Optional: hands over a computation that is already open, or gives NULL. */
    fc_computation *(*take_spare)(void *context, const fc_computation_spec *spec);
    void *spare_context;

    /* Optional: takes each computation as it is opened, and gives the one to use in its place. */
    fc_computation *(*wrap)(void *context, const fc_computation_spec *spec, fc_computation *opened);
    void *wrap_context;
} fc_engine_policy;

typedef struct fc_argument {
    const fc_column *column; /* Of a type assignable to the declared one. */
    size_t first;
    bool shared;     /* Every call gets row `first`; otherwise call i gets row first + i. */
    uint64_t digest; /* Shared and not 0: names the content, so an engine may keep what it made. */
    fc_shared_value *value; /* Optional, with a digest: the one whose column this is. */
} fc_argument;

#define FC_MAX_ARGUMENTS 4

/* A batch of calls. With no argument the computation takes no parameter; one argument is the
 * parameter; two or more are the fields of the parameter, which is a struct. */
typedef struct fc_calls {
    fc_argument arguments[FC_MAX_ARGUMENTS];
    size_t argument_count;
    size_t count;

    const fc_column *ids; /* Call i is for the client in row first_id + i; may be NULL. */
    size_t first_id;

    int64_t round;
    const uint64_t *seeds;   /* One for each call; NULL gives 0. */
    const fc_secret *secret; /* For fc_calls_draw; may be NULL. */
    int64_t timeout_ms;      /* For each call; 0 is no limit. */
    bool is_servers;         /* Its timeout is --server-timeout, not --client-timeout. */
    /* What each call may take of memory and of temporary files before it fails; 0 is no limit. */
    size_t memory_bytes, disk_bytes;
    /* A call that keeps to those, but is too much for this machine, fails too. Otherwise it ends
     * the batch with FC_ERR_EXHAUSTED, since another machine may do. */
    bool blames_shortage;
    /* 0, unless the result is a server's value: then the most that it may take. Such calls come
     * once a round, so their memory is given back instead of kept for the next. */
    size_t server_value_limit;
    size_t byte_budget;   /* Stop after the call that takes `results` past this; 0 is no limit. */
    bool stop_at_failure; /* Stop after the first call that fails. */
    fc_pulse pulse;

    /* Optional, and only for people: the part's name, and the rest as in fc_engine_policy. */
    const char *part;
    fc_log log;
    fc_timesheet *timesheet;
} fc_calls;

/* Enters a call in the timesheet, if it is a client's and has been slow. It may be entered again.
 */
void fc_calls_note_time(const fc_calls *calls, size_t call, int64_t duration_us, bool is_first);

/* What starts the generators that users' code did not seed, in call number `call`: a stream of the
 * secret that the call's seed picks or, without a secret, that seed followed by zeros. */
void fc_calls_draw(const fc_calls *calls, size_t call, uint64_t *words, size_t count);

static inline bool fc_calls_are_over_budget(const fc_calls *calls, const fc_column *results) {
    return calls->byte_budget && fc_column_bytes(results) > calls->byte_budget;
}

static inline const char *fc_calls_timeout_flag(const fc_calls *calls) {
    return calls->is_servers ? "--server-timeout" : "--client-timeout";
}

/* Tells a hosted computation from the others of its family. */
uint64_t fc_computation_digest(const fc_computation_spec *spec);

/* Whether the computation's engine calls fc_calls_draw. NULL draws nothing. */
bool fc_computation_draws(const fc_computation_spec *spec);

/* FC_ERR_INPUT, saying what to do, if the spec's engine cannot take or give values of its type. */
fc_status fc_computation_check_type(const fc_computation_spec *spec, fc_error *err);

/* For one thread at a time. */
struct fc_computation {
    fc_status (*map)(fc_computation *self, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err);
    void (*close)(fc_computation *self);
    fc_versions versions; /* Those that decide its bytes. */
};

/* `spec` is borrowed until the computation is closed. A slow load beats `pulse`.
 * FC_ERR_INPUT: it can run nowhere. FC_ERR_UNEQUIPPED: it cannot run in this process. */
fc_status fc_computation_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                              fc_pulse pulse, fc_computation **out, fc_error *err);
void fc_computation_close(fc_computation *computation); /* Accepts NULL. */

/* Makes the first *done calls, which is all of them unless `calls` asks to stop, and at least one.
 * Each adds a row to `results`, whose type is the declared result's, or adds to `failures` under
 * its number in this batch. A call's outcome never depends on the calls before it. A status other
 * than FC_OK blames no call: FC_ERR_STOPPED, FC_ERR_EXHAUSTED, or FC_ERR_UNEQUIPPED for trouble
 * that is this machine's alone. */
fc_status fc_computation_map(fc_computation *computation, const fc_calls *calls, fc_column *results,
                             fc_failures *failures, size_t *done, fc_error *err);

/* Makes one call, whatever calls->count says. FC_ERR_COMPUTE: it failed. */
fc_status fc_computation_call(fc_computation *computation, const fc_calls *calls,
                              fc_column *results, fc_error *err);

#endif
