/* The log of changed rows and its overlays, on payloads in memory, against a plain array. */
#include "support/support.h"

#include "base/digest.h"
#include "base/random.h"
#include "table/overlay.h"

#include <inttypes.h>

enum { TABLES = 2, KEYS = 24, INLINE_BYTES = 16 * 1024, PAGE_BYTES = 2 * 1024 * 1024 };

typedef struct blob {
    int64_t round;
    fc_buffer bytes; /* Empty once it is freed. */
} blob;

typedef struct memory {
    fc_buffer blobs, loaded;
    int loads_to_failure; /* If positive, that load fails. */
} memory;

static fc_status load(void *context, const fc_payload *payload, fc_bytes *bytes, fc_error *err) {
    memory *m = context;
    if (m->loads_to_failure > 0 && --m->loads_to_failure == 0)
        return fc_fail(err, FC_ERR_UNAVAILABLE, "no answer");
    *bytes = payload->bytes;
    if (!payload->is_stored) return FC_OK;
    const fc_buffer *stored = &FC_ITEMS(blob, &m->blobs)[payload->offset].bytes;
    if (stored->size == 0) return fc_fail(err, FC_ERR_GONE, "it was freed");
    /* As on a queue, each load takes the place of the last. */
    m->loaded.size = 0;
    fc_buffer_append(&m->loaded, stored->data, stored->size);
    *bytes = fc_buffer_bytes(&m->loaded);
    return FC_OK;
}

static fc_status store(void *context, int64_t round, fc_bytes bytes, size_t inline_limit,
                       fc_payload *payload, fc_error *err) {
    (void)err;
    memory *m = context;
    *payload = (fc_payload){(int64_t)bytes.size, fc_digest(bytes), .bytes = bytes};
    if (bytes.size <= inline_limit) return FC_OK;
    *payload = (fc_payload){payload->size, payload->digest, true,
                            .offset = (int64_t)FC_ITEM_COUNT(blob, &m->blobs), .round = round};
    blob kept = {.round = round};
    fc_buffer_append(&kept.bytes, bytes.data, bytes.size);
    *FC_PUSH(blob, &m->blobs) = kept;
    return FC_OK;
}

static fc_blobs blobs_in(memory *m) {
    return (fc_blobs){load, store, .context = m};
}

/* Gives the bytes that are left. */
static size_t free_rounds_before(memory *m, int64_t round) {
    size_t left = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(blob, &m->blobs); i++) {
        blob *each = &FC_ITEMS(blob, &m->blobs)[i];
        if (each->round < round) fc_buffer_free(&each->bytes);
        left += each->bytes.size;
    }
    return left;
}

static void free_memory(memory *m) {
    free_rounds_before(m, INT64_MAX);
    fc_buffer_free(&m->blobs);
    fc_buffer_free(&m->loaded);
}

/* A row is its version and then padding; version 0 is a row that has not been changed. */
typedef struct model {
    int64_t versions[TABLES][KEYS];
    size_t padding;
} model;

static void make_row(int64_t version, size_t padding, fc_buffer *text) {
    text->size = 0;
    fc_buffer_printf(text, "%08" PRId64, version);
    if (padding) memset(fc_buffer_extend(text, padding), 'a' + (int)(version % 26), padding);
}

static void add_row(fc_change_writer *writer, size_t table, uint8_t key, int64_t version,
                    size_t padding, bool is_original) {
    fc_error err;
    fc_buffer text = {0};
    fc_column *row = fc_column_new_texts();
    make_row(version, padding, &text);
    fc_column_add_text(row, fc_buffer_bytes(&text));
    fc_column_end_row(row);
    assert_ok(fc_change_writer_add(writer, table, is_original, (fc_bytes){&key, 1}, row, 0, &err));
    fc_column_free(row);
    fc_buffer_free(&text);
}

static fc_status list_key(void *keys, fc_bytes key, fc_bytes row, fc_error *err) {
    (void)row, (void)err;
    fc_buffer_append(keys, key.data, key.size);
    return FC_OK;
}

static void check_table(fc_overlay *overlay, size_t table, const model *wanted, uint64_t seed) {
    fc_error err;
    fc_buffer text = {0}, keys = {0}, visited = {0};
    fc_column *row = fc_column_new_texts();
    for (int i = 0; i < KEYS; i++) {
        const uint8_t key = (uint8_t)i;
        const int64_t version = wanted->versions[table][key];
        bool found;
        fc_column_truncate(row, 0);
        assert_ok(fc_overlay_find(overlay, table, (fc_bytes){&key, 1}, row, &found, &err));
        make_row(version, wanted->padding, &text);
        if (found != (version > 0) ||
            (found && !fc_bytes_equal(fc_column_text(row, 0), fc_buffer_bytes(&text))))
            fail_with("seed %" PRIu64 ": row %d of table %zu is wrong", seed, i, table);
        if (found) *FC_PUSH(uint8_t, &keys) = key;
    }
    assert_ok(fc_overlay_visit(overlay, table, list_key, &visited, &err));
    assert_true(fc_bytes_equal(fc_buffer_bytes(&visited), fc_buffer_bytes(&keys)));
    fc_column_free(row);
    fc_buffer_free(&text);
    fc_buffer_free(&keys);
    fc_buffer_free(&visited);
}

typedef struct history {
    uint64_t seed;
    fc_random random;
    memory memory;
    fc_change_writer writer;
    fc_payload head;
    model rows;
    int64_t version;
    int failures;
} history;

static uint64_t below(history *h, uint64_t bound) {
    return fc_random_below(&h->random, bound);
}

static void catch_up_despite_failures(history *h, fc_overlay *overlay) {
    fc_error err;
    bool is_ahead;
    for (uint64_t tries = below(h, 4); tries > 0; tries--) {
        h->memory.loads_to_failure = 1 + (int)below(h, 12);
        const fc_status status =
            fc_overlay_catch_up(overlay, &h->writer.blobs, &h->head, &is_ahead, &err);
        assert_int_equal(status, h->memory.loads_to_failure ? FC_OK : FC_ERR_UNAVAILABLE);
        h->failures += status != FC_OK;
    }
    h->memory.loads_to_failure = 0;
    assert_ok(fc_overlay_catch_up(overlay, &h->writer.blobs, &h->head, &is_ahead, &err));
    assert_false(is_ahead);
}

/* A few keys change often and the others seldom, so old links keep some rows that count. */
static void change_rows(history *h, int64_t oldest) {
    fc_error err;
    for (uint64_t links = 1 + below(h, 2); links > 0; links--, oldest = 0) {
        for (uint64_t rows = below(h, 4); rows > 0; rows--) {
            const size_t table = below(h, TABLES);
            const uint8_t key = (uint8_t)below(h, below(h, 8) ? 3 : KEYS);
            const bool is_original = below(h, 10) == 0;
            add_row(&h->writer, table, key, ++h->version, h->rows.padding, is_original);
            if (!is_original) h->rows.versions[table][key] = h->version;
        }
        assert_ok(fc_change_writer_link(&h->writer, oldest, &h->head, &err));
    }
}

/* Each row twice, the slack, and what an exchange may have written, with the rows' headers. */
static size_t most_log_bytes(const model *rows) {
    size_t count = 0;
    for (size_t i = 0; i < (size_t)TABLES * KEYS; i++)
        count += rows->versions[i / KEYS][i % KEYS] > 0;
    return (2 * count + 12) * (rows->padding + 128) + 64 * FC_KIB;
}

static void renew(fc_overlay **overlay, bool for_compacting) {
    fc_overlay_free(*overlay);
    *overlay = fc_overlay_new(for_compacting);
}

/* Gives the number of failures that it met. */
static int play(uint64_t seed, size_t padding, int64_t exchanges) {
    fc_error err;
    history h = {seed, {seed}, .rows.padding = padding};
    h.writer.blobs = blobs_in(&h.memory);
    fc_overlay *collector = fc_overlay_new(true), *replica = fc_overlay_new(false);
    fc_buffer needless = {0};
    for (h.writer.exchange = 1; h.writer.exchange <= exchanges; h.writer.exchange++) {
        if (below(&h, 30) == 0) renew(&collector, true);
        if (below(&h, 30) == 0) renew(&replica, false);
        catch_up_despite_failures(&h, collector);
        check_table(collector, 1, &h.rows, seed);
        const size_t bytes =
            free_rounds_before(&h.memory, fc_overlay_take_needless(collector, &needless));
        assert_in_range(bytes, 0, most_log_bytes(&h.rows));
        if (below(&h, 8) == 0 || h.writer.exchange == exchanges) {
            catch_up_despite_failures(&h, replica);
            for (size_t table = 0; table < TABLES; table++)
                check_table(replica, table, &h.rows, seed);
        }
        int64_t oldest;
        assert_ok(fc_overlay_compact(collector, &h.writer, &oldest, &err));
        change_rows(&h, oldest);
    }
    assert_true(needless.size > 0);
    fc_buffer_free(&needless);
    fc_overlay_free(collector);
    fc_overlay_free(replica);
    fc_change_writer_free(&h.writer);
    free_memory(&h.memory);
    return h.failures;
}

static void replicas_equal_a_plain_array_while_the_log_is_compacted_and_freed(void **state) {
    static const size_t paddings[] = {300, 3000, 7000, 20000};
    (void)state;
    int failures = 0;
    for (uint64_t seed = 0; seed < 16; seed++)
        failures += play(seed, paddings[seed % FC_COUNT_OF(paddings)], 200);
    assert_true(failures > 1000);
}

static void so_they_do_with_rows_that_fill_pages(void **state) {
    (void)state;
    play(1, PAGE_BYTES / 2, 16);
}

static fc_status count_bytes(void *total, fc_bytes key, fc_bytes row, fc_error *err) {
    (void)key, (void)err;
    *(size_t *)total += row.size;
    return FC_OK;
}

/* A length takes three bytes from 8 KiB on, and four from 1 MiB on. */
static void a_page_is_stored_or_closed_only_past_its_size(void **state) {
    static const struct {
        size_t row_bytes, rows, pages;
        bool is_stored;
    } cases[] = {{INLINE_BYTES - 3, 1, 1, false},
                 {INLINE_BYTES - 2, 1, 1, true},
                 {PAGE_BYTES - 5, 2, 1, true},
                 {PAGE_BYTES - 4, 2, 2, true}};
    (void)state;
    uint8_t *zeros = fc_alloc(PAGE_BYTES, 1);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        memory m = {0};
        fc_change_writer writer = {blobs_in(&m), .exchange = 5};
        for (size_t row = 0; row < cases[i].rows; row++)
            assert_ok(fc_change_writer_add_encoded(&writer, 1, false, fc_bytes_of("key"),
                                                   (fc_bytes){zeros, cases[i].row_bytes}, &err));
        fc_payload head = {0};
        fc_message link = {0};
        assert_ok(fc_change_writer_link(&writer, 0, &head, &err));
        assert_int_equal(head.round, FC_FIRST_CHANGES_ROUND + 5);
        assert_ok(fc_changes_load(&writer.blobs, &head, &link, &err));
        assert_int_equal(link.changes.page_count, cases[i].pages);
        assert_int_equal(link.changes.pages[0].rows.is_stored, cases[i].is_stored);
        size_t total = 0;
        for (size_t page = 0; page < cases[i].pages; page++)
            assert_ok(fc_changed_page_visit(&writer.blobs, &link.changes.pages[page], true,
                                            count_bytes, &total, &err));
        assert_int_equal(total, cases[i].rows * cases[i].row_bytes);
        fc_message_free(&link);
        fc_change_writer_free(&writer);
        free_memory(&m);
    }
    free(zeros);
}

/* Even one link that is half applied spoils the rows for the heads before it. */
static void an_overlay_that_has_passed_a_head_says_so(void **state) {
    (void)state;
    fc_error err;
    memory m = {0};
    fc_change_writer writer = {blobs_in(&m), .exchange = 1};
    fc_payload heads[3] = {0};
    for (int64_t i = 1; i < 3; i++) {
        heads[i] = heads[i - 1];
        for (size_t table = 0; table < TABLES; table++)
            add_row(&writer, table, 0, i, 0, false);
        assert_ok(fc_change_writer_link(&writer, 0, &heads[i], &err));
    }
    fc_overlay *overlay = fc_overlay_new(false);
    bool is_ahead;
    assert_ok(fc_overlay_catch_up(overlay, &writer.blobs, &heads[1], &is_ahead, &err));
    m.loads_to_failure = 5; /* The link twice, a page's keys and rows, and the next one's keys. */
    assert_fails(fc_overlay_catch_up(overlay, &writer.blobs, &heads[2], &is_ahead, &err),
                 FC_ERR_UNAVAILABLE, "no answer");
    for (size_t i = 0; i < FC_COUNT_OF(heads); i++) {
        assert_ok(fc_overlay_catch_up(overlay, &writer.blobs, &heads[i], &is_ahead, &err));
        assert_int_equal(is_ahead, i < 2);
    }
    check_table(overlay, 1, &(model){.versions = {{2}, {2}}}, 0);
    fc_overlay_free(overlay);
    fc_change_writer_free(&writer);
    free_memory(&m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_equal_a_plain_array_while_the_log_is_compacted_and_freed),
        cmocka_unit_test(so_they_do_with_rows_that_fill_pages),
        cmocka_unit_test(a_page_is_stored_or_closed_only_past_its_size),
        cmocka_unit_test(an_overlay_that_has_passed_a_head_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
