/* A job as JSON, whether from a file, the C API or a topic. Private to this layer. */
#ifndef FC_JOB_DEFINITION_H
#define FC_JOB_DEFINITION_H

#include "engine/registry.h"
#include "job/job.h"

#include <jansson.h>

#define FC_JOB_FORMAT 1
#define FC_MAX_JOB_TEXT (64 * FC_MIB) /* For a job's JSON, and for each SQL file. */
#define FC_MAX_GRAPH_BYTES FC_GIB
#define FC_MAX_NESTED_TABLE_NAME 1024

extern const char *const fc_form_names[3];

/* The part's key in a job file of that form: "prepare", "client_processing". */
const char *fc_part_key(fc_form form, fc_part part);

/* The form whose keys a step has. One in a `before` aggregates, whatever its owner does. */
static inline fc_form fc_step_form(const fc_step *step) {
    return fc_step_is_before(step) ? FC_FORM_STEPS : step->job->form;
}

static inline bool fc_part_is_in_select(fc_part part) {
    return part == FC_PART_CLIENT_KEYS || part == FC_PART_MAX_KEY || part == FC_PART_SELECT_FN;
}

/* Where the things that a definition names are found. */
typedef struct fc_job_origin {
    const char *folder; /* NULL for a job from a topic, which may name no file. */
    const fc_bytes *graphs;
    size_t graph_count;
} fc_job_origin;

/* A path that a local job names. The caller frees it. */
char *fc_job_resolve(const fc_job_origin *origin, const char *path);

/* Reads a definition and checks its types. The caller owns *out. */
fc_status fc_job_from_json(json_t *root, const fc_job_origin *origin, fc_job **out, fc_error *err);

/* As fc_job_from_json for a user's own job, whose SQL is also compiled. */
fc_status fc_job_from_local_json(json_t *root, const char *folder, fc_job **out, fc_error *err);

/* step_definition.c. `object` is the whole definition, unless the job is one of steps. */
size_t fc_step_list_keys(fc_form form, const char **keys); /* At most FC_MAX_STEP_KEYS. */
fc_status fc_step_from_json(json_t *object, const fc_job_origin *origin, fc_job *job, fc_step *step,
                            fc_error *err);
#define FC_MAX_STEP_KEYS (FC_PART_COUNT + 3)

/* Gives the step the part, if `parent` has its key. */
fc_status fc_step_read_part(json_t *parent, const fc_job_origin *origin, fc_job *job, fc_step *step,
                            fc_part part, fc_error *err);

/* The graph whose index is the member `key`, borrowed from `origin`. */
fc_status fc_job_find_graph(json_t *object, const char *key, const fc_job_origin *origin,
                            fc_bytes *graph, fc_error *err);

/* Fills *spec, which starts as {0}. The caller releases its members, even on failure. */
fc_status fc_spec_from_json(json_t *object, const fc_job_origin *origin, fc_computation_spec *spec,
                            fc_error *err);

#endif
