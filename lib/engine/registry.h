/* The table of engines. Each defines its row in its own folder, and other code asks the row instead
 * of comparing kinds. */
#ifndef FC_ENGINE_REGISTRY_H
#define FC_ENGINE_REGISTRY_H

#include "engine/child/launch.h"

/* What a key of a job file holds. That decides how it is read, which members of fc_computation_spec
 * it fills, and how it travels on a topic. An engine has at most one key of each kind. */
typedef enum fc_key_kind {
    FC_KEY_QUERIES, /* `queries`: texts, or under "file" their files. The texts travel. */
    FC_KEY_LIBRARY, /* `library`...: a file that workers must have. Its name and "digest" travel. */
    FC_KEY_SYMBOL,  /* `symbol`: a text. */
    FC_KEY_GRAPH,   /* `graph`: a file whose content travels. */
    FC_KEY_CODE,    /* `python`, `graph`: a file that travels with those that it needs. */
    FC_KEY_KIND_COUNT
} fc_key_kind;

/* Where a computation is first opened, and so where a faulty one is refused. */
typedef enum fc_first_opening {
    FC_OPENS_WITH_JOB,
    FC_OPENS_AT_SUBMIT,
    FC_OPENS_ON_WORKERS, /* Loading is slow, and a submitter need not have the engine. */
} fc_first_opening;

typedef struct fc_engine {
    const char *name;
    const char *keys[FC_KEY_KIND_COUNT]; /* Their names; NULL for the kinds that it lacks. */
    fc_first_opening first_opening;
    bool draws;            /* It calls fc_calls_draw. */
    bool names_clients;    /* It reads fc_calls' `ids`. */
    bool refuses_missing;  /* Its types may not have `?`. */
    bool varies_by_export; /* Two exports of one program may draw differently. */
    bool starts_slowly;    /* A child may take seconds to load. */
    bool runs_in_process;  /* Though hosted, if the policy asks for that. */

    /* As fc_computation_open, without spares or wrapping. */
    fc_status (*open)(const fc_computation_spec *spec, const fc_engine_policy *policy,
                      fc_pulse pulse, fc_computation **out, fc_error *err);

    /* The rest is for engines that run in a child, whose `open` is fc_hosted_open. */

    /* The file of code that a worker needs, as fc_hosted_find_code. */
    fc_status (*find_code)(const fc_computation_spec *spec, const fc_engine_policy *policy,
                           char **path, fc_error *err);

    /* Optional: fills in how to start a child with that file, in place of the host program. Such an
     * engine has no `load`. */
    fc_status (*prepare_launch)(const fc_computation_spec *spec, const fc_engine_policy *policy,
                                const char *path, fc_launch *launch, fc_error *err);

    /* Opens `spec` in this process from that file. *whole_shard tells whether the computation gains
     * from getting a batch in one piece. */
    fc_status (*load)(const fc_computation_spec *spec, const char *path, fc_computation **out,
                      bool *whole_shard, fc_error *err);
} fc_engine;

extern const fc_engine fc_sql_engine, fc_native_engine, fc_tensorflow_engine, fc_python_engine;
extern const fc_engine *const fc_engines[FC_ENGINE_COUNT];

static inline const fc_engine *fc_engine_of(const fc_computation_spec *spec) {
    return fc_engines[spec->engine];
}

#endif
