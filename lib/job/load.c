/* A user's own job: finding its file, and refusing bad SQL before anything is queued. */
#include "base/file.h"
#include "base/text.h"
#include "job/definition.h"
#include "job/members.h"
#include "job/program.h"

#include <libgen.h>
#include <sys/stat.h>

static fc_status compile_sql(const fc_job *job, fc_error *err) {
    const fc_engine_policy policy = {0};
    fc_program program = {.job = job, .policy = &policy};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < job->computation_count; i++) {
        const fc_job_part *each = &job->computations[i];
        fc_computation *computation;
        if (fc_engine_of(each->spec)->first_opening == FC_OPENS_WITH_JOB)
            status = fc_program_open(&program, each->step, each->part, &computation, err);
    }
    fc_program_close(&program);
    return status;
}

fc_status fc_job_from_local_json(json_t *root, const char *folder, fc_job **out, fc_error *err) {
    fc_status status = fc_job_from_json(root, &(fc_job_origin){.folder = folder}, out, err);
    if (status == FC_OK) status = compile_sql(*out, err);
    if (status == FC_OK) return FC_OK;
    fc_job_free(*out);
    *out = NULL;
    return status;
}

static fc_status load_text(const char *file, fc_buffer *text, fc_job **out, fc_error *err) {
    const char *start = fc_buffer_text(text);
    const char *json = start + fc_text_bom_size(start);
    char *scratch = fc_strdup(file);
    json_t *root = NULL;
    fc_status status = fc_members_parse(
        (fc_bytes){(const uint8_t *)json, text->size - (size_t)(json - start)}, &root, err);
    if (status == FC_OK) status = fc_job_from_local_json(root, dirname(scratch), out, err);
    json_decref(root);
    free(scratch);
    return fc_wrap(err, status, "%s", file);
}

fc_status fc_job_load(const char *path, fc_job **out, fc_error *err) {
    *out = NULL;
    struct stat info;
    const bool is_folder = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    char *file = is_folder
                     ? fc_format("%s%sjob.json", path, path[strlen(path) - 1] == '/' ? "" : "/")
                     : fc_strdup(path);
    fc_buffer text = {0};
    fc_status status = fc_file_read(file, FC_MAX_JOB_TEXT, &text, err);
    if (status == FC_OK) status = load_text(file, &text, out, err);
    fc_buffer_free(&text);
    free(file);
    return status;
}
