/* The process in which fedcast runs a job's native or TensorFlow computations. */
#include "serve.h"

#include "engine/registry.h"

#include <stdio.h>

static fc_status load(host *self, host_part *part, bool is_beside_job, fc_error *err) {
    if (is_beside_job) part->spec.library_path = fc_strdup(self->code);
    return fc_engine_of(&part->spec)
        ->load(&part->spec, self->code, &part->computation, &part->whole_shard, err);
}

int main(int argc, char **argv) {
    if (argc != 3 || strcmp(argv[1], FC_HOST_GREETING) != 0) {
        fputs(FC_HOST_PROGRAM " is started by fedcast " FC_VERSION ", and by nothing else\n",
              stderr);
        return 2;
    }
    host_run(&(host){.load = load, .code = argv[2]});
}
