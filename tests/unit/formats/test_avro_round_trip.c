/* What is written as Avro results reads back as the same values. */
#include "binary_support.h"
#include "support/random_values.h"

#include "formats/avro/container.h"
#include "formats/result_file.h"
#include "values/scalar.h"

#include <math.h>

enum { CLIENTS = 3 };

static fc_column *new_ids(size_t count) {
    fc_column *ids = fc_column_new_texts();
    for (size_t i = 0; i < count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i);
        fc_column_add_text(ids, fc_bytes_of(id));
        fc_column_end_row(ids);
    }
    return ids;
}

static void write_results(const fc_column *values, bool by_round) {
    fc_error err;
    fc_result_file *file;
    fc_column *ids = new_ids(values->rows), *output = fc_column_new(values->type);
    const fc_result_target target = {.path = "r.avro", .by_round = by_round, .type = values->type};
    assert_ok(fc_result_file_open(&target, &file, &err));
    for (size_t row = 0; by_round && row < values->rows; row++) {
        fc_column_truncate(output, 0);
        fc_column_append(output, values, row, 1);
        assert_ok(fc_result_file_add_round(file, (int64_t)row, output, NULL, &err));
    }
    if (!by_round)
        assert_ok(fc_result_file_add_clients(file, ids, values, &(fc_failures){0}, &err));
    assert_ok(fc_result_file_commit(file, &err));
    fc_result_file_close(file);
    fc_column_free(output);
    fc_column_free(ids);
}

/* Takes out what Avro has no place for: the payload of a 16-bit NaN, and an unknown dimension that
 * follows an empty one. Puts in text that is not UTF-8. */
static void prepare(fc_column *column, fc_random *random) {
    for (size_t i = 0; i < column->child_count; i++)
        prepare(&column->children[i], random);
    if (column->kind != FC_TYPE_TENSOR) return;
    const bool is_half = column->dtype == FC_FLOAT16 || column->dtype == FC_BFLOAT16;
    for (size_t at = 0; is_half && at < column->data.size; at += 2)
        if (isnan(fc_scalar_to_double(column->dtype, column->data.data + at)))
            fc_scalar_from_double(column->dtype, NAN, column->data.data + at);
    if (column->dtype == FC_STR && column->data.size)
        column->data.data[fc_random_below(random, column->data.size)] = 0xFF;

    const size_t rank = fc_type_rank(column->type);
    for (size_t row = 0; column->ragged && rank != FC_UNKNOWN_RANK && row < column->rows; row++) {
        int64_t *dims = FC_ITEMS(int64_t, &column->dims) + row * rank;
        bool is_empty = false;
        for (size_t i = 0; i < rank; is_empty |= dims[i++] == 0)
            if (is_empty && fc_type_dims(column->type)[i] == FC_UNKNOWN_DIM) dims[i] = 0;
    }
}

static void assert_reads_back(const fc_column *values, bool by_round, uint64_t seed) {
    fc_error err;
    const char *type = fc_type_compact(values->type);
    char *data = by_round ? fc_format("<output=%s>*", type) : fc_strdup(type);
    fc_client_sink sink = new_sink(data);
    const fc_client_source source = {.path = "r.avro", .client_column = by_round ? "round" : NULL};
    write_results(values, by_round);
    if (fc_clients_read(&source, &sink, &err) != FC_OK)
        fail_with("seed %d: %s: %s", (int)seed, type, err.message);
    const fc_column *read = by_round ? sink.data->children->children : sink.data;
    assert_int_equal(read->rows, values->rows);
    for (size_t row = 0; row < values->rows; row++)
        if (!fc_column_rows_equal(values, row, read, row))
            fail_with("seed %d: %s: row %zu differs", (int)seed, type, row);
    free_sink(&sink);
    free(data);
}

static void every_type_reads_back(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++) {
        fc_random random = {seed};
        fc_type *type = seed % 2 ? fc_random_type(&random) : fc_random_type_with_optional(&random);
        fc_column *values = fc_column_new(type);
        fc_random_rows(&random, values, CLIENTS);
        prepare(values, &random);
        assert_reads_back(values, false, seed);
        /* Rounds are read as rows, which cannot hold a sequence. */
        if (!strchr(fc_type_compact(type), '*')) assert_reads_back(values, true, seed);
        fc_column_free(values);
        fc_type_free(type);
    }
}

static void the_characters_that_stand_for_stray_bytes_read_back(void **state) {
    (void)state;
    fc_column *texts = new_value(
        "str*", "[\"\\udbff\\udf7f\", \"\\udbff\\udf80\\udc80\", \"\\udcf4\\udbff\\udfff\", \"\"]");
    assert_reads_back(texts, false, 0);
    fc_column_free(texts);
}

static fc_status count_records(const char *path, size_t *total, fc_error *err) {
    fc_avro_reader *reader;
    fc_status status = fc_avro_reader_open(path, &reader, err);
    *total = 0;
    for (size_t count = 1; status == FC_OK && count > 0; *total += count)
        status = fc_avro_reader_next(reader, &(fc_wire){0}, &count, err);
    fc_avro_reader_close(reader);
    return status;
}

static void our_own_file_is_refused_wherever_it_is_cut(void **state) {
    (void)state;
    fc_error err;
    size_t total;
    fc_column *rounds = new_value("int32*", "[5,6,7]");
    write_results(rounds->children, true); /* A block for each round. */
    fc_buffer whole = load("r.avro");
    for (size_t size = 0; size < whole.size; size++) {
        fc_test_write_bytes("cut.avro", (fc_bytes){whole.data, size});
        assert_int_equal(count_records("cut.avro", &total, &err), FC_ERR_INPUT);
    }
    const size_t block = 1 + 1 + 2 + 16; /* Its count, size, record and sync marker. */
    fc_test_write_bytes("cut.avro", (fc_bytes){whole.data, whole.size - block});
    assert_fails(count_records("cut.avro", &total, &err), FC_ERR_INPUT,
                 "it has 2 of its 3 records");

    fc_buffer_reserve(&whole, block);
    fc_buffer_append(&whole, whole.data + whole.size - block, block);
    fc_test_write_bytes("longer.avro", fc_buffer_bytes(&whole));
    assert_ok(count_records("longer.avro", &total, &err));
    assert_int_equal(total, 4);
    fc_buffer_free(&whole);
    fc_column_free(rounds);
}

static void a_cause_is_written_as_utf8(void **state) {
    (void)state;
    fc_error err;
    fc_result_file *file;
    fc_failures failures = {0};
    fc_column *ids = new_ids(1), *none = new_column("int32");
    fc_failures_add(&failures, 0, "bad \xff");
    const fc_result_target target = {.path = "r.avro", .type = none->type};
    assert_ok(fc_result_file_open(&target, &file, &err));
    assert_ok(fc_result_file_add_clients(file, ids, none, &failures, &err));
    assert_ok(fc_result_file_commit(file, &err));
    fc_result_file_close(file);

    fc_client_sink sink = new_sink("<error=str>*");
    const fc_client_source source = {.path = "r.avro", .client_column = "client_id"};
    assert_ok(fc_clients_read(&source, &sink, &err));
    assert_rows(sink.data, "[[{\"error\":\"bad \\\\xff\"}]]");
    free_sink(&sink);
    fc_failures_free(&failures);
    fc_column_free(none);
    fc_column_free(ids);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_type_reads_back),
        folder_test(the_characters_that_stand_for_stray_bytes_read_back),
        folder_test(our_own_file_is_refused_wherever_it_is_cut),
        folder_test(a_cause_is_written_as_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
