/* usage: simulate [COUNT [FIRST]]
 *
 * Simulates COUNT seeds (1,000) from FIRST (0), and stops at the first that breaks a promise. With
 * a COUNT of 1 it prints all that happens. */
#include "simulation/simulation.h"

#include <inttypes.h>
#include <malloc.h>

enum { DEFAULT_SEEDS = 1000, REPEAT_PERIOD = 50 };

static bool read_number(const char *text, uint64_t *number) {
    char *end;
    *number = strtoull(text, &end, 10);
    return end != text && *end == '\0';
}

static bool run_calmly(const fc_catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) {
        fc_error err;
        if (fc_simulate_calmly(catalog, &catalog->workloads[i], &err)) continue;
        printf("FAILED without faults, workload %zu: %s\n", i, err.message);
        return false;
    }
    return true;
}

static bool run_seed(const fc_catalog *catalog, uint64_t seed, FILE *log, fc_tally *tally) {
    fc_error err;
    fc_tally again = {.trace = tally->trace};
    bool holds = fc_simulate(catalog, seed, log, tally, &err);
    if (holds && seed % REPEAT_PERIOD == 0) {
        holds = fc_simulate(catalog, seed, NULL, &again, &err) && again.trace == tally->trace;
        fc_error_set(&err, "it went differently the second time");
    }
    if (!holds)
        printf("FAILED seed %" PRIu64 ": %s\nTo see it again: simulate 1 %" PRIu64 "\n", seed,
               err.message, seed);
    return holds;
}

/* Gives false if some kind of fault never struck. */
static bool report(uint64_t seeds, const fc_tally *tally) {
    bool is_complete = true;
    printf("%" PRIu64 " seeds, %" PRIu64 " runs, %" PRIu64 " records, trace %016" PRIx64 "\n",
           seeds, tally->runs, tally->records, tally->trace);
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++) {
        printf("%10" PRIu64 " %s\n", tally->faults[fault], fc_fault_name(fault));
        is_complete &= tally->faults[fault] > 0;
    }
    for (fc_mishap mishap = 0; mishap < FC_MISHAP_COUNT; mishap++) {
        printf("%10" PRIu64 " %s\n", tally->mishaps[mishap], fc_mishap_name(mishap));
        is_complete &= tally->mishaps[mishap] > 0;
    }
    return is_complete;
}

int main(int count, char **words) {
    uint64_t seeds = DEFAULT_SEEDS, first = 0;
    if (count > 3 || (count > 1 && !read_number(words[1], &seeds)) ||
        (count > 2 && !read_number(words[2], &first))) {
        fputs("usage: simulate [COUNT [FIRST]]\n", stderr);
        return 2;
    }
    /* Otherwise every seed would fault in its fibers' stacks afresh. */
    mallopt(M_MMAP_THRESHOLD, 32 * FC_MIB);
    mallopt(M_TRIM_THRESHOLD, 256 * FC_MIB);

    fc_error err;
    fc_catalog catalog;
    fc_tally tally = {0};
    bool holds = fc_catalog_open(&catalog, &err) == FC_OK;
    if (!holds) fprintf(stderr, "%s\n", err.message);
    holds = holds && run_calmly(&catalog);
    for (uint64_t i = 0; holds && i < seeds; i++)
        holds = run_seed(&catalog, first + i, seeds == 1 ? stdout : NULL, &tally);
    fc_catalog_close(&catalog);
    if (!holds) return 1;
    if (report(seeds, &tally) || seeds < DEFAULT_SEEDS) return 0;
    puts("FAILED: some kind of fault never struck");
    return 1;
}
