/* A job, from a file and from a topic. */
#include "fuzz.h"

#include "base/file.h"
#include "job/job.h"

static void ignore_line(const char *line, void *context) {
    (void)line, (void)context;
}

static void check_job(const fc_job *job) {
    fc_error err;
    fc_job *again;
    fc_buffer first = {0}, second = {0};
    fc_job_summary(job, ignore_line, NULL);
    fc_job_encode(job, &first);
    const fc_status status = fc_job_decode(fc_buffer_bytes(&first), &again, &err);
    assert(status == FC_OK);
    fc_job_encode(again, &second);
    assert(fc_bytes_equal(fc_buffer_bytes(&first), fc_buffer_bytes(&second)));
    fc_job_free(again);
    fc_buffer_free(&first);
    fc_buffer_free(&second);
}

/* The job's folder holds only itself, which it may name as a query, a library or a graph. */
static fc_status load(fc_bytes text, fc_job **job, fc_error *err) {
    char *folder;
    if (fc_temp_folder(&folder, err) != FC_OK) abort();
    char *path = fc_format("%s/job.json", folder);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(text.data, 1, text.size, file) != text.size || fclose(file) != 0) abort();
    const fc_status status = fc_job_load(folder, job, err);
    fc_folder_remove(folder);
    free(path);
    free(folder);
    return status;
}

static bool may_name_other_folders(fc_bytes text) {
    return memchr(text.data, '/', text.size) || memmem(text.data, text.size, "u002", 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fc_bytes input = {data, size};
    fc_error err = {0};
    fc_job *job = NULL;
    const bool is_file = size > 0 && data[0] == '{' && !may_name_other_folders(input);
    if (fc_fuzz_accepted(is_file ? load(input, &job, &err) : fc_job_decode(input, &job, &err),
                         &err))
        check_job(job);
    fc_job_free(job);
    return 0;
}
