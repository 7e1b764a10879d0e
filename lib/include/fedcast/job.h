/* A job: a BroadcastForm, a MapReduceForm or a list of steps, whose types have been checked. */
#ifndef FEDCAST_JOB_H
#define FEDCAST_JOB_H

#include <fedcast/type.h>

/* Immutable, so any thread may use one. */
typedef struct fc_job fc_job;

/* `path` is a job.json or its folder. The caller owns *out. */
FC_API fc_status fc_job_load(const char *path, fc_job **out, fc_error *err);
FC_API void fc_job_free(fc_job *job); /* Accepts NULL. */

/* One computation of a job that is built without a file. `type` is its function type. */
typedef struct fc_job_computation fc_job_computation;

/* Arguments are copied; the caller owns *out. `library` is a path, absolute or from the working
 * directory. `tables` names the table of the result that each of `count` queries fills. */
FC_API fc_status fc_job_computation_new_sql(const fc_type *type, const char *query,
                                            fc_job_computation **out, fc_error *err);
FC_API fc_status fc_job_computation_new_sql_tables(const fc_type *type, const char *const *tables,
                                                   const char *const *queries, size_t count,
                                                   fc_job_computation **out, fc_error *err);
FC_API fc_status fc_job_computation_new_native(const fc_type *type, const char *library,
                                               const char *symbol, fc_job_computation **out,
                                               fc_error *err);
FC_API void fc_job_computation_free(fc_job_computation *computation); /* Accepts NULL. */

/* A BroadcastForm, checked as fc_job_load checks one. Arguments are copied, and
 * `compute_server_context` and the labels may be NULL. The caller owns *out. */
FC_API fc_status fc_job_new_broadcast(const fc_job_computation *compute_server_context,
                                      const fc_job_computation *client_processing,
                                      const char *server_data_label, const char *client_data_label,
                                      fc_job **out, fc_error *err);

typedef enum fc_form { FC_FORM_BROADCAST, FC_FORM_MAPREDUCE, FC_FORM_STEPS } fc_form;

/* All that these give is borrowed. A label may be NULL. */
FC_API fc_form fc_job_form(const fc_job *job);
FC_API const char *fc_job_server_data_label(const fc_job *job);
FC_API const char *fc_job_client_data_label(const fc_job *job);
FC_API const fc_type *fc_job_server_data_type(const fc_job *job);
FC_API const fc_type *fc_job_client_data_type(const fc_job *job);  /* The first step's. */
FC_API const fc_type *fc_job_client_state_type(const fc_job *job); /* NULL if it has none. */

/* For each client, or each round. In a job of steps it has a field for each step, and a round's
 * output lacks those of the steps that did not run. */
FC_API const fc_type *fc_job_output_type(const fc_job *job);

/* The steps of a `before` count too, ahead of their owner. The other forms are one step, whose name
 * is NULL; or "main", if they have a `before` or a `server_result`. */
FC_API size_t fc_job_step_count(const fc_job *job);
FC_API const char *fc_job_step_name(const fc_job *job, size_t step);
FC_API const fc_type *fc_job_step_data_type(const fc_job *job, size_t step);

/* The type of the computation with that key in a job file ("work", "train.work"), or NULL if there
 * is none. */
FC_API const fc_type *fc_job_computation_type(const fc_job *job, const char *name);

/* Calls `print_line` for each computation, with the line that TFF's summary() prints and no
 * newline. Computations that TFF's forms lack come last. */
FC_API void fc_job_summary(const fc_job *job, void (*print_line)(const char *line, void *context),
                           void *context);

#endif
