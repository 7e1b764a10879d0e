#include "text_support.h"

#include "formats/result_file.h"
#include "formats/value_file.h"

#include <unistd.h>

static void commit_and_compare(fc_result_file *file, const char *path, const char *expected) {
    fc_error err;
    assert_int_equal(access(path, F_OK), -1);
    assert_ok(fc_result_file_commit(file, &err));
    fc_result_file_close(file);
    char *text = fc_test_read_file(path);
    assert_string_equal(text, expected);
    free(text);
    unlink(path);
}

static void every_client_is_listed_in_order(void **state) {
    /* The path, the type, the first and the last client's results, and the file. */
    static const char *const cases[][5] = {
        {"r.jsonl", "float32", "4", "\"NaN\"",
         ("{\"client_id\":\"=a\",\"result\":4.0}\n{\"client_id\":\"b\",\"error\":\"no, "
          "\\\"b\\\"\"}\n{\"client_id\":\"-7\",\"result\":\"NaN\"}\n")},
        {"r.csv", "float32", "4", "-1",
         "client_id,result,error\n'=a,4.0,\nb,,\"no, \"\"b\"\"\"\n-7,-1.0,\n"},
        {"r.tsv", "<error=str,m=<int8[2]>>", "{\"error\":\"@x\",\"m\":[[1,2]]}",
         "{\"error\":\"\",\"m\":[[3,4]]}",
         ("client_id\tresult.error\tm._0\terror\n'=a\t'@x\t\"[1,2]\"\t\nb\t\t\t\"no, "
          "\"\"b\"\"\"\n-7\t\"\"\t\"[3,4]\"\t\n")},
        {"r.csv", "<k=str,n=int8>*", "[{\"k\":\"-1+2\",\"n\":1},{\"k\":\"y;z\",\"n\":2}]", "[]",
         "client_id,k,n,error\n'=a,'-1+2,1,\n'=a,\"y;z\",2,\nb,,,\"no, \"\"b\"\"\"\n-7,,,\n"},
    };
    static const char *const names[] = {"=a", "b", "-7"};
    (void)state;
    fc_error err;
    fc_column *ids = fc_column_new_texts();
    for (size_t i = 0; i < FC_COUNT_OF(names); i++) {
        fc_column_add_text(ids, fc_bytes_of(names[i]));
        fc_column_end_row(ids);
    }
    fc_failures failures = {0};
    fc_failures_add(&failures, 1, "no, \"b\"");
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *results = column_of(cases[i][1]);
        assert_ok(fc_json_read_value(fc_bytes_of(cases[i][2]), results, &err));
        assert_ok(fc_json_read_value(fc_bytes_of(cases[i][3]), results, &err));
        const fc_result_target target = {
            .path = cases[i][0], .type = results->type, .csv_text = FC_CSV_TEXT_GUARDED};
        fc_result_file *file = NULL;
        assert_ok(fc_result_file_open(&target, &file, &err));
        assert_ok(fc_result_file_add_clients(file, ids, results, &failures, &err));
        commit_and_compare(file, target.path, cases[i][4]);
        fc_column_free(results);
    }
    fc_failures_free(&failures);
    fc_column_free(ids);
}

static void rounds_are_listed_by_number(void **state) {
    static const char *const cases[][2] = {
        {"jsonl", "{\"round\":12,\"output\":{\"loss\":0.5}}\n"},
        {"json", "[\n{\"round\":12,\"output\":{\"loss\":0.5}}\n]\n"},
        {"csv", "round,loss\n12,0.5\n"},
    };
    (void)state;
    fc_error err;
    fc_result_file *file = NULL;
    fc_column *output = column_of("<loss=float32>");
    assert_ok(fc_json_read_value(fc_bytes_of("{\"loss\":0.5}"), output, &err));
    fc_result_target target = {
        .path = "rounds", .format = "xml", .by_round = true, .type = output->type};
    assert_fails(fc_result_file_open(&target, &file, &err), FC_ERR_INPUT,
                 "\"xml\" is not a format");
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        target.format = cases[i][0];
        assert_ok(fc_result_file_open(&target, &file, &err));
        assert_ok(fc_result_file_add_round(file, 12, output, NULL, &err));
        commit_and_compare(file, target.path, cases[i][1]);
    }
    fc_column_free(output);
}

static void columns_may_not_share_a_name(void **state) {
    static const char *const types[] = {"<a.b=int8,a=<b=int8>>", "<error=str,result=<error=str>>",
                                        "<_1=int8,int8>*"};
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(types); i++) {
        fc_column *column = column_of(types[i]);
        fc_result_file *file;
        const fc_result_target target = {.path = "r.csv", .type = column->type};
        assert_fails(fc_result_file_open(&target, &file, &err), FC_ERR_INPUT, "two CSV columns");
        fc_column_free(column);
    }
}

static void state_is_not_saved_under_a_header_that_would_not_read_back(void **state) {
    static const char *const cases[][2] = {{"<a.b=int8,a=<b=int8>>*", "two CSV columns"},
                                           {"<@n=int8>*", "as a formula; use .json"}};
    (void)state;
    fc_error err;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_column *column = column_of(cases[i][0]);
        assert_fails(fc_value_file_check("s.csv", column->type, &err), FC_ERR_INPUT, cases[i][1]);
        fc_column_free(column);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_client_is_listed_in_order),
        folder_test(rounds_are_listed_by_number),
        folder_test(columns_may_not_share_a_name),
        cmocka_unit_test(state_is_not_saved_under_a_header_that_would_not_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
