#include "experiment.h"

#include <inttypes.h>

enum { MOST_CLIENTS = 63, KEYS = 10 };

typedef struct world {
    int64_t v, seen[MOST_CLIENTS], rows[KEYS];
    fc_buffer text;
} world;

static uint64_t bits_of(clients some) {
    return ((UINT64_C(1) << some.count) - 1) << some.first;
}

static void count(world *w, uint64_t cohort) {
    int64_t total = 0;
    for (int n = 0; n < MOST_CLIENTS; n++)
        if (cohort >> n & 1) total += n * ++w->seen[n] + w->v % 7;
    w->v = (w->v + total) % 1000003;
    fc_buffer_printf(&w->text, "\"count\":{\"who\":%" PRIu64 ",\"total\":%" PRId64 "}", cohort,
                     total);
}

static void train(world *w, uint64_t cohort) {
    int64_t deltas[KEYS] = {0}, total = 0;
    for (int n = 0; n < MOST_CLIENTS; n++)
        if (cohort >> n & 1) deltas[n % KEYS] += w->rows[n % KEYS] + n;
    for (int key = 0; key < KEYS; key++) {
        w->rows[key] = (w->rows[key] + deltas[key]) % 1009;
        total += deltas[key];
    }
    fc_buffer_printf(&w->text, ",\"table\":%" PRId64, total);
}

static void evaluate(world *w, uint64_t cohort) {
    double sum = 0;
    for (int n = 0; n < MOST_CLIENTS; n++)
        if (cohort >> n & 1) sum += (double)(n + w->v);
    if (cohort)
        fc_buffer_printf(&w->text, ",\"evaluate\":%" PRId64,
                         (int64_t)(sum / __builtin_popcountll(cohort) * 1000));
}

const char *experiment_results(experiment plan) {
    world w = {.v = 1};
    for (int64_t key = 0; key < KEYS; key++)
        w.rows[key] = key * key;
    for (int round = plan.rounds_before + 1; round <= plan.rounds_before + plan.rounds; round++) {
        const uint64_t cohort = plan.cohorts ? plan.cohorts[round - 1] : bits_of(plan.all);
        const uint64_t skipped = (uint64_t)(round == plan.skipped_round) << plan.skipped_client;
        fc_buffer_printf(&w.text, "{\"round\":%d,\"output\":{", round);
        count(&w, cohort & ~skipped);
        train(&w, cohort);
        if (round % 2 == 0) evaluate(&w, plan.evaluated.count ? bits_of(plan.evaluated) : cohort);
        fc_buffer_append_text(&w.text, "}}\n");
    }
    return keep((char *)fc_buffer_text(&w.text));
}

void read_cohorts(const char *printed, uint64_t *cohorts) {
    for (const char *line = printed; *line; line = strchr(line, '\n') + 1) {
        const long round = strtol(line + strlen("{\"round\":"), NULL, 10);
        assert_in_range(round, 1, MOST_LISTED_ROUNDS);
        cohorts[round - 1] = strtoull(strstr(line, "\"who\":") + strlen("\"who\":"), NULL, 10);
    }
}

void write_cohorts(const char *path, const uint64_t *cohorts, int rounds) {
    fc_buffer text = {0};
    for (int i = 0; i < rounds; i++) {
        fc_buffer_append_text(&text, "[");
        for (int n = 0, listed = 0; n < MOST_CLIENTS; n++)
            if (cohorts[i] >> n & 1) fc_buffer_printf(&text, "%s\"%d\"", listed++ ? "," : "", n);
        fc_buffer_append_text(&text, "]\n");
    }
    fc_test_write_file(path, keep((char *)fc_buffer_text(&text)));
}

const char *stop_after(int rounds) {
    fc_test_write_file("fuel.json", keep(fc_format("{\"v\": 1, \"fuel\": %d}", rounds)));
    return "--server fuel.json";
}
