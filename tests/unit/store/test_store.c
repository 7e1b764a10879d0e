#include "support/support.h"

#include "store/board.h"
#include "store/page_reader.h"
#include "store/page_writer.h"

#include <stdio.h>

static int open_queue(void **state) {
    fc_error err;
    assert_ok(fc_queue_open(&(fc_queue_options){.partitions = 3}, (fc_queue **)state, &err));
    return 0;
}

static int close_queue(void **state) {
    fc_queue_close(*state);
    return 0;
}

static void payloads_of_every_size_come_back(void **state) {
    static const size_t sizes[] = {0, 100, 101, FC_CHUNK_BYTES, FC_CHUNK_BYTES + 1, 9 * FC_MIB};
    fc_random random = {5};
    const fc_shelf shelf = {*state, FC_TOPIC_BLOBS, "r", &random};
    fc_buffer content = {0}, scratch = {0};
    fc_error err;
    while (content.size < 9 * FC_MIB)
        *FC_PUSH(uint64_t, &content) = fc_random_next(&random);
    for (size_t i = 0; i < FC_COUNT_OF(sizes); i++) {
        const fc_bytes given = {content.data, sizes[i]};
        fc_payload payload;
        fc_bytes loaded;
        assert_ok(fc_payload_store(&shelf, 1, given, 100, &payload, &err));
        assert_int_equal(payload.is_stored, sizes[i] > 100);
        assert_ok(fc_payload_load(&shelf, &payload, &scratch, &loaded, &err));
        assert_true(fc_bytes_equal(loaded, given));
        payload.digest++;
        assert_fails(fc_payload_load(&shelf, &payload, &scratch, &loaded, &err), FC_ERR_CORRUPT,
                     "digest");
    }
    fc_buffer_free(&content);
    fc_buffer_free(&scratch);
}

static void a_claimed_size_takes_no_memory(void **state) {
    const fc_shelf shelf = {*state, FC_TOPIC_BLOBS, "r", &(fc_random){5}};
    fc_payload payload;
    fc_buffer scratch = {0};
    fc_bytes loaded;
    fc_shared_value *value;
    fc_type *type;
    fc_error err;
    assert_ok(fc_type_parse("int8[?]", &type, &err));
    assert_ok(fc_payload_store(&shelf, 1, fc_bytes_of("few"), 0, &payload, &err));
    payload.size = (int64_t)(200 * FC_MIB);
    assert_fails(fc_payload_load(&shelf, &payload, &scratch, &loaded, &err), FC_ERR_GONE,
                 "missing");
    assert_in_range(scratch.capacity, 0, 64 * FC_MIB);
    payload.size = (int64_t)(5 * FC_GIB);
    assert_fails(fc_payload_load_value(&shelf, &payload, type, &value, &err), FC_ERR_CORRUPT,
                 "too many for one value");
    fc_type_free(type);
    fc_buffer_free(&scratch);
}

static void a_freed_payload_is_reported_and_a_moved_one_found(void **state) {
    const fc_shelf shelf = {*state, FC_TOPIC_BLOBS, "r", &(fc_random){5}};
    fc_payload early, late;
    fc_buffer scratch = {0};
    fc_bytes loaded;
    fc_error err;
    assert_ok(fc_payload_store(&shelf, 1, fc_bytes_of("early"), 0, &early, &err));
    assert_ok(fc_payload_store(&shelf, 2, fc_bytes_of("late"), 0, &late, &err));
    assert_ok(fc_queue_release(*state, "r", 1, 1, NULL, 0, &err));
    assert_fails(fc_payload_load(&shelf, &early, &scratch, &loaded, &err), FC_ERR_GONE,
                 "retention");
    late.offset += 1000;
    assert_ok(fc_payload_load(&shelf, &late, &scratch, &loaded, &err));
    assert_true(fc_bytes_equal(loaded, fc_bytes_of("late")));
    fc_buffer_free(&scratch);
}

static void any_client_is_found_by_its_position(void **state) {
    enum { CLIENTS = 70000 }; /* Three index nodes of sampled pages. */
    fc_random random = {9};
    const fc_shelf shelf = {*state, FC_TOPIC_CLIENTS, "r", &random};
    fc_run_record run = {.population = CLIENTS, .cohort = 1};
    fc_type *type;
    fc_error err;
    char id[32];
    assert_ok(fc_type_parse("int64", &type, &err));
    fc_page_writer writer = fc_page_writer_new(&shelf, type, true);
    for (int64_t i = 0; i < CLIENTS; i++) {
        snprintf(id, sizeof id, "c%d", (int)i);
        fc_column_add_text(writer.ids, fc_bytes_of(id));
        fc_column_end_row(writer.ids);
        *(int64_t *)fc_column_add_elements(writer.data, 1) = 3 * i;
        fc_column_end_row(writer.data);
        assert_ok(fc_page_writer_added(&writer, &err));
    }
    assert_ok(fc_page_writer_finish(&writer, &run.index, &err));

    fc_page_reader *reader = fc_page_reader_new(&shelf, &run, type);
    for (int trial = 0; trial < 2000; trial++) {
        const int64_t first =
            trial < 2 ? trial * (CLIENTS - 1) : (int64_t)fc_random_below(&random, CLIENTS);
        const size_t most = 1 + fc_random_below(&random, 100);
        fc_column_truncate(writer.ids, 0);
        fc_column_truncate(writer.data, 0);
        assert_ok(fc_page_reader_read(reader, first, most, writer.ids, writer.data, &err));
        assert_in_range(writer.ids->rows, 1, most);
        for (size_t row = 0; row < writer.ids->rows; row++) {
            const int64_t position = first + (int64_t)row;
            snprintf(id, sizeof id, "c%d", (int)position);
            assert_true(fc_bytes_equal(fc_column_text(writer.ids, row), fc_bytes_of(id)));
            assert_int_equal(*(const int64_t *)fc_column_elements(writer.data, row), 3 * position);
        }
    }
    assert_fails(fc_page_reader_read(reader, CLIENTS, 1, writer.ids, writer.data, &err),
                 FC_ERR_CORRUPT, "no client number 70000");
    fc_page_reader_free(reader);
    fc_page_writer_free(&writer);
    fc_type_free(type);
}

static void post(fc_queue *queue, const char *run, char event) {
    fc_message message = fc_message_of(FC_MESSAGE_MARK, run, 0, FC_NO_SHARD);
    if (event == 'r') {
        message.kind = FC_MESSAGE_RUN;
        message.record = (fc_run_record){.rounds = 1, .shard_size = 1, .window = 1};
    } else if (event == 's') {
        message = fc_message_of(FC_MESSAGE_CHECKPOINT, run, 2, FC_NO_SHARD);
        message.checkpoint = (fc_checkpoint){.serial = 2, .state = FC_RUN_SUCCEEDED};
    }
    fc_error err;
    assert_ok(fc_message_send(queue, FC_TOPIC_RUNS, 0, &message, &err));
}

static void the_first_ending_of_a_run_stands(void **state) {
    /* Each run is named for its events: registered, succeeded, cancelled. */
    static const struct {
        const char *events;
        fc_run_state state;
    } cases[] = {{"rsc", FC_RUN_SUCCEEDED}, {"r", FC_RUN_PENDING}, {"rcs", FC_RUN_CANCELLED}};
    fc_board board = {.queue = *state};
    const fc_run_entry *entry;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        for (const char *event = cases[i].events; *event; event++)
            post(*state, cases[i].events, *event);
    }
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        assert_ok(fc_board_require(&board, cases[i].events, &entry, &err));
        assert_int_equal(fc_run_entry_state(entry), cases[i].state);
    }
    assert_fails(fc_board_require(&board, "other", &entry, &err), FC_ERR_INPUT, "no run \"other\"");
    fc_board_free(&board);
}

static bool count_record(void *count, const fc_record *record) {
    (void)record;
    ++*(int *)count;
    return true;
}

static void a_round_takes_its_copies_of_checkpoints_with_it(void **state) {
    fc_error err;
    for (int64_t round = 1; round <= 3; round++) {
        const fc_message copy = fc_message_of(FC_MESSAGE_CHECKPOINT, "r", round, FC_NO_SHARD);
        assert_ok(fc_message_send(*state, FC_TOPIC_CONTEXTS, 0, &copy, &err));
    }
    assert_ok(fc_queue_release(*state, "r", 1, 2, NULL, 0, &err));
    int left = 0;
    fc_scan scan = {.topic = FC_TOPIC_CONTEXTS, .reach = FC_SCAN_VISIBLE};
    assert_ok(fc_queue_scan(*state, &scan, count_record, &left, &err));
    assert_int_equal(left, 1);
}

#define queue_test(test) cmocka_unit_test_setup_teardown(test, open_queue, close_queue)

int main(void) {
    const struct CMUnitTest tests[] = {
        queue_test(payloads_of_every_size_come_back),
        queue_test(a_freed_payload_is_reported_and_a_moved_one_found),
        queue_test(a_claimed_size_takes_no_memory),
        queue_test(any_client_is_found_by_its_position),
        queue_test(a_round_takes_its_copies_of_checkpoints_with_it),
        queue_test(the_first_ending_of_a_run_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
