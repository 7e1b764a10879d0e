/* What the pipeline sees of a job: the plan that its form lowers to. A round computes a context,
 * may select slices, maps the clients, and either gives their results or folds them and updates the
 * state. Only this layer knows the forms. */
#ifndef FC_JOB_JOB_H
#define FC_JOB_JOB_H

#include "engine/engine.h"

#include <fedcast/job.h>

/* The computations that a job may have. Both forms share the first two. */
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
    FC_PART_UPDATE,
    FC_PART_COUNT,
} fc_part;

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
} fc_select_spec;

/* With it comes FC_PART_UPDATE, and the output is one value for each round, not each client. */
typedef struct fc_fold_spec {
    fc_aggregate_kind aggregate;
    size_t key_fields;    /* Of a sum_by_key: how many leading fields are the key. */
    bool has_secure_sums; /* work and update have TFF's full shapes. */
    bool allows_non_finite_state;
} fc_fold_spec;

struct fc_job {
    fc_form form;                                /* Decides only how its file is spelled. */
    char *server_data_label, *client_data_label; /* Either may be NULL. */
    fc_computation_spec *parts[FC_PART_COUNT];   /* NULL where the job has none. */
    fc_select_spec *select;                      /* NULL without federated_select. */
    fc_fold_spec *fold;                          /* NULL if the clients' results are the output. */

    /* Where context and data stand among the arguments of the client's computations. */
    size_t context_index, data_index;

    /* Each is assignable to every parameter that receives it. */
    fc_type *server_type;  /* S: server data, and every later state. */
    fc_type *context_type; /* C */
    fc_type *data_type;    /* D */
    fc_type *result_type;  /* All that FC_PART_CLIENT returns. */
    fc_type *output_type;  /* What users get: R for each client, or X for each round. */
};

/* The part's key in this job's file: "prepare", "client_processing". */
const char *fc_job_part_name(const fc_job *job, fc_part part);

/* Whether any of its computations draws from the run's key. */
bool fc_job_draws(const fc_job *job);

/* A job as it travels on a topic (schemas/job.avsc): with its queries and graphs, but with only the
 * names and digests of its libraries. Decoding checks it all again and touches no file. */
void fc_job_encode(const fc_job *job, fc_buffer *out);
fc_status fc_job_decode(fc_bytes bytes, fc_job **out, fc_error *err);

#endif
