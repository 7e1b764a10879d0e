/* The versions of the software that decides a computation's bytes. */
#ifndef FC_ENGINE_VERSIONS_H
#define FC_ENGINE_VERSIONS_H

#include "base/buffer.h"

/* The TensorFlow that `ops/setup tensorflow` installs. */
#define FC_USUAL_TENSORFLOW "2.19.1"

/* A list such as "SQLite 3.40.1, glibc 2.36", with each name once. Starts as {0}. */
typedef struct fc_versions {
    char text[512];
} fc_versions;

/* Does nothing if the list has that name already. Neither text may hold a space or a comma. */
void fc_versions_add(fc_versions *versions, const char *name, const char *version);
void fc_versions_add_all(fc_versions *versions, const fc_versions *more);

void fc_versions_add_own(fc_versions *versions); /* Of its sums, cohorts, seeds and draws. */
void fc_versions_add_sqlite(fc_versions *versions);
void fc_versions_add_maths(fc_versions *versions); /* The C library, for exp, log and the like. */

/* Those three, which a process knows without opening a computation. */
fc_versions fc_versions_of_process(void);

/* Gives false if the lists agree on every name that both have. Otherwise *difference reads
 * "SQLite 3.40.1, not 3.54.1", with the run's version first. */
bool fc_versions_differ(fc_bytes of_run, const fc_versions *here, fc_error *difference);

#endif
