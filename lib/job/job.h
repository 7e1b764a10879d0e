/* What the pipeline sees of a job: the plan that its form lowers to, which is a list of steps. A
 * step computes a context, may select slices, maps the clients, and either gives their results or
 * folds them and updates the state. The steps of a `before` stand in the list ahead of their owner,
 * and update a value for the next step instead. Only this layer knows the forms. */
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
    FC_PART_SERVER_RESULT,
    FC_PART_COUNT,
} fc_part;

/* These give a state or a context, which may be larger than other values. */
static inline bool fc_part_gives_server_value(fc_part part) {
    return part == FC_PART_INITIALIZE || part == FC_PART_CONTEXT || part == FC_PART_UPDATE;
}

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
    bool is_unchecked;    /* Of a sum: infinity and NaN pass, and integers wrap around. */
    bool has_secure_sums; /* work and update have TFF's full shapes. */
    bool allows_non_finite_state;
    fc_privacy_spec *privacy; /* Or NULL. */
} fc_fold_spec;

typedef struct fc_step {
    const fc_job *job;
    char *name;                                /* NULL in a job that is one of TFF's two forms. */
    int64_t every;                             /* It runs in the rounds that this divides. */
    fc_computation_spec *parts[FC_PART_COUNT]; /* NULL where the step has none. */
    const char *part_names[FC_PART_COUNT];     /* For people: "work", "train.work". */
    fc_select_spec *select;                    /* NULL without federated_select. */
    fc_fold_spec *fold;                        /* NULL if the clients' results are the output. */
    bool uses_client_state;                    /* Set for its owner and all of their `before`. */
    const struct fc_step *owner;               /* Whose `before` has it; or else itself. */
    bool keeps;          /* It is in a `before`, and its clients keep a value for the next step. */
    size_t output_index; /* Its owner's place among the steps that are in no `before`. */

    /* Where context and data stand among the arguments of the client's computations. */
    size_t context_index, data_index;

    /* Each is assignable to every parameter that receives it. */
    fc_type *state_type;   /* S, or what the step before it hands on. */
    fc_type *own_type;     /* FC_PART_CLIENT's last argument: a kept value, K, or NULL. */
    fc_type *context_type; /* C */
    fc_type *data_type;    /* D */
    fc_type *result_type;  /* What FC_PART_CLIENT returns, without what stays with the client. */
    fc_type *output_type;  /* R for each client, or X for each round; NULL in a `before`. */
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
    size_t output_count; /* Of the steps that are in no `before`. */
    fc_job_part *computations;
    size_t computation_count;

    fc_type *server_type;       /* S: server data, and every later state. */
    fc_type *client_state_type; /* K, or NULL. */
    fc_type *output_type;       /* Its step's; or in a job of steps, a field for each owner. */
};

static inline const fc_step *fc_job_last_step(const fc_job *job) {
    return &job->steps[job->step_count - 1];
}

static inline bool fc_job_has_rounds(const fc_job *job) {
    return fc_job_last_step(job)->fold != NULL;
}

/* Only a job of one step may lack it. */
static inline bool fc_job_has_client_work(const fc_job *job) {
    return job->steps[0].parts[FC_PART_CLIENT] != NULL;
}

/* What a BroadcastForm gives at the server, after the clients' results; or NULL. */
static inline const fc_type *fc_job_server_result(const fc_job *job) {
    const fc_computation_spec *spec = fc_job_last_step(job)->parts[FC_PART_SERVER_RESULT];
    return spec ? fc_type_result(spec->type) : NULL;
}

static inline bool fc_step_is_before(const fc_step *step) {
    return step->owner != step;
}

/* Whether it takes what the step before it hands on, in place of the state. */
static inline bool fc_step_follows(const fc_step *step) {
    return step > step->job->steps && fc_step_is_before(step - 1);
}

/* Whether FC_PART_CLIENT takes last what its client kept in the step before. */
static inline bool fc_step_takes_kept(const fc_step *step) {
    return fc_step_follows(step) && step[-1].keeps;
}

/* Whether FC_PART_CLIENT takes its client's state last, and whether it gives <U,K>. */
static inline bool fc_step_takes_client_state(const fc_step *step) {
    return step->uses_client_state && !fc_step_takes_kept(step);
}

static inline bool fc_step_gives_client_state(const fc_step *step) {
    return step->uses_client_state && !fc_step_is_before(step);
}

/* Whether FC_PART_CLIENT gives a pair, whose second element stays with the client. */
static inline bool fc_step_gives_own(const fc_step *step) {
    return step->keeps || fc_step_gives_client_state(step);
}

/* Whether FC_PART_CLIENT_KEYS too takes FC_PART_CLIENT's last argument. */
static inline bool fc_step_keys_take_own(const fc_step *step) {
    const fc_computation_spec *keys = step->parts[FC_PART_CLIENT_KEYS];
    const fc_type *parameter = keys ? fc_type_parameter(keys->type) : NULL;
    return parameter && (fc_step_takes_kept(step) || step->uses_client_state) &&
           fc_type_child_count(parameter) == 3;
}

/* A part that the steps share, or NULL. */
static inline const fc_computation_spec *fc_job_shared_part(const fc_job *job, fc_part part) {
    return job->steps[0].parts[part];
}

static inline bool fc_step_has_lookup(const fc_step *step) {
    return step->select && !step->parts[FC_PART_SELECT_FN];
}

/* Whether the select stage is asked about its clients: for their own values, and which of them a
 * step before it has skipped. */
static inline bool fc_step_asks_about_clients(const fc_step *step) {
    return step->uses_client_state || fc_step_follows(step);
}

static inline bool fc_step_asks_select(const fc_step *step) {
    return step->select || fc_step_asks_about_clients(step);
}

/* The type of the values in the answer to that. It has none if the step has no own_type. */
static inline const fc_type *fc_step_answer_type(const fc_step *step) {
    return step->own_type ? step->own_type : step->data_type;
}

/* Whether it changes rows of a table. */
static inline bool fc_step_changes_rows(const fc_step *step) {
    return step->uses_client_state || step->keeps || step->parts[FC_PART_WRITE_BACK];
}

bool fc_job_any_step(const fc_job *job, bool (*holds)(const fc_step *step));

/* FC_ERR_INPUT, listing the steps, unless one has that name. */
fc_status fc_job_find_step(const fc_job *job, fc_bytes name, size_t *index, fc_error *err);

/* The lookup that has this number as a table, or NULL. */
const fc_select_spec *fc_job_trained_table(const fc_job *job, size_t table);

/* The type of a round's output in which some steps, a bit for each output_index, have none. The
 * caller owns it. */
fc_type *fc_job_round_type(const fc_job *job, uint64_t absent);

/* The same for any Results in the output, the last of which may be the server's result. */
fc_type *fc_job_results_type(const fc_job *job, uint64_t absent, bool is_last);

/* Whether that leaves the round with no output at all. */
static inline bool fc_job_lacks_every_step(const fc_job *job, uint64_t absent) {
    return (~absent & UINT64_MAX >> (FC_MAX_STEPS - job->output_count)) == 0;
}

/* Whether its privacy or any of its computations draws from the run's key. */
bool fc_job_draws(const fc_job *job);

/* A job as it travels on a topic (schemas/job.avsc): with its queries and graphs, but with only the
 * names and digests of its libraries. Decoding checks it all again and touches no file. */
void fc_job_encode(const fc_job *job, fc_buffer *out);
fc_status fc_job_decode(fc_bytes bytes, fc_job **out, fc_error *err);

/* Appends the JSON in that encoding, for people to read. */
void fc_job_write_definition(const fc_job *job, fc_buffer *out);

#endif
