/* What `run` and `results` do with the files that they are told to write. */
#include "support/cli.h"

#include <sys/stat.h>
#include <unistd.h>

#define RUN(...)                                                                                   \
    ARGS("run", ".", "--server", "server.json", "--clients", "c.csv", "--client-column", "id",     \
         __VA_ARGS__)

static const char rows[] = "id,x\na,2\nb,6\n";

static void write_training_job(void) {
    fc_test_write_file("c.csv", rows);
    free(fc_test_run_ok(
        ARGS("init", "--form", "mapreduce", "--from", "c.csv", "--client-column", "id"), NULL));
}

static void assert_file_holds(const char *path, const char *expected) {
    char *text = fc_test_read_file(path);
    assert_string_equal(text, expected);
    free(text);
}

static void an_output_replaces_no_input(void **state) {
    (void)state;
    write_training_job();
    assert_int_equal(symlink("c.csv", "link.json"), 0);
    fc_test_run_fails(RUN("--out", "./c.csv"), NULL, 2, "--out would replace c.csv");
    fc_test_run_fails(RUN("--out", "server.json"), NULL, 2, "the file of --server");
    fc_test_run_fails(RUN("--state-out", "link.json"), NULL, 2, "--state-out would replace c.csv");
    fc_test_run_fails(RUN("--out", "key", "--key-file", "key"), NULL, 2, "the file of --key-file");
    assert_int_equal(symlink(".", "here"), 0);
    const char *const spellings[] = {"new.json", "./new.json", "here//new.json"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        fc_test_run_fails(RUN("--out", "new.json", "--state-out", spellings[i]), NULL, 2,
                          "both name");
    assert_int_equal(mkdir("other", 0700), 0);
    free(fc_test_run_ok(RUN("--out", "new.json", "--state-out", "other/new.json"), NULL));
    assert_file_holds("c.csv", rows);
    free(fc_test_run_ok(RUN("--out", "/dev/null", "--state-out", "/dev/null"), NULL));
}

#define RUN_ON_PARTS(...)                                                                          \
    ARGS("run", ".", "--server", "server.json", "--clients", "c.csv", "--clients", "parts",        \
         "--client-column", "id", __VA_ARGS__)

static void an_output_stays_out_of_the_folders_of_clients_recordings_and_queues(void **state) {
    (void)state;
    write_training_job();
    assert_int_equal(mkdir("parts", 0700) | mkdir("parts/day=1", 0700) | mkdir("tape", 0700), 0);
    fc_test_write_file("linked.csv", rows);
    assert_int_equal(symlink("../linked.csv", "parts/a.csv") | symlink("parts", "alias"), 0);
    free(fc_test_run_ok(RUN_ON_PARTS("--queue", "q", "--out", "q/beside.jsonl"), NULL));

    static const struct {
        const char *flag, *path, *words;
    } cases[] = {
        {"--out", "linked.csv", "would replace parts/a.csv"},
        {"--out", "parts/new.csv", "would be read as clients"},
        {"--out", "alias/day=1/new.csv", "would be read as clients"},
        {"--state-out", "parts/state.json", "would be read as clients"},
        {"--out", "tape/out.jsonl", "the folder of --record"},
        {"--state-out", "tape/state.json", "the folder of --record"},
        {"--out", "q/fedcast/signals", "an embedded queue"},
        {"--state-out", "q/fedcast/index.db-wal", "an embedded queue"},
        {"--out", "q/fedcast/bulk/x", "an embedded queue"},
    };
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        fc_test_run_fails(
            RUN_ON_PARTS("--queue", "q", "--record", "tape", cases[i].flag, cases[i].path), NULL, 2,
            cases[i].words);
    assert_file_holds("linked.csv", rows);
    for (int again = 0; again < 2; again++)
        free(fc_test_run_ok(RUN_ON_PARTS("--out", "parts/_out.csv"), NULL));
}

/* The estimate moves halfway from 0 to the mean, 4. */
static void the_state_may_replace_the_one_that_it_began_with(void **state) {
    (void)state;
    write_training_job();
    free(fc_test_run_ok(RUN("--state-out", "server.json"), NULL));
    assert_file_holds("server.json", "{\"estimate\":2.0}\n");
}

static void an_input_without_clients_is_pointed_out(void **state) {
    (void)state;
    free(fc_test_run_ok(ARGS("init"), NULL));
    fc_test_run_fails(ARGS("run", ".", "--server", "server.json", "--clients", "-"), "", 0,
                      "the input had no clients");
}

static void assert_shell_is_refused(const char *before, const char *after, const char *words) {
    char *command = fc_format(
        "%s " FC_TEST_PROGRAM " run . --server server.json --clients - %s 2>err", before, after);
    assert_int_equal(WEXITSTATUS(system(command)), 2);
    char *said = fc_test_read_file("err");
    assert_non_null(strstr(said, words));
    free(said);
    free(command);
}

static void standard_input_costs_no_file(void **state) {
    (void)state;
    write_training_job();
    assert_shell_is_refused("", "--client-column id --out c.csv <c.csv", "--out would replace");
    assert_shell_is_refused("false |", "--out c.csv", "the pipe gave nothing");
    assert_file_holds("c.csv", rows);
}

static void an_output_replaces_no_file_of_the_job(void **state) {
    (void)state;
    write_training_job();
    fc_test_run_fails(RUN("--out", "job.json"), NULL, 2, "job.json, the job's file");
    fc_test_run_fails(RUN("--state-out", "job.json"), NULL, 2, "job.json, the job's file");
    fc_test_run_fails(RUN("--out", "client.sql"), NULL, 2, "cannot be written as .sql");
}

#define ECHO(...) ARGS("run", "echo.json", "--clients", "-", __VA_ARGS__)
#define RESULTS(...) ARGS("results", "r", "--queue", "q", __VA_ARGS__)

static const char plain_ids[] = "{\"client_id\":\"ben\",\"data\":\"=1+1\"}\n"
                                "{\"client_id\":\"-5\",\"data\":\"-5\"}\n";
static const char formula_id[] = "{\"client_id\":\"ben\",\"data\":\"=1+1\"}\n"
                                 "{\"client_id\":\"-Kx9fA\",\"data\":\"a\"}\n";

static void write_echo_job(void) {
    fc_test_write_file("echo.json",
                       "{\"format\":1,\"form\":\"broadcast\",\"client_processing\":{"
                       "\"type\":\"(<context=<>,data=str> -> <@t=str>)\",\"engine\":\"sql\","
                       "\"query\":\"SELECT value AS \\\"@t\\\" FROM data\"}}");
}

/* It must exit with `status`, print exactly `out`, and have `words`, or nothing, on stderr. */
static void assert_outcome(const char *const *arguments, const char *input, int status,
                           const char *out, const char *words) {
    fc_test_outcome outcome = fc_test_run(arguments, input);
    if (outcome.status != status || (words ? !strstr(outcome.err, words) : *outcome.err != '\0'))
        fail_with("exit %d: %s", outcome.status, outcome.err);
    assert_string_equal(outcome.out, out);
    fc_test_outcome_free(&outcome);
}

static void csv_text_is_guarded_and_counted_unless_the_user_chose(void **state) {
    static const char guarded[] = "client_id,'@t,error\nben,'=1+1,\n-5,-5,\n";
    (void)state;
    write_echo_job();
    assert_outcome(ECHO("--out-format", "csv"), plain_ids, 0, guarded, "before 2 CSV cells");
    assert_outcome(ECHO("--out-format", "csv", "--csv-text", "guarded"), plain_ids, 0, guarded,
                   NULL);
    assert_outcome(ECHO("--out-format", "csv", "--csv-text", "exact"), plain_ids, 0,
                   "client_id,@t,error\nben,=1+1,\n-5,-5,\n", NULL);
    assert_outcome(ECHO("--csv-text", "raw"), plain_ids, 2, "", "expected exact|guarded");
}

static void an_id_is_changed_only_on_request(void **state) {
    (void)state;
    write_echo_job();
    assert_outcome(ECHO("--out", "o.csv", "--queue", "q", "--run-id", "r"), formula_id, 2, "",
                   "\"-Kx9fA\" in CSV as a formula: add --csv-text exact");
    fc_test_run_fails(RESULTS("--wait"), NULL, 2, "no run");
    assert_outcome(ECHO("--out-format", "tsv"), formula_id, 2, "", "--csv-text");

    /* With a shard for each, the first client's row is ready before the second's id is seen. */
    free(fc_test_run_ok(ECHO("--queue", "q", "--run-id", "r", "--shard-size", "1"), formula_id));
    assert_outcome(RESULTS("--out", "o.csv"), NULL, 2, "", "--csv-text");
    assert_outcome(RESULTS("--out-format", "csv"), NULL, 2, "", "--csv-text");
    assert_int_equal(access("o.csv", F_OK), -1);
    assert_outcome(RESULTS("--out", "o.csv", "--csv-text", "exact"), NULL, 0, "", NULL);
    assert_file_holds("o.csv", "client_id,@t,error\nben,=1+1,\n-Kx9fA,a,\n");
    assert_outcome(RESULTS("--out", "o.csv", "--csv-text", "guarded"), NULL, 0, "", NULL);
    assert_file_holds("o.csv", "client_id,'@t,error\nben,'=1+1,\n'-Kx9fA,a,\n");
}

static void ids_that_are_not_printed_are_not_checked(void **state) {
    (void)state;
    write_training_job();
    fc_test_write_file("c.csv", "id,x\n-Kx9fA,2\n");
    free(fc_test_run_ok(RUN("--out", "rounds.csv"), NULL));
}

static void results_are_what_their_name_says(void **state) {
    /* The name, --out-format, and how the file begins. */
    static const char *const cases[][3] = {
        {"X.CSV", NULL, "round,"},          {"x.tsv", NULL, "round\t"},
        {"y.tsv", "csv", "round\t"},        {"x.json", NULL, "[\n{\"round\":1,"},
        {"y.json", "jsonl", "{\"round\":"}, {"x.ndjson", NULL, "{\"round\":"},
        {"x.Avro", "avro", "Obj\x01"},      {"out.txt", NULL, "{\"round\":"},
        {"results", "csv", "round,"},       {"run.2024-01", NULL, "{\"round\":"},
    };
    (void)state;
    write_training_job();
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        free(fc_test_run_ok(
            RUN("--out", cases[i][0], cases[i][1] ? "--out-format" : NULL, cases[i][1]), NULL));
        char *text = fc_test_read_file(cases[i][0]);
        if (strncmp(text, cases[i][2], strlen(cases[i][2])) != 0)
            fail_with("%s holds %s", cases[i][0], text);
        free(text);
    }
    write_echo_job();
    assert_outcome(ECHO("--out-format", "json"), "", 0, "[]\n", "no clients");
    assert_outcome(ECHO("--out", "/dev/stdout", "--out-format", "json"), plain_ids, 0,
                   "[\n{\"client_id\":\"ben\",\"result\":{\"@t\":\"=1+1\"}},\n"
                   "{\"client_id\":\"-5\",\"result\":{\"@t\":\"-5\"}}\n]\n",
                   NULL);
}

static void a_name_that_promises_another_format_is_refused(void **state) {
    static const char *const names[] = {"x.orc",    "X.XLSX", "x.csv.gz", "x.json.gz",
                                        "x.sqlite", "x.npy",  "x.pt",     "x.yaml"};
    (void)state;
    write_training_job();
    for (size_t i = 0; i < FC_COUNT_OF(names); i++) {
        fc_test_run_fails(RUN("--out", names[i]), NULL, 2, "use .jsonl, .json, .csv");
        fc_test_run_fails(RUN("--out", names[i], "--out-format", "csv"), NULL, 2, "use .jsonl");
        assert_outcome(RUN("--state-out", names[i]), NULL, 2, "",
                       ".json, .csv, .tsv, .safetensors or .npz");
        assert_int_equal(access(names[i], F_OK), -1);
    }
    fc_test_run_fails(RUN("--out", "x.safetensors"), NULL, 2, "cannot be written as .safetensors");
    fc_test_run_fails(RUN("--state-out", "x.avro"), NULL, 2, "cannot be saved as .avro");
    fc_test_run_fails(RUN("--out", "x.csv", "--out-format", "avro"), NULL, 2,
                      "x.csv: its name says csv, but --out-format says avro");
    assert_outcome(RUN("--out-format", "avro", "--state-out", "-"), NULL, 2, "", "and spoil it");
}

static void server_data_in_another_format_is_named_as_such(void **state) {
    const char *const *const run =
        ARGS("run", ".", "--server", "s.parquet", "--clients", "c.csv", "--client-column", "id");
    (void)state;
    write_training_job();
    fc_test_run_fails(run, NULL, 2, "No such file");
    fc_test_write_file("s.parquet", "PAR1");
    fc_test_run_fails(run, NULL, 2, "s.parquet: server data cannot be read from .parquet; use");
    /* As the first release saved it under this name. */
    fc_test_write_file("s.parquet", "{\"estimate\":2.0}\n");
    free(fc_test_run_ok(run, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(an_output_replaces_no_input),
        folder_test(an_output_stays_out_of_the_folders_of_clients_recordings_and_queues),
        folder_test(the_state_may_replace_the_one_that_it_began_with),
        folder_test(an_input_without_clients_is_pointed_out),
        folder_test(standard_input_costs_no_file),
        folder_test(an_output_replaces_no_file_of_the_job),
        folder_test(csv_text_is_guarded_and_counted_unless_the_user_chose),
        folder_test(an_id_is_changed_only_on_request),
        folder_test(ids_that_are_not_printed_are_not_checked),
        folder_test(results_are_what_their_name_says),
        folder_test(a_name_that_promises_another_format_is_refused),
        folder_test(server_data_in_another_format_is_named_as_such),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
