/* What the pipeline sees of a job: the plan that its form lowers to, which is a list of steps. A
 * step computes a context, may select slices, maps the clients, and either gives their results or
 * folds them and updates the state. Only this layer knows the forms. */
#ifndef FC_JOB_JOB_H
#define FC_JOB_JOB_H

#include "engine/engine.h"

#include <fedcast/job.h>

#define FC_MAX_STEPS 64
#define FC_MAX_STEP_NAME_BYTES 64

/* The computations that a job may have. All forms share the first two. */
typedef enum fc_part {
    FC_PART_CONTEXT, /* compute_server_context, or prepare */
    FC_PART_CLIENT,  /* client_processing, or work */
    FC_PART_CLIENT_KEYS,
    FC_PART_MAX_KEY,
    FC_PART_SELECT_FN,
    FC_PART_INITIALIZE,
    FC_PART_ZERO,
    FC_PART_ACCUMULATE,
    FC_PART_MERGE,
    FC_PART_REPORT,
    FC_PART_SECURE_SUM_BITWIDTH,
    FC_PART_SECURE_SUM_MAX_INPUT,
    FC_PART_SECURE_MODULAR_SUM_MODULUS,
    FC_PART_WRITE_BACK,
    FC_PART_UPDATE,
    FC_PART_STOP,
    FC_PART_FIRST_CLIENT_STATE, /* client_state's initialize */
    FC_PART_COUNT,
} fc_part;

/* A job has one of each of these, which all of its steps share. */
static inline bool fc_part_is_shared(fc_part part) {
    return part == FC_PART_INITIALIZE || part == FC_PART_STOP || part == FC_PART_FIRST_CLIENT_STATE;
}

/* The tables whose rows a run changes have numbers. The lookups' follow this one. */
#define FC_CLIENT_STATE_TABLE 0

typedef enum fc_aggregate_kind {
    FC_AGGREGATE_CUSTOM, /* zero, accumulate, merge and report */
    FC_AGGREGATE_SUM,
    FC_AGGREGATE_MEAN,
    FC_AGGREGATE_SUM_BY_KEY,
    FC_AGGREGATE_MIN,
    FC_AGGREGATE_MAX,
    FC_AGGREGATE_COUNT,
} fc_aggregate_kind;

/* As a job file spells them. The custom aggregate has no name. */
extern const char *const fc_aggregate_names[FC_AGGREGATE_COUNT];

/* Where the bound of the keys comes from. With one, they lie in [0, max_key]. */
typedef enum fc_key_bound {
    FC_KEYS_UNBOUNDED,
    FC_KEYS_UP_TO_NUMBER,
    FC_KEYS_UP_TO_COMPUTED, /* By FC_PART_MAX_KEY. */
    FC_KEYS_UP_TO_LARGEST,  /* Of the lookup's table. */
} fc_key_bound;

typedef struct fc_select_spec {
    fc_dtype key_dtype;                /* int32, or with a lookup int64 or str. */
    fc_type *slice_type;               /* V, as the lookup or select_fn gives it. */
    char *lookup_query, *lookup_table; /* Both NULL with select_fn. */
    fc_column *default_slice;          /* NULL, or one row: the slice of a key that has none. */
    char *default_json;                /* The same, as the job spells it. */
    fc_key_bound bound;
    int64_t max_key; /* -1 but with FC_KEYS_UP_TO_NUMBER. */
    size_t table;    /* The lookup's number if some step writes back to it; or else 0. */
} fc_select_spec;

typedef struct fc_privacy_spec fc_privacy_spec; /* job/privacy.h */

/* With it comes FC_PART_UPDATE, and the output is one value for each round, not each client. */
typedef struct fc_fold_spec {
    fc_aggregate_kind aggregate;
    size_t key_fields;    /* Of a sum_by_key: how many leading fields are the key. */
    bool has_secure_sums; /* work and update have TFF's full shapes. */
    bool allows_non_finite_state;
    fc_privacy_spec *privacy; /* Or NULL. */
} fc_fold_spec;

typedef struct fc_step {
    const fc_job *job;
    char *name;                                /* NULL but in a job of steps. */
    int64_t every;                             /* It runs in the rounds that this divides. */
    fc_computation_spec *parts[FC_PART_COUNT]; /* NULL where the step has none. */
    const char *part_names[FC_PART_COUNT];     /* For people: "work", "train.work". */
    fc_select_spec *select;                    /* NULL without federated_select. */
    fc_fold_spec *fold;                        /* NULL if the clients' results are the output. */
    bool uses_client_state; /* FC_PART_CLIENT then takes K last, and gives <U,K>. */

    /* Where context and data stand among the arguments of the client's computations. */
    size_t context_index, data_index;

    /* Each is assignable to every parameter that receives it. */
    fc_type *context_type; /* C */
    fc_type *data_type;    /* D */
    fc_type *result_type;  /* What FC_PART_CLIENT returns, without the client's state. */
    fc_type *output_type;  /* R for each client, or X for each round. */
} fc_step;

/* One of a job's computations. One that the steps share counts as the first step's. */
typedef struct fc_job_part {
    size_t step;
    fc_part part;
    fc_computation_spec *spec;
    char *name;
} fc_job_part;

struct fc_job {
    fc_form form;                                /* Decides only how its file is spelled. */
    char *server_data_label, *client_data_label; /* Either may be NULL. */
    fc_step *steps;                              /* At least one runs in every round. */
    size_t step_count;
    fc_job_part *computations;
    size_t computation_count;

    fc_type *server_type;       /* S: server data, and every later state. */
    fc_type *client_state_type; /* K, or NULL. */
    fc_type *output_type;       /* Its step's; or in a job of steps, a field for each. */
};

static inline bool fc_job_has_rounds(const fc_job *job) {
    return job->steps[0].fold != NULL;
}

/* A part that the steps share, or NULL. */
static inline const fc_computation_spec *fc_job_shared_part(const fc_job *job, fc_part part) {
    return job->steps[0].parts[part];
}

static inline bool fc_step_has_lookup(const fc_step *step) {
    return step->select && !step->parts[FC_PART_SELECT_FN];
}

/* Whether its clients ask the select stage for slices or for their state. */
static inline bool fc_step_asks_select(const fc_step *step) {
    return step->select || step->uses_client_state;
}

/* Whether it changes rows of a table. */
static inline bool fc_step_changes_rows(const fc_step *step) {
    return step->uses_client_state || step->parts[FC_PART_WRITE_BACK];
}

bool fc_job_any_step(const fc_job *job, bool (*holds)(const fc_step *step));

/* FC_ERR_INPUT, listing the steps, unless one has that name. */
fc_status fc_job_find_step(const fc_job *job, fc_bytes name, size_t *index, fc_error *err);

/* The lookup that has this number as a table, or NULL. */
const fc_select_spec *fc_job_trained_table(const fc_job *job, size_t table);

/* The type of a round's output in which some steps, a bit for each, have none. The caller owns it.
 */
fc_type *fc_job_round_type(const fc_job *job, uint64_t absent);

/* Whether that leaves the round with no output at all. */
static inline bool fc_job_lacks_every_step(const fc_job *job, uint64_t absent) {
    return (~absent & UINT64_MAX >> (FC_MAX_STEPS - job->step_count)) == 0;
}

/* Whether its privacy or any of its computations draws from the run's key. */
bool fc_job_draws(const fc_job *job);

/* A job as it travels on a topic (schemas/job.avsc): with its queries and graphs, but with only the
 * names and digests of its libraries. Decoding checks it all again and touches no file. */
void fc_job_encode(const fc_job *job, fc_buffer *out);
fc_status fc_job_decode(fc_bytes bytes, fc_job **out, fc_error *err);

#endif
