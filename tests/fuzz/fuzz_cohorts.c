/* A file for --cohorts, of the clients "a", "b", "é" and "7". */
#include "fuzz.h"

#include "client/cohort_file.h"
#include "simulation/faulty_queue.h"
#include "store/cohort.h"

static const char *const ids[] = {"a", "b", "é", "7"};

static void check_reads_back(fc_queue *queue, const fc_cohort_file *file) {
    fc_message run = fc_message_of(FC_MESSAGE_RUN, "run", 0, FC_NO_SHARD);
    run.record = (fc_run_record){
        .population = FC_COUNT_OF(ids), .cohorts = file->index, .cohort_lines = file->lines};
    fc_cohorts cohorts = {queue, .run = &run};
    fc_buffer members = {0};
    int64_t largest = 0;
    for (int64_t round = 1; round <= file->lines; round++) {
        fc_error err;
        const fc_status status = fc_cohorts_read(&cohorts, round, &members, &err);
        assert(status == FC_OK);
        largest = FC_MAX(largest, (int64_t)FC_ITEM_COUNT(int64_t, &members));
    }
    assert(largest == file->largest);
    fc_buffer_free(&members);
    fc_cohorts_close(&cohorts);
}

/* A run that is submitted again is known by the digest alone. */
static void check_digest(const char *path, const fc_cohort_file *stored) {
    fc_error err;
    fc_cohort_file again = {0};
    const fc_client_store store = {.earlier = &(fc_run_record){0}};
    const fc_status status = fc_cohort_file_store(&again, path, &store, (fc_pulse){0}, &err);
    assert(status == FC_OK && again.digest == stored->digest);
    fc_cohort_file_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_error err = {0};
    fc_cohort_file file = {0};
    for (size_t i = 0; i < FC_COUNT_OF(ids); i++) {
        if (fc_cohort_file_note_client(&file, fc_bytes_of(ids[i]), &err) != FC_OK) abort();
    }
    fc_world *world = fc_world_new(&(fc_world_options){0});
    fc_queue *queue = fc_faulty_queue_open_reliable(world);
    const fc_client_store store = {queue,
                                   .shelf = {queue, FC_TOPIC_CLIENTS, "run", &(fc_random){1}}};
    const fc_fuzz_file input = fc_fuzz_file_open((fc_bytes){data, size});
    if (fc_fuzz_accepted(fc_cohort_file_store(&file, input.path, &store, (fc_pulse){0}, &err),
                         &err)) {
        check_reads_back(queue, &file);
        check_digest(input.path, &file);
    }
    fc_fuzz_file_close(&input);
    fc_cohort_file_free(&file);
    fc_queue_close(queue);
    fc_world_free(world);
    return 0;
}
