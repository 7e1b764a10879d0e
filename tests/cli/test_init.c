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
        {"id", "id,a<b,\"c,d\",\"e\nf\",,x,X,y,y,z\na,9,9,9,9,9,9,9,9,1\na,9,9,9,9,9,9,9,9,2\n",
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

static void columns_that_are_left_out_are_named(void **state) {
    (void)state;
    fc_test_write_file("s.csv", "id,a=b,n\nx,1,2\n");
    fc_test_run_fails(ARGS("init", "--from", "s.csv", "--client-column", "id"), NULL, 0,
                      "column 2 is left out until it is renamed: the field name \"a=b\"");
}

static void the_guess_is_shown(void **state) {
    (void)state;
    fc_test_write_file("s.csv", "id,phone,land,n\nx,+49 170 123,NO,2\nx,+49 171 456,NO,3\n");
    fc_test_run_fails(ARGS("init", "--from", "s.csv", "--client-column", "id"), NULL, 0,
                      "read as <phone=str,land=str,n=int64>\nThe job averages \"n\"\n");
}

static void a_gap_among_numbers_is_named_however_late(void **state) {
    static const char *const gaps[] = {"NA", "", "n/a", "NULL", "unknown"};
    const char *const *init = ARGS("init", "job", "--from", "s.csv", "--client-column", "id");
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(gaps); i++) {
        fc_buffer file = {0};
        fc_buffer_append_text(&file, "id,n,pressure\n");
        for (int row = 0; row < 150000; row++)
            fc_buffer_append_text(&file, "x,1,1018.5\n");
        fc_buffer_printf(&file, "x,1,%s\n", gaps[i]);
        fc_test_write_bytes("s.csv", fc_buffer_bytes(&file));
        char *message = fc_format("s.csv: line 150002: column \"pressure\": \"%s", gaps[i]);
        fc_test_run_fails(init, NULL, 2, message);
        free(message);
        fc_buffer_free(&file);
    }
    fc_test_write_file("s.csv", "id,n,pressure\nx,1,1.5\nx,NA,2.5\n");
    fc_test_run_fails(init, NULL, 0,
                      "left out: line 3: column \"n\": \"NA\" is not int64 like the other cells");
    assert_job_prints(ARGS("init", "other", "--from", "s.csv", "--client-column", "id"),
                      "{\"client_id\":\"x\",\"result\":{\"count\":2,\"mean\":2.0,");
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
    fc_test_run_fails(ARGS("init", "job", "--from", "s.csv"), NULL, 2, "go together");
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
        folder_test(columns_that_are_left_out_are_named),
        folder_test(the_guess_is_shown),
        folder_test(a_gap_among_numbers_is_named_however_late),
        folder_test(a_useless_sample_is_refused),
        folder_test(nothing_is_replaced_or_left_half_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
