#include "kept_files.h"

#include "base/file.h"
#include "client/topic_values.h"
#include "formats/parts.h"
#include "queue/user_topic.h"

#include <unistd.h>

typedef struct output {
    const char *flag, *path;
} output;

static fc_status check_file(output out, const char *file, const char *input_flag, fc_error *err) {
    if (!fc_path_replaces(out.path, file)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s would replace %s, the file of %s", out.flag, file,
                   input_flag);
}

/* Even this run would meet the output's draft there. */
static fc_status check_folder(output out, const char *folder, fc_error *err) {
    char *inside = fc_path_within(out.path, folder);
    const bool is_listed = inside && inside[0] != '_' && inside[0] != '.' &&
                           !strstr(inside, "/_") && !strstr(inside, "/.");
    free(inside);
    if (!is_listed) return FC_OK;
    return fc_fail(
        err, FC_ERR_INPUT,
        "%s %s lies in %s, the folder of --clients, and would be read as clients: put it "
        "elsewhere, or begin its name with _",
        out.flag, out.path, folder);
}

/* A folder's files may be links to elsewhere. If it cannot be listed, reading it will say so. */
static fc_status check_clients(output out, const char *path, fc_error *err) {
    fc_status status = check_file(out, path, "--clients", err);
    if (status == FC_OK) status = check_folder(out, path, err);
    if (status != FC_OK || access(out.path, F_OK) != 0) return status;
    fc_parts parts = {0};
    fc_error ignored;
    fc_parts_list(&(fc_client_source){.path = path}, &parts, &ignored);
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(&parts); i++)
        status = check_file(out, fc_parts_file(&parts, i).path, "--clients", err);
    fc_parts_free(&parts);
    return status;
}

/* A recording replaces its folder whole. */
static fc_status check_recording(output out, const char *folder, fc_error *err) {
    char *inside = folder ? fc_path_within(out.path, folder) : NULL;
    const bool is_in_the_way = inside || fc_path_replaces(out.path, folder);
    free(inside);
    if (!is_in_the_way) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s %s is in the way of %s, the folder of --record", out.flag,
                   out.path, folder);
}

/* The job's other files have names that no output may have. */
static fc_status check_job(output out, const char *job, fc_error *err) {
    char *inside = fc_format("%s/job.json", job);
    const char *file = access(inside, F_OK) == 0 ? inside : job;
    fc_status status = FC_OK;
    if (fc_path_replaces(out.path, file))
        status = fc_fail(err, FC_ERR_INPUT, "an output would replace %s, the job's file", file);
    free(inside);
    return status;
}

static fc_status check_output(output out, const fc_input_settings *inputs, const char *job,
                              const char *recording, fc_error *err) {
    if (!out.path || fc_user_topic_named(out.path)) return FC_OK;
    fc_status status = check_file(out, inputs->db, "--db", err);
    if (status == FC_OK) status = check_file(out, inputs->key_file, "--key-file", err);
    for (size_t i = 0; status == FC_OK && i < inputs->clients.count; i++)
        status = check_clients(out, inputs->clients.items[i], err);
    for (size_t i = 0; status == FC_OK && i < inputs->reading.schemas.count; i++)
        status = check_file(out, fc_topic_schema_file(inputs->reading.schemas.items[i]),
                            "--clients-schema", err);
    if (status == FC_OK) status = check_recording(out, recording, err);
    return status == FC_OK ? check_job(out, job, err) : status;
}

/* --state-out may replace --server, which is how training goes on from a saved state. */
fc_status fc_check_files_are_kept(const fc_input_settings *inputs,
                                  const fc_output_settings *outputs, const char *job,
                                  const char *recording, fc_error *err) {
    const output out = {"--out", outputs->out}, state_out = {"--state-out", outputs->state_out};
    fc_status status = check_file(out, inputs->server, "--server", err);
    if (status == FC_OK) status = check_output(out, inputs, job, recording, err);
    return status == FC_OK ? check_output(state_out, inputs, job, recording, err) : status;
}
