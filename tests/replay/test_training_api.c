/* Steps, cohorts and what a run saves, through the public API alone. */
#include "support/support.h"

#include <fedcast/data.h>
#include <fedcast/run.h>

#include <inttypes.h>

#define SQL(type, query) "{\"type\":\"" type "\",\"engine\":\"sql\",\"query\":\"" query "\"}"
#define ZERO SQL("( -> int64)", "SELECT 0")
#define UPDATE(state)                                                                              \
    SQL("(<s=int64,r=int64> -> <state=int64,output=int64>)",                                       \
        "SELECT " state " AS state, r AS output FROM input")
#define CHECK_WORK SQL("(<d=<y=int64>*,s=int64> -> int64)", "SELECT sum(y) * value FROM d, s")
#define TRAIN_WORK                                                                                 \
    SQL("(<x=int64,s=int64,n=int64> -> <u=int64,n=int64>)",                                        \
        "SELECT x * (n + 1) AS u, n + 1 AS n FROM input")

/* The first step's clients have another type than the second's. */
static const char job_text[] =
    "{\"format\":1,\"form\":\"steps\",\"initialize\":" ZERO
    ",\"client_state\":{\"initialize\":" ZERO
    "},\"steps\":[{\"name\":\"check\",\"every\":3,\"work\":" CHECK_WORK
    ",\"aggregate\":\"sum\",\"update\":" UPDATE(
        "s") "},"
             "{\"name\":\"train\",\"uses_client_state\":true,\"work\":" TRAIN_WORK
             ",\"aggregate\":\"max\",\"update\":" UPDATE("s + r") "}]}";

static fc_job *load_job(void) {
    fc_error err;
    fc_job *job;
    fc_test_write_file("job.json", job_text);
    assert_ok(fc_job_load("job.json", &job, &err));
    return job;
}

static void add_client(fc_run *run, const char *id, int64_t number) {
    fc_error err;
    fc_tensor *tensor;
    fc_value *value;
    assert_ok(fc_tensor_new(FC_INT64, NULL, 0, &tensor, &err));
    *(int64_t *)fc_tensor_mutable_data(tensor) = number;
    assert_ok(fc_value_take_tensor(&tensor, &value, &err));
    assert_ok(fc_run_add_client(run, id, value, &err));
    fc_value_free(value);
}

static void name_held_out_rows(fc_clients *clients) {
    fc_test_write_file("held.csv", "user,y\nt,4\nu,6\n");
    fc_clients_add_file(clients, "held.csv");
    fc_clients_set_column(clients, "user");
}

static bool note_round(const fc_outcome *outcome, void *text) {
    assert_true(!outcome->client_id && !outcome->error);
    fc_buffer_printf(text, "%" PRId64 ":", outcome->round);
    const fc_type *type = outcome->value ? fc_value_type(outcome->value) : NULL;
    for (size_t i = 0; type && i < fc_type_child_count(type); i++) {
        const int64_t *number = fc_tensor_data(fc_value_tensor(fc_value_child(outcome->value, i)));
        fc_buffer_printf(text, " %s=%" PRId64, fc_type_field_name(type, i), *number);
    }
    fc_buffer_append_text(text, "; ");
    return true;
}

static void note_remark(void *text, const char *remark) {
    fc_buffer_append_text(text, remark);
}

static void assert_rounds(fc_run *run, const char *expected) {
    fc_error err;
    fc_buffer text = {0};
    assert_ok(fc_run_execute(run, note_round, &text, &err));
    assert_string_equal(fc_buffer_text(&text), expected);
    fc_buffer_free(&text);
}

static void assert_file(const char *path, const char *expected) {
    char *text = fc_test_read_file(path);
    assert_string_equal(text, expected);
    free(text);
}

static void a_run_goes_on_from_what_it_saved(void **state) {
    (void)state;
    fc_error err;
    fc_job *job = load_job();
    fc_run *run = fc_run_new(job);
    fc_clients *held_out;
    assert_fails(fc_run_step_clients(run, "test", &held_out, &err), FC_ERR_INPUT, "test");
    assert_ok(fc_run_step_clients(run, "check", &held_out, &err));
    name_held_out_rows(held_out);
    add_client(run, "a", 5);
    add_client(run, "b", 7);
    fc_test_write_file("k.jsonl", "[\"a\"]\n[]\n[\"b\",\"a\"]\n[\"b\"]\n");
    fc_run_set_cohorts_file(run, "k.jsonl");
    fc_run_set_rounds(run, 2);
    fc_run_set_state_out(run, "m.safetensors");
    fc_run_set_client_state_out(run, "held.csv");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "would replace held.csv");
    fc_run_set_client_state_out(run, "n.csv");
    assert_rounds(run, "1: train=5; 2:; ");
    assert_file("n.csv", "client_id,value\na,1\n");

    fc_buffer remarks = {0};
    fc_run_set_remark_handler(run, note_remark, &remarks);
    fc_run_set_server_file(run, "m.safetensors");
    fc_run_set_client_state_file(run, "n.csv");
    fc_run_set_state_out(run, "m.json");
    fc_run_set_save_every(run, 3);
    fc_run_set_cohorts_out(run, "took-part.jsonl");
    assert_rounds(run, "3: check=50 train=10; 4: train=14; ");
    assert_non_null(strstr(fc_buffer_text(&remarks), "begins with round 3"));
    assert_file("m-3.json", "15\n");
    assert_file("m.json", "29\n");
    assert_file("n.csv", "client_id,value\na,2\nb,2\n");
    assert_file("took-part.jsonl", "[]\n[]\n[\"a\",\"b\"]\n[\"b\"]\n");

    fc_run_set_database_out(run, "o.db");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "trains no table");
    fc_buffer_free(&remarks);
    fc_run_free(run);
    fc_job_free(job);
}

static void a_step_takes_a_data_set(void **state) {
    (void)state;
    fc_error err;
    fc_type *type;
    fc_clients *clients;
    fc_data *data = fc_data_new();
    fc_data_set_queue_folder(data, "queue");
    assert_ok(fc_type_parse("<y=int64>*", &type, &err));
    assert_ok(fc_clients_new(type, &clients, &err));
    name_held_out_rows(clients);
    assert_ok(fc_data_add(data, "held", clients, false, &err));

    fc_job *job = load_job();
    fc_run *run = fc_run_new(job);
    fc_run_set_queue_folder(run, "queue");
    add_client(run, "a", 5);
    assert_fails(fc_run_set_step_data(run, "train", "held", &err), FC_ERR_INPUT, "before adding");
    assert_ok(fc_run_set_step_data(run, "check", "held", &err));
    fc_run_set_first_round(run, 5);
    fc_run_set_rounds(run, 2);
    fc_run_set_sample_rate(run, 1e-12);
    assert_rounds(run, "5:; 6: check=0; ");
    fc_run_set_sample_rate(run, 0);
    assert_rounds(run, "5: train=5; 6: check=50 train=10; ");
    fc_run_free(run);
    fc_job_free(job);
    fc_clients_free(clients);
    fc_type_free(type);
    fc_data_free(data);
}

static bool note_outcome(const fc_outcome *outcome, void *text) {
    const int64_t *number = fc_tensor_data(fc_value_tensor(outcome->value));
    fc_buffer_printf(text, "%s=%" PRId64 " ", outcome->client_id ? outcome->client_id : "server",
                     *number);
    return true;
}

/* clang-format off */
static const char shares_text[] =
    "{\"format\":1,\"form\":\"broadcast\",\"before\":[{\"name\":\"total\",\"aggregate\":\"sum\""
    ",\"work\":" SQL("(<x=int64,c=<>> -> int64)", "SELECT * FROM x")
    ",\"update\":" SQL("(<s=<>,r=int64> -> int64)", "SELECT * FROM r") "}]"
    ",\"client_processing\":" SQL("(<t=int64,x=int64> -> int64)", "SELECT 100 * x / t FROM input")
    ",\"server_result\":" SQL("(int64 -> int64)", "SELECT * FROM input") "}";
/* clang-format on */

static void the_servers_result_follows_the_clients(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    fc_buffer text = {0};
    fc_test_write_file("job.json", shares_text);
    assert_ok(fc_job_load("job.json", &job, &err));
    fc_run *run = fc_run_new(job);
    add_client(run, "a", 5);
    add_client(run, "b", 15);
    assert_ok(fc_run_execute(run, note_outcome, &text, &err));
    assert_string_equal(fc_buffer_text(&text), "a=25 b=75 server=20 ");
    fc_buffer_free(&text);
    fc_run_free(run);
    fc_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_run_goes_on_from_what_it_saved),
        folder_test(a_step_takes_a_data_set),
        folder_test(the_servers_result_follows_the_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
