/* One flipped bit in the stored records of an embedded queue costs at most the run that it hit. */
#include "base/file.h"
#include "base/random.h"
#include "workload.h"

#include <endian.h>
#include <sqlite3.h>
#include <unistd.h>

enum { SEEDS = 60 };

static const clients many = {0, 1500}, few = {0, 20};

typedef struct victim {
    const char *run;
    const char *state; /* As `status` spells it. */
} victim;

static const victim victims[] = {{"ended", "succeeded"}, {"cancelled", "cancelled"}};

static const char *path_of(const char *name) {
    return keep(fc_format("work/%s/%s", rig_namespace(), name));
}

/* Leaves an empty log, so that every row lies in index.db, and only once. */
static void make_queue(void) {
    setenv("FEDCAST_QUEUE", "whole", 1);
    succeed("run jobs/plain.json --run-id ended --partitions 1 --clients %s", clients_file(many));
    submit("cancelled", "plain", few, "");
    succeed("cancel cancelled");
    succeed("run jobs/plain.json --run-id neighbour --clients %s", clients_file(many));
    setenv("FEDCAST_QUEUE", "work", 1);
}

static sqlite3 *copy_queue(void) {
    sqlite3 *db;
    assert_int_equal(system("rm -rf work && cp -r whole work"), 0);
    assert_int_equal(sqlite3_open(path_of("index.db"), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", NULL, NULL, NULL),
                     SQLITE_OK);
    return db;
}

typedef struct stored_row {
    const char *key, *lot_path;
    int64_t position, size;
    size_t run_size, inline_size;
    uint64_t digest;
} stored_row;

/* `pattern` is for GLOB. The row is not too long for one page of the index. */
static stored_row pick_row(const char *pattern, fc_random *random) {
    sqlite3 *db = copy_queue();
    sqlite3_stmt *row;
    sqlite3_prepare_v2(db,
                       "SELECT key, printf('bulk/%s/%s', run, iif(lot < 0, 'output', lot)),"
                       " position, size, length(run), length(value), digest FROM records"
                       " WHERE CAST(key AS TEXT) GLOB ? ORDER BY (digest % 1000003) * ? % 1009",
                       -1, &row, NULL);
    sqlite3_bind_text(row, 1, pattern, -1, SQLITE_STATIC);
    sqlite3_bind_int64(row, 2, (int64_t)fc_random_below(random, 1000) + 1);
    assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    const stored_row picked = {keep(fc_strdup((const char *)sqlite3_column_text(row, 0))),
                               keep(fc_strdup((const char *)sqlite3_column_text(row, 1))),
                               sqlite3_column_int64(row, 2),
                               sqlite3_column_int64(row, 3),
                               (size_t)sqlite3_column_int64(row, 4),
                               (size_t)sqlite3_column_int64(row, 5),
                               (uint64_t)sqlite3_column_int64(row, 6)};
    sqlite3_finalize(row);
    sqlite3_close(db);
    return picked;
}

typedef enum part { VALUE, DIGEST, KEY, OWNER, PART_COUNT } part;

/* A row ends with its digest, key and value, which is how it is found in the file. */
static size_t find_part(const fc_buffer *index, const stored_row *row, part which,
                        fc_random *random) {
    fc_buffer sought = {0};
    const uint64_t digest = htobe64(row->digest);
    fc_buffer_append(&sought, (const uint8_t *)&digest + 2, 6);
    fc_buffer_append_text(&sought, row->key);
    const uint8_t *found = memmem(index->data, index->size, sought.data, sought.size);
    fc_buffer_free(&sought);
    assert_non_null(found);
    const size_t key = (size_t)(found - index->data) + 6;
    if (which == DIGEST) return key - 1 - fc_random_below(random, 6);
    if (which == VALUE) return key + strlen(row->key) + fc_random_below(random, row->inline_size);
    if (which == KEY || row->run_size == 0) return key + fc_random_below(random, strlen(row->key));
    size_t owner = key - row->run_size;
    while (memcmp(index->data + owner, row->key, row->run_size) != 0)
        owner--;
    return owner + fc_random_below(random, row->run_size);
}

static void flip_bit(const stored_row *row, part which, fc_random *random) {
    fc_error err;
    fc_buffer bytes = {0};
    const bool is_bulk = which == VALUE && row->position >= 0;
    const char *path = path_of(is_bulk ? row->lot_path : "index.db");
    assert_ok(fc_file_read(path, FC_GIB, &bytes, &err));
    const size_t at = is_bulk ? (size_t)row->position + fc_random_below(random, (uint64_t)row->size)
                              : find_part(&bytes, row, which, random);
    bytes.data[at] ^= (uint8_t)(1U << fc_random_below(random, 8));
    fc_test_write_bytes(path, fc_buffer_bytes(&bytes));
    fc_buffer_free(&bytes);
}

static const char *run_ok(const char *const *arguments) {
    return keep(fc_test_run_ok(arguments, NULL));
}

static bool is_listed_as(const char *run, const char *state) {
    const char *line = strstr(run_ok(ARGS("status")), keep(fc_format("\n%s ", run)));
    assert_non_null(line);
    line += 1 + strlen(run);
    return strncmp(line + strspn(line, " "), state, strlen(state)) == 0;
}

static void assert_whole_or_refused(const victim *hit) {
    assert_true(is_listed_as(hit->run, hit->state) || is_listed_as(hit->run, "failed"));
    fc_test_outcome outcome = fc_test_run(ARGS("results", hit->run), NULL);
    if (outcome.status == 0) {
        assert_string_equal(hit->state, "succeeded");
        assert_string_equal(outcome.out, broadcast_results(many));
    } else if (!strstr(outcome.err, "damaged") && !strstr(outcome.err, "cannot read record") &&
               !strstr(outcome.err, "is missing") && !strstr(outcome.err, "was cancelled")) {
        fail_with("results says: %s", outcome.err);
    }
    fc_test_outcome_free(&outcome);
}

static void assert_gc_frees(const victim *hit) {
    run_ok(ARGS("gc"));
    assert_int_not_equal(access(path_of(keep(fc_format("bulk/%s", hit->run))), F_OK), 0);
    sqlite3 *db;
    sqlite3_stmt *left;
    assert_int_equal(sqlite3_open(path_of("index.db"), &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT 1 FROM records NOT INDEXED WHERE slot IS NULL", -1, &left, NULL);
    assert_int_equal(sqlite3_step(left), SQLITE_DONE);
    sqlite3_finalize(left);
    sqlite3_close(db);
    assert_true(is_listed_as(hit->run, hit->state) || is_listed_as(hit->run, "failed"));
}

static void a_flipped_bit_costs_only_its_run(void **state) {
    static const char *const keys[] = {"0/Run", "0/Checkpoint", "*", "*", "*/Output/*"};
    (void)state;
    make_queue();
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        fc_random random = {seed};
        const victim *hit = &victims[seed % 3 == 0];
        const char *key = keys[seed % FC_COUNT_OF(keys)];
        if (hit != victims && strstr(key, "Output")) key = "0/Mark/*";
        const stored_row row = pick_row(keep(fc_format("%s/%s", hit->run, key)), &random);
        const part which = seed % 2 ? VALUE : (part)fc_random_below(&random, PART_COUNT);
        print_message("seed %d: part %d of %s\n", (int)seed, (int)which, row.key);
        flip_bit(&row, which, &random);

        assert_whole_or_refused(hit);
        assert_string_equal(run_ok(ARGS("results", "neighbour")), broadcast_results(many));
        assert_gc_frees(hit);
    }
}

static void workers_go_on_and_do_not_revive_a_damaged_run(void **state) {
    static const char *const keys[] = {"cancelled/0/Mark/*", "cancelled/0/Checkpoint",
                                       "cancelled/0/Run"};
    (void)state;
    make_queue();
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++) {
        fc_random random = {i};
        const stored_row row = pick_row(keys[i], &random);
        flip_bit(&row, VALUE, &random);
        fc_test_process *worker = start_worker("all");
        submit("new", "plain", few, "");
        assert_string_equal(succeed("results new --wait"), broadcast_results(few));
        assert_false(has_logged(worker, "run=cancelled"));
        fail_saying("record is damaged", "results cancelled --wait");
        kill_now(worker);
    }
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(a_flipped_bit_costs_only_its_run),
        rig_test(workers_go_on_and_do_not_revive_a_damaged_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
