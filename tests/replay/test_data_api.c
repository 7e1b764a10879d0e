/* Data sets and files of clients, through the public API alone. */
#include "support/support.h"

#include <fedcast/data.h>
#include <fedcast/run.h>

#include <inttypes.h>

static fc_job *new_job(void) {
    fc_error err;
    fc_type *type;
    fc_job_computation *total;
    fc_job *job;
    assert_ok(fc_type_parse("(<c=<>,data=<x=int64>*> -> int64)", &type, &err));
    assert_ok(fc_job_computation_new_sql(type, "SELECT sum(x) FROM data", &total, &err));
    assert_ok(fc_job_new_broadcast(NULL, total, "c", "data", &job, &err));
    fc_job_computation_free(total);
    fc_type_free(type);
    return job;
}

static bool note_result(const fc_outcome *outcome, void *text) {
    const int64_t *total = fc_tensor_data(fc_value_tensor(outcome->value));
    fc_buffer_printf(text, "%s=%" PRId64 " ", outcome->client_id, *total);
    return true;
}

static void assert_totals(fc_run *run) {
    fc_error err;
    fc_buffer text = {0};
    assert_ok(fc_run_execute(run, note_result, &text, &err));
    assert_string_equal(fc_buffer_text(&text), "a=5 b=2 ");
    fc_buffer_free(&text);
}

static void name_files(fc_clients *clients) {
    fc_test_write_file("one.dat", "a,1,left\nb,2,right\n");
    fc_test_write_file("two.dat", "a,4,up\n");
    fc_clients_add_file(clients, "one.dat");
    fc_clients_add_file(clients, "two.dat");
    fc_clients_set_format(clients, "csv");
    fc_clients_add_csv_option(clients, "columns", "user,x,note");
    fc_clients_set_column(clients, "user");
}

static void a_run_reads_several_files_as_it_is_told(void **state) {
    (void)state;
    fc_job *job = new_job();
    fc_run *run = fc_run_new(job);
    name_files(fc_run_clients(run));
    assert_totals(run);
    fc_run_free(run);
    fc_job_free(job);
}

static void rows_without_an_id_are_refused_or_skipped(void **state) {
    (void)state;
    fc_error err;
    fc_job *job = new_job();
    fc_run *run = fc_run_new(job);
    fc_test_write_file("gaps.csv", "user,x\na,5\n,9\nb,2\n");
    fc_run_set_clients_file(run, "gaps.csv", "user");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "line 3");
    fc_clients_set_skip_missing_ids(fc_run_clients(run), true);
    assert_totals(run);
    fc_run_free(run);
    fc_job_free(job);
}

static void each_file_may_be_a_client(void **state) {
    (void)state;
    fc_job *job = new_job();
    fc_run *run = fc_run_new(job);
    fc_test_write_file("a.csv", "x\n1\n4\n");
    fc_test_write_file("b.csv", "x\n2\n");
    fc_clients_add_file(fc_run_clients(run), "a.csv");
    fc_clients_add_file(fc_run_clients(run), "b.csv");
    fc_clients_set_one_per_file(fc_run_clients(run), true);
    assert_totals(run);
    fc_run_free(run);
    fc_job_free(job);
}

static void note_description(const fc_data_description *set, void *text) {
    fc_buffer_printf(text, "%s %s %" PRId64 ";", set->name, set->type, set->clients);
}

static void a_data_set_is_added_listed_run_and_removed(void **state) {
    (void)state;
    fc_error err;
    fc_type *type;
    fc_clients *clients;
    assert_ok(fc_type_parse("<note=str,x=int64>*", &type, &err));
    assert_ok(fc_clients_new(type, &clients, &err));
    fc_data *data = fc_data_new();
    assert_fails(fc_data_add(data, "none", clients, false, &err), FC_ERR_INPUT, "need a queue");
    fc_data_set_queue_folder(data, "queue");
    assert_ok(fc_data_add(data, "none", clients, false, &err));
    name_files(clients);
    assert_ok(fc_data_add(data, "shop", clients, false, &err));
    assert_fails(fc_data_add(data, "none", clients, false, &err), FC_ERR_INPUT, "other clients");

    fc_buffer listed = {0};
    assert_ok(fc_data_list(data, note_description, &listed, &err));
    assert_string_equal(fc_buffer_text(&listed),
                        "none <note=str,x=int64>* 0;shop <note=str,x=int64>* 2;");

    fc_job *job = new_job();
    fc_run *run = fc_run_new(job);
    fc_run_set_queue_folder(run, "queue");
    fc_run_set_data(run, "shop");
    assert_totals(run);
    assert_ok(fc_data_remove(data, "shop", &err));
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "it has been removed");
    fc_run_set_clients_file(run, "one.dat", "user");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "give one of them");

    fc_run_free(run);
    fc_job_free(job);
    fc_buffer_free(&listed);
    fc_data_free(data);
    fc_clients_free(clients);
    fc_type_free(type);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_run_reads_several_files_as_it_is_told),
        folder_test(rows_without_an_id_are_refused_or_skipped),
        folder_test(each_file_may_be_a_client),
        folder_test(a_data_set_is_added_listed_run_and_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
