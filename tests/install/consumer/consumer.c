/* usage: consumer JOB SERVER_FILE CLIENTS_FILE
 * Runs the job of docs/native.md, and prints its results as `fedcast run` does. */
#include <fedcast/run.h>

#include <stdio.h>

static const void *field(const fc_outcome *outcome, const char *name) {
    return fc_tensor_data(fc_value_tensor(fc_value_field(outcome->value, name)));
}

static bool print(const fc_outcome *outcome, void *stream) {
    return fprintf(stream, "{\"client_id\":\"%s\",\"result\":{\"mean\":%g,\"over\":%d}}\n",
                   outcome->client_id, *(const float *)field(outcome, "mean"),
                   *(const int32_t *)field(outcome, "over")) > 0;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    fc_error err;
    fc_job *job;
    fc_status status = fc_job_load(argv[1], &job, &err);
    if (status == FC_OK) {
        fc_run *run = fc_run_new(job);
        fc_run_set_server_file(run, argv[2]);
        fc_run_set_clients_file(run, argv[3], NULL);
        status = fc_run_execute(run, print, stdout, &err);
        fc_run_free(run);
        fc_job_free(job);
    }
    if (status != FC_OK) fprintf(stderr, "%s\n", err.message);
    return status != FC_OK;
}
