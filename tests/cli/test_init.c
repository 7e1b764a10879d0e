/* init, and the commands that it prints. Expected results are worked out by hand. */
#include "support/cli.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *const engines[] = {"sql", "native"};

/* Gives the printed commands to a shell, and checks how their output starts. */
static void assert_job_prints(const char *const *init, const char *expected) {
    char *commands = fc_test_run_ok(init, NULL);
    fc_test_write_file("commands", commands);
    if (system("sh -e commands >results") != 0) fail_with("failed: %s", commands);
    char *results = fc_test_read_file("results");
    if (strncmp(results, expected, strlen(expected)) != 0)
        fail_with("%s printed:\n%s", commands, results);
    free(results);
    free(commands);
}

static void every_variant_runs_as_it_is(void **state) {
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(engines); i++) {
        char *folder = fc_format("it's a/$%s job", engines[i]);
        assert_job_prints(
            ARGS("init", folder, "--engine", engines[i]),
            "{\"client_id\":\"attic\",\"result\":{\"count\":3,\"mean\":23.0,\"above\":2}}\n"
            "{\"client_id\":\"cellar\",\"result\":{\"count\":2,\"mean\":11.5,\"above\":0}}\n"
            "{\"client_id\":\"kitchen\",\"result\":{\"count\":3,\"mean\":20.5,\"above\":1}}\n");
        free(folder);
        /* The eight readings add up to 153.5. */
        assert_job_prints(ARGS("init", engines[i], "--form", "mapreduce", "--engine", engines[i]),
                          "{\"round\":1,\"output\":{\"estimate\":0.0,\"error\":19.1875}}\n"
                          "{\"round\":2,\"output\":{\"estimate\":9.59375,\"error\":9.59375}}\n");
    }
    assert_job_prints(ARGS("init", "--", "-x/"), "{\"client_id\":\"attic\"");
}

static void a_sample_gives_the_types(void **state) {
    (void)state;
    fc_test_write_file("s.csv",
                       "n,Shop,price,zip,open,note\n1,a,2.5,01234,true,x\n2,b,3,99,false,7\n");
    free(fc_test_run_ok(ARGS("init", "--from", "s.csv", "--client-column", "shop"), NULL));
    char *summary = fc_test_run_ok(ARGS("summary", "."), NULL);
    assert_non_null(strstr(summary, "data=<n=int64,price=float64,zip=str,open=bool,note=str>*"));
    free(summary);
}

static void awkward_samples_give_working_jobs(void **state) {
    static const struct {
        const char *client_column, *csv, *mean;
    } cases[] = {
        {"id", "id,select\na,1\na,2\n", "1.5"},
        {"id", "id,threshold,estimate\na,1,0\na,2,0\n", "1.5"},
        {"id", "id,\"say \"\"hi\"\"; -- \\ */ ?\?/ %s @V'\"\na,1\na,2\n", "1.5"},
        {"the id", "the id,größe [m²] (a.b)*\na,1\na,2\n", "1.5"},
        {"--id", "--id,rowid\na,4\na,5\n", "4.5"},
        {"id", "id,a<b,\"c,d\",\"e\nf\",,x,X,y,y,z\na,1,9,9,9,9,9,9,9,9\na,2,9,9,9,9,9,9,9,9\n",
         "1.5"},
        {"id", "\xEF\xBB\xBFSales;;\r\n;;\r\nID;n;Preis\r\na;7;1,5\r\n;;\r\na;7;3,5\r\n", "2.5"},
        {"id", "id,word\na,né\na,no\n", "2.5"},
        {"id", "id,word,ok\na,x,true\na,y,false\n", "0.5"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases) * FC_COUNT_OF(engines); i++) {
        char *folder = fc_format("job%zu", i);
        char *column = fc_format("--client-column=%s", cases[i / 2].client_column);
        char *expected =
            fc_format("{\"client_id\":\"a\",\"result\":{\"count\":2,\"mean\":%s,\"above\":0}}\n",
                      cases[i / 2].mean);
        fc_test_write_file("my export.txt", cases[i / 2].csv);
        assert_job_prints(
            ARGS("init", folder, "--from", "my export.txt", column, "--engine", engines[i % 2]),
            expected);
        free(expected);
        free(column);
        free(folder);
    }
}

static void every_column_gets_a_name(void **state) {
    (void)state;
    fc_test_write_file("s.csv", ",id,a=b,n,n,none\n0,x,1,2,3,\n1,x,1,2,3,\n");
    fc_test_run_fails(ARGS("init", "--from", "s.csv", "--client-column", "id"), NULL, 0,
                      "read as <a_b=int64,n_3=int64,n_4=int64,none=str?>");
}

#define ROWS_OF "--client-column", "id"

static void every_shape_of_clients_gives_a_working_job(void **state) {
    static const struct {
        const char *name, *content, *result;
        const char *options[6];
    } cases[] = {
        {"a.csv", "id,x\na,NA\nb,1\n", "0,\"mean\":null", {ROWS_OF}},
        {"a.csv", "id,none,x,y\na,,NaN,1\na,,0.5,\na,,1,4\n", "2,\"mean\":2.5", {ROWS_OF}},
        {"a.csv", "id,none\na,\na,\n", "2,\"mean\":1.0", {ROWS_OF}},
        {"a.csv", "id,day\na,2024-01-31\na,\n", "1,\"mean\":10.0", {ROWS_OF}},
        {"a.txt",
         "a\t3\n",
         "1,\"mean\":3.0",
         {ROWS_OF, "--csv", "columns=id,it's $x", "--csv", "separator=\t"}},
        {"a.csv", "x\n1\n2\n", "2,\"mean\":1.5", {"--client-per-file"}},
        {"a.log",
         "{\"id\":\"a\",\"x\":1,\"o\":[{\"p\":1}]}\n{\"id\":\"a\"}\n",
         "1,\"mean\":1.0",
         {ROWS_OF, "--clients-format", "jsonl"}},
        {"a.jsonl", "{\"client_id\":\"a\",\"data\":7}", "1,\"mean\":7.0", {NULL}},
        {"a.jsonl",
         "{\"client_id\":\"a\",\"data\":[1,2]}\n{\"client_id\":\"b\",\"data\":[]}",
         "2,\"mean\":1.5",
         {NULL}},
        {"a.jsonl",
         "{\"client_id\":\"a\",\"data\":{\"w\":[\"ab\",\"c\"],\"m\":[[1],[2]]}}",
         "2,\"mean\":1.5",
         {NULL}},
        {"a.jsonl",
         "{\"client_id\":\"a\",\"data\":[{\"x\":0.5},{\"x\":null}]}",
         "1,\"mean\":0.5",
         {NULL}},
        {"a.json",
         "{\"users\":[\"a\"],\"num_samples\":[2],"
         "\"user_data\":{\"a\":{\"x\":[[0.5,1],[2,3]],\"y\":[3,4]}}}",
         "2,\"mean\":3.5",
         {"--clients-format", "leaf"}},
    };
    static const char *const forms[] = {"broadcast", "mapreduce"};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases) * 4; i++) {
        const char *const *more = cases[i / 4].options;
        const bool has_rounds = i / 2 % 2;
        char *folder = fc_format("job%zu", i);
        char *expected = has_rounds ? fc_strdup("{\"round\":1,\"output\":{\"estimate\":0.0,")
                                    : fc_format("{\"client_id\":\"a\",\"result\":{\"count\":%s,",
                                                cases[i / 4].result);
        fc_test_write_file(cases[i / 4].name, cases[i / 4].content);
        assert_job_prints(ARGS("init", folder, "--from", cases[i / 4].name, "--engine",
                               engines[i % 2], "--form", forms[has_rounds], more[0], more[1],
                               more[2], more[3], more[4], more[5]),
                          expected);
        free(expected);
        free(folder);
    }
}

static void tff_client_data_gives_its_features(void **state) {
    static const char file[] = FC_SOURCE_DIR "/tests/fixtures/binary/client-data.sqlite";
    (void)state;
    fc_test_run_fails(ARGS("init", "shown", "--from", file, "--split", "train"), NULL, 0,
                      "read as <label=int64,pixels=float32[4],tokens=str[?]>");
    assert_job_prints(
        ARGS("init", "job", "--from", file, "--split", "train"),
        "{\"client_id\":\"Empty\",\"result\":{\"count\":0,\"mean\":null,\"above\":0}}\n"
        "{\"client_id\":\"a\",\"result\":{\"count\":1,\"mean\":2.0,\"above\":0}}\n"
        "{\"client_id\":\"b\",\"result\":{\"count\":2,\"mean\":149.5,\"above\":1}}\n");

    /* One more example, with only the int64 feature "new", which holds 5. */
    char *change =
        fc_format("cp '%s' more.db && sqlite3 more.db \"INSERT INTO examples VALUES ('test', 'a', "
                  "x'0a0e0a0c0a036e657712051a030a0105')\"",
                  file);
    assert_int_equal(system(change), 0);
    free(change);
    fc_test_run_fails(ARGS("init", "gaps", "--from", "more.db", "--split", "test"), NULL, 0,
                      "new=int64?,");
}

static void the_guess_is_shown(void **state) {
    (void)state;
    fc_test_write_file("s.csv", "id,phone,land,n\nx,+49 170 123,NO,2\nx,+49 171 456,NO,3\n");
    fc_test_run_fails(ARGS("init", "--from", "s.csv", "--client-column", "id"), NULL, 0,
                      "read as <phone=str,land=str,n=int64>\nThe job averages \"n\"\n");
}

static void a_missing_value_is_seen_however_late(void **state) {
    (void)state;
    fc_buffer file = {0};
    fc_buffer_append_text(&file, "id,pressure\n");
    for (int row = 0; row < 150000; row++)
        fc_buffer_append_text(&file, "x,1018.5\n");
    fc_test_write_bytes("first.csv", fc_buffer_bytes(&file));
    fc_buffer_append_text(&file, "x,NA\n");
    fc_test_write_bytes("second.csv", fc_buffer_bytes(&file));
    fc_buffer_free(&file);
    assert_job_prints(ARGS("init", "job", "--from", "first.csv", "--from", "second.csv", ROWS_OF),
                      "{\"client_id\":\"x\",\"result\":{\"count\":300000,\"mean\":1018.5,");
}

static void write_wide_sample(size_t columns) {
    fc_buffer text = {0};
    fc_buffer_append_text(&text, "id");
    for (size_t i = 0; i < columns; i++)
        fc_buffer_printf(&text, ",c%zu", i);
    fc_buffer_append_text(&text, "\na");
    for (size_t i = 0; i < columns; i++)
        fc_buffer_append_text(&text, ",1");
    fc_test_write_bytes("s.csv", fc_buffer_bytes(&text));
    fc_buffer_free(&text);
}

static void a_useless_sample_is_refused(void **state) {
    (void)state;
    const char *const *init = ARGS("init", "job", "--from", "s.csv", "--client-column", "id");
    fc_test_run_fails(init, NULL, 2, "s.csv");
    fc_test_run_fails(ARGS("init", "job", ROWS_OF), NULL, 2, "need --from");
    fc_test_write_file("s.csv", "id,n\nx,1\n,2\n");
    fc_test_run_fails(init, NULL, 2, "line 3");
    fc_test_run_fails(ARGS("init", "job", "--from", "s.csv"), NULL, 2, "--client-column");
    fc_test_write_file("s.csv", "who,n\nx,1\n");
    fc_test_run_fails(init, NULL, 2, "no column is called \"id\"");
    fc_test_write_file("s.csv", "id\nx\n");
    fc_test_run_fails(init, NULL, 2, "no column of data");
    write_wide_sample(2001);
    fc_test_run_fails(init, NULL, 2, "the limit is 2000");
    assert_int_not_equal(access("job", F_OK), 0);
    write_wide_sample(2000);
    assert_job_prints(init, "{\"client_id\":\"a\",\"result\":{\"count\":1,\"mean\":1.0,");
}

static void nothing_is_replaced_or_left_half_done(void **state) {
    (void)state;
    fc_test_write_file("job.json", "mine");
    fc_test_run_fails(ARGS("init"), NULL, 2, "./job.json exists");
    char *kept = fc_test_read_file("job.json");
    assert_string_equal(kept, "mine");
    free(kept);
    assert_int_not_equal(access("clients.csv", F_OK), 0);

    assert_int_equal(mkdir("linked", 0700), 0);
    assert_int_equal(symlink("../elsewhere", "linked/server.json"), 0);
    fc_test_run_fails(ARGS("init", "linked"), NULL, 2, "linked/server.json exists");
    assert_int_not_equal(access("elsewhere", F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_variant_runs_as_it_is),
        folder_test(a_sample_gives_the_types),
        folder_test(awkward_samples_give_working_jobs),
        folder_test(every_column_gets_a_name),
        folder_test(every_shape_of_clients_gives_a_working_job),
        folder_test(tff_client_data_gives_its_features),
        folder_test(the_guess_is_shown),
        folder_test(a_missing_value_is_seen_however_late),
        folder_test(a_useless_sample_is_refused),
        folder_test(nothing_is_replaced_or_left_half_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
