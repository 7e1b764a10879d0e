#include "client/kept_files.h"

#include "base/file.h"
#include "client/saved_states.h"
#include "client/topic_values.h"
#include "formats/ledger_file.h"
#include "formats/parts.h"
#include "queue/user_topic.h"

#include <unistd.h>

typedef struct output {
    const char *flag, *path;
    int64_t every;       /* If set, it stands for the files beside `path` of --save-every. */
    int64_t after;       /* The last round for which none of those is written. */
    const char *renewed; /* The flag of the input that it may replace, to go on in place. */
} output;

static bool is_numbered_state(output out, const char *file) {
    const char *dash = file ? strrchr(file, '-') : NULL;
    const int64_t round = dash ? strtoll(dash + 1, NULL, 10) : 0;
    if (round <= out.after || round % out.every != 0) return false;
    char *path = fc_saved_state_path(out.path, round);
    const bool is_same = fc_path_replaces(path, file);
    free(path);
    return is_same;
}

static bool replaces(output out, const char *file) {
    if (!out.every) return fc_path_replaces(out.path, file);
    char *real = file ? fc_path_of_output(file) : NULL;
    const bool is_same = is_numbered_state(out, file) || is_numbered_state(out, real);
    free(real);
    return is_same;
}

static fc_status check_file(output out, const char *file, const char *input_flag, fc_error *err) {
    if ((out.renewed && strcmp(out.renewed, input_flag) == 0) || !replaces(out, file)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s would replace %s, the file of %s", out.flag, file,
                   input_flag);
}

/* Even this run would meet the output's draft there. */
static fc_status check_folder(output out, const char *folder, const char *flag, fc_error *err) {
    char *inside = fc_path_within(out.path, folder);
    const bool is_listed = inside && inside[0] != '_' && inside[0] != '.' &&
                           !strstr(inside, "/_") && !strstr(inside, "/.");
    free(inside);
    if (!is_listed) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s %s lies in %s, the folder of %s, and would be read as clients: put it "
                   "elsewhere, or begin its name with _",
                   out.flag, out.path, folder, flag);
}

/* A folder's files may be links to elsewhere. If it cannot be listed, reading it will say so. */
static fc_status check_parts(output out, const char *path, const char *flag, fc_error *err) {
    if (!path) return FC_OK;
    fc_status status = check_file(out, path, flag, err);
    if (status == FC_OK) status = check_folder(out, path, flag, err);
    if (status != FC_OK || (!out.every && access(out.path, F_OK) != 0)) return status;
    fc_parts parts = {0};
    fc_error ignored;
    fc_parts_list(&(fc_client_source){.path = path}, &parts, &ignored);
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(&parts); i++)
        status = check_file(out, fc_parts_file(&parts, i).path, flag, err);
    fc_parts_free(&parts);
    return status;
}

static fc_status check_clients(output out, const fc_submission *inputs, fc_error *err) {
    const fc_client_source *shared = &inputs->clients;
    fc_status status = check_parts(out, shared->path, "--clients", err);
    for (size_t i = 0; status == FC_OK && i < shared->more_paths.count; i++)
        status = check_parts(out, shared->more_paths.items[i], "--clients", err);
    for (size_t i = 0; status == FC_OK && i < inputs->step_client_count; i++)
        status = check_parts(out, inputs->step_clients[i].path, "--clients-of", err);
    for (size_t i = 0; status == FC_OK && i < shared->schemas.count; i++)
        status = check_file(out, fc_topic_schema_file(shared->schemas.items[i]), "--clients-schema",
                            err);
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

static fc_status check_name(output out, fc_error *err) {
    char *real = fc_path_of_output(out.path);
    const bool is_taken = real && fc_path_has_extension(real, FC_LEDGER_EXTENSION);
    free(real);
    if (!is_taken) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "%s %s: names that end in " FC_LEDGER_EXTENSION " are kept for the record of "
                   "spent privacy; choose another",
                   out.flag, out.path);
}

static fc_status check_output(output out, const fc_submission *inputs, const fc_run_files *files,
                              fc_error *err) {
    if (!out.path || fc_user_topic_named(out.path)) return FC_OK;
    fc_status status = check_name(out, err);
    if (status == FC_OK) status = check_file(out, inputs->server_path, "--server", err);
    if (status == FC_OK) status = check_file(out, inputs->db_path, "--db", err);
    if (status == FC_OK) status = check_file(out, inputs->key_path, "--key-file", err);
    if (status == FC_OK) status = check_file(out, inputs->cohorts_path, "--cohorts", err);
    if (status == FC_OK)
        status = check_parts(out, inputs->client_state_path, "--client-state", err);
    if (status == FC_OK) status = check_clients(out, inputs, err);
    if (status == FC_OK) status = check_recording(out, files->recording, err);
    return status == FC_OK && files->job ? check_job(out, files->job, err) : status;
}

/* The state may follow the results there, as one more line. */
static fc_status check_apart(output earlier, output out, bool may_share, fc_error *err) {
    if (!out.path || !earlier.path || fc_user_topic_named(earlier.path)) return FC_OK;
    if (fc_path_is_standard_output(out.path) && fc_path_is_standard_output(earlier.path)) {
        if (may_share || out.every) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "%s and %s would both go to standard output",
                       earlier.flag, out.flag);
    }
    if (!replaces(out, earlier.path)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s and %s both name %s", earlier.flag, out.flag,
                   earlier.path);
}

static output numbered_states(const fc_submission *inputs, const char *state_path) {
    if (inputs->save_every <= 0) return (output){0};
    fc_submission numbered = *inputs;
    numbered.remarks = (fc_remarks){0};
    fc_error ignored; /* Submitting meets it again. */
    fc_saved_state_choose_first_round(&numbered, &ignored);
    return (output){.flag = "--save-every",
                    .path = state_path,
                    .every = inputs->save_every,
                    .after = FC_MAX(numbered.first_round, 1) - 1};
}

fc_status fc_check_files_are_kept(const fc_submission *inputs, const fc_run_files *files,
                                  fc_error *err) {
    const fc_saving_paths *saved = &files->saved;
    const output outputs[] = {
        {.flag = "--out", .path = files->out},
        {.flag = "--state-out", .path = saved->state, .renewed = "--server"},
        {.flag = "--db-out", .path = saved->db},
        {.flag = "--client-state-out", .path = saved->client_states, .renewed = "--client-state"},
        {.flag = "--cohorts-out", .path = saved->cohorts},
        numbered_states(inputs, saved->state),
    };
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_COUNT_OF(outputs); i++) {
        status = check_output(outputs[i], inputs, files, err);
        for (size_t j = 0; status == FC_OK && j < i; j++)
            status = check_apart(outputs[j], outputs[i], i == 1, err);
    }
    return status;
}
