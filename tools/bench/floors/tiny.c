/* One addition for each client. It is all reading and writing, so it takes one thread. */
#include "floor.h"

#include "maths.h"

typedef struct tiny {
    float context;
    floor_results results;
} tiny;

static void take(void *context, fc_bytes id, fc_wire *in) {
    tiny *job = context;
    float data;
    const fc_bytes bytes = fc_wire_get_fixed(in, sizeof data);
    if (!bytes.data) return;
    memcpy(&data, bytes.data, sizeof data);
    floor_results_add(&job->results, id, &(float){tiny_result(job->context, data)});
}

void floor_tiny(char **operands) {
    tiny job = {.context = strtof(operands[0], NULL)};
    floor_results_open(&job.results, operands[2], 1);
    floor_read_clients(operands[1], take, &job);
    floor_results_close(&job.results);
}
