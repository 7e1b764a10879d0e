/* One broker with Kafka's default replication for its log of transactions. */
#include "broker.h"
#include "support/cli.h"

static void doctor_and_a_writer_name_the_setting(void **state) {
    static const char cause[] = "no transactions: transaction.state.log.replication.factor is 3";
    (void)state;
    const printed_line brokers = own_cluster("address");
    fc_test_outcome outcome = fc_test_run(ARGS("doctor", "--brokers", brokers.text), NULL);
    assert_int_equal(outcome.status, 1);
    assert_non_null(strstr(outcome.out, cause));
    fc_test_outcome_free(&outcome);

    fc_error err;
    fc_writer *writer;
    fc_queue *queue = open_queue(fresh_options(brokers.text));
    assert_fails(fc_writer_open(queue, "writer", &writer, &err), FC_ERR_SYSTEM, cause);
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doctor_and_a_writer_name_the_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
