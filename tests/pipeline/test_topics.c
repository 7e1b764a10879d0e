/* Users' own topics through the C API, with kcat at both ends. tests/crosscheck has the commands.
 */
#include "kafka/broker.h"
#include "workload.h"

#include <fedcast/data.h>
#include <fedcast/run.h>

static void kcat(const char *arguments) {
    const char *command = keep(fc_format("kcat -b %s %s", shared_brokers(), arguments));
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static bool count_outcome(const fc_outcome *outcome, void *count) {
    *(int *)count += outcome->value != NULL;
    return true;
}

static void a_run_reads_one_topic_and_writes_another(void **state) {
    (void)state;
    const char *in = keep(fc_format("%s-in", rig_namespace()));
    const char *out = keep(fc_format("%s-out", rig_namespace()));
    /* This makes the topic, which the broker would not do for kcat. */
    succeed("run jobs/plain.json --clients %s --out kafka:%s --topic-brokers %s",
            clients_file((clients){0, 0}), in, shared_brokers());
    fc_test_write_file("in", "a:{\"client_id\":1,\"data\":1}\n"
                             "a:{\"client_id\":1,\"data\":2}\n"
                             "b:{\"client_id\":2,\"data\":3}\n");
    kcat(keep(fc_format("-P -K: -t %s -l in", in)));

    fc_error err;
    fc_job *job = NULL;
    int outcomes = 0;
    assert_ok(fc_job_load("jobs/plain.json", &job, &err));
    fc_run *run = fc_run_new(job);
    fc_run_set_clients_file(run, keep(fc_format("kafka:%s", in)), NULL);
    fc_run_set_out_topic(run, out);
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "needs brokers");
    fc_run_set_topic_brokers(run, shared_brokers());
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "is repeated");
    fc_clients_set_keep(fc_run_clients(run), "latest");

    fc_data *data = fc_data_new();
    fc_data_set_queue_folder(data, "other");
    fc_data_set_topic_brokers(data, shared_brokers());
    assert_ok(fc_data_add(data, "set", fc_run_clients(run), false, &err));
    fc_data_free(data);
    assert_ok(fc_run_execute(run, count_outcome, &outcomes, &err));
    fc_clients_add_schema(fc_run_clients(run), "7=absent.avsc");
    assert_fails(fc_run_execute(run, NULL, NULL, &err), FC_ERR_INPUT, "absent.avsc");
    fc_run_free(run);
    fc_job_free(job);

    assert_int_equal(outcomes, 2);
    kcat(keep(fc_format("-C -c2 -q -t %s -f '%%k %%s\\n' | sort >out", out)));
    assert_string_equal(keep(fc_test_read_file("out")), "1 {\"client_id\":\"1\",\"result\":15}\n"
                                                        "2 {\"client_id\":\"2\",\"result\":22}\n");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {rig_test(a_run_reads_one_topic_and_writes_another)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
