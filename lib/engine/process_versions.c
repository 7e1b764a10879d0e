/* The versions of what this process has linked. Apart from versions.c, so that Python's child does
 * not load an SQLite beside the interpreter's own. */
#include "engine/versions.h"

#include <gnu/libc-version.h>
#include <sqlite3.h>

/* Raised by any release that changes the bytes of a job whose engines have not changed. */
#define ARITHMETIC_VERSION "1"

void fc_versions_add_own(fc_versions *versions) {
    fc_versions_add(versions, "fedcast-arithmetic", ARITHMETIC_VERSION);
}

void fc_versions_add_sqlite(fc_versions *versions) {
    fc_versions_add(versions, "SQLite", sqlite3_libversion());
}

void fc_versions_add_maths(fc_versions *versions) {
    fc_versions_add(versions, "glibc", gnu_get_libc_version());
}

fc_versions fc_versions_of_process(void) {
    fc_versions versions = {0};
    fc_versions_add_own(&versions);
    fc_versions_add_sqlite(&versions);
    fc_versions_add_maths(&versions);
    return versions;
}
