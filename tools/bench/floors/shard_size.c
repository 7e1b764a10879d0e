/* Prints the shard size that fedcast would choose for more clients than the model can submit. */
#include "floor.h"

#include "client/shape.h"

#include <inttypes.h>

void floor_shard_size(char **operands) {
    fc_error err;
    fc_job *job;
    floor_check(fc_job_load(operands[0], &job, &err), &err);
    printf("%" PRId64 "\n", fc_shard_size(job->steps, (int64_t)floor_number(operands[1]),
                                          (int64_t)floor_number(operands[2])));
    fc_job_free(job);
}
