#include "workload.h"

#include <inttypes.h>
#include <unistd.h>

static const char *keep_text(fc_buffer *text) {
    return keep((char *)fc_buffer_text(text));
}

const char *clients_text(clients all) {
    fc_buffer text = {0};
    for (int n = all.first; n < all.first + all.count; n++)
        fc_buffer_printf(&text, "{\"client_id\": %d, \"data\": %d}\n", n, n);
    return keep_text(&text);
}

const char *clients_file(clients all) {
    const char *path = keep(fc_format("clients-%d-%d.jsonl", all.first, all.count));
    if (access(path, F_OK) != 0) fc_test_write_file(path, clients_text(all));
    return path;
}

void write_database(const char *path, int offset) {
    fc_buffer rows = {0};
    fc_buffer_append_text(&rows, "value\n");
    for (int key = 0; key < 10; key++)
        fc_buffer_printf(&rows, "%d\n", key * key + offset);
    fc_test_write_file("slices.csv", keep_text(&rows));
    succeed("db import slices.csv --db %s --type <value=int64> --replace", path);
}

void submit(const char *run, const char *job, clients all, const char *options) {
    const char *printed = succeed("submit jobs/%s.json --clients %s --run-id %s %s", job,
                                  clients_file(all), run, options);
    assert_string_equal(printed, keep(fc_format("%s\n", run)));
}

static void add_result(fc_buffer *text, int client, int64_t result) {
    fc_buffer_printf(text, "{\"client_id\":\"%d\",\"result\":%" PRId64 "}\n", client, result);
}

const char *broadcast_results(clients all) {
    fc_buffer text = {0};
    for (int n = all.first; n < all.first + all.count; n++)
        add_result(&text, n, 7 * n + 1);
    return keep_text(&text);
}

const char *select_results(clients all) {
    fc_buffer text = {0};
    for (int n = all.first; n < all.first + all.count; n++) {
        const int64_t units = n % 10, tens = n / 10 % 10;
        add_result(&text, n, INT64_C(1000000) * n + 1000 * units * units + tens * tens);
    }
    return keep_text(&text);
}

const char *rounds_results(clients all, int rounds) {
    fc_buffer text = {0};
    int64_t state = 1;
    for (int round = 1; round <= rounds; round++) {
        int64_t total = 0;
        for (int n = all.first; n < all.first + all.count; n++)
            total += n * state + 1;
        fc_buffer_printf(&text, "{\"round\":%d,\"output\":%" PRId64 "}\n", round, total);
        state = total % 1000003;
    }
    return keep_text(&text);
}

void set_trap(const char *kind, int round, int client) {
    fc_test_write_file(keep(fc_format("%s.%d.%d", kind, round, client)), "");
}

void clear_trap(const char *kind, int round, int client) {
    assert_int_equal(unlink(keep(fc_format("%s.%d.%d", kind, round, client))), 0);
}

/* Counts the calls by wanted.worker or, if that is 0, those of the wanted round and client. */
static size_t find_calls(call wanted, call *first) {
    size_t count = 0;
    FILE *log = fopen("calls", "re");
    if (!log) return 0;
    for (call made;
         fscanf(log, "%d %d %d %d\n", &made.round, &made.client, &made.worker, &made.host) == 4;) {
        const bool matches = wanted.worker
                                 ? made.worker == wanted.worker
                                 : made.round == wanted.round && made.client == wanted.client;
        if (matches && count++ == 0 && first) *first = made;
    }
    fclose(log);
    return count;
}

size_t count_calls(int round, int client) {
    return find_calls((call){.round = round, .client = client}, NULL);
}

call first_call(int round, int client) {
    call first = {0};
    await(find_calls((call){.round = round, .client = client}, &first) > 0);
    return first;
}

size_t count_calls_by(const fc_test_process *worker) {
    return find_calls((call){.worker = worker->pid}, NULL);
}

/* An orphan that nobody has reaped still has an entry, but no program. */
bool host_lives(call made) {
    char link[64], program[4096];
    snprintf(link, sizeof link, "/proc/%d/exe", (int)made.host);
    return readlink(link, program, sizeof program) > 0;
}

void await_map_workers(fc_test_process *const *workers, size_t count) {
    submit("warm-up", "rounds", (clients){9000, RIG_PARTITIONS}, "--rounds 1000000 --shard-size 1");
    for (size_t i = 0; i < count; i++)
        await(count_calls_by(workers[i]) > 0);
    succeed("cancel warm-up");
}
