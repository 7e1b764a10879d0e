/* Failures that need no real broker: bad settings, silence, and errors injected into a mock. */
#include "base/clock.h"
#include "broker.h"

#include <arpa/inet.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>
#include <unistd.h>

typedef struct mock {
    rd_kafka_t *owner;
    rd_kafka_mock_cluster_t *cluster;
    fc_queue_options options;
} mock;

static int start_mock(void **state) {
    mock *self = fc_alloc(1, sizeof *self);
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    self->owner = rd_kafka_new(RD_KAFKA_PRODUCER, conf, NULL, 0);
    self->cluster = rd_kafka_mock_cluster_new(self->owner, 1);
    self->options = fresh_options(rd_kafka_mock_cluster_bootstraps(self->cluster));
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++) {
        char *name = fc_format("%s.%s", self->options.name_space, fc_topic_name(topic));
        rd_kafka_mock_topic_create(self->cluster, name, 1, 1);
        free(name);
    }
    *state = self;
    return 0;
}

static int stop_mock(void **state) {
    mock *self = *state;
    rd_kafka_mock_cluster_destroy(self->cluster);
    rd_kafka_destroy(self->owner);
    free(self);
    return 0;
}

static void settings_are_checked(void **state) {
    static const struct {
        const char *setting, *words;
    } cases[] = {
        {"compression.type=lz4", NULL},
        {"acks=all", NULL},
        {"acks=1", "\"acks\" cannot be changed"},
        {"request.required.acks=0", "cannot be changed"},
        {"enable.idempotence=false", "cannot be changed"},
        {"isolation.level=read_uncommitted", "cannot be changed"},
        {"group.id=mine", "cannot be changed"},
        {"lingre.ms=5", "unknown Kafka setting \"lingre.ms\""},
        {"linger.ms=soon", "\"linger.ms\""},
        {"max.in.flight=6", "max.in.flight"},
        {"ssl.keystore.pasword=opensesame", "unknown Kafka setting"},
        {"sasl.password opensesame", "number 1 is not key=value"},
        {"sasl.password:opensesame==", "number 1 is not key=value"},
    };
    fc_queue_options options = ((mock *)*state)->options;
    options.setting_count = 1;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err = {0};
        fc_queue *queue = NULL;
        options.settings = &cases[i].setting;
        if (cases[i].words)
            assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_INPUT, cases[i].words);
        else
            assert_ok(fc_queue_open(&options, &queue, &err));
        assert_null(strstr(err.message, "opensesame"));
        fc_queue_close(queue);
    }
}

static void secrets_are_blotted_out_of_messages(void **state) {
    static const char *const settings[] = {"sasl.password=opensesame"};
    fc_queue_options options = ((mock *)*state)->options;
    options.settings = settings;
    options.setting_count = 1;
    fc_error err;
    fc_queue *queue = open_queue(options);
    assert_fails(fc_kafka_fail(&fc_kafka_of(queue)->cluster, RD_KAFKA_RESP_ERR__AUTHENTICATION,
                               "opensesame is wrong", &err),
                 FC_ERR_SYSTEM, "********** is wrong");
    fc_queue_close(queue);
}

static void a_full_disk_is_named_and_survived(void **state) {
    enum { PRODUCE_REQUEST = 0 };
    static const char *const settings[] = {"retries=2"};
    const mock *self = *state;
    fc_queue_options options = self->options;
    options.settings = settings;
    options.setting_count = 1;
    fc_error err;
    fc_queue *queue = open_queue(options);
    for (int attempt = 0; attempt < 3; attempt++)
        rd_kafka_mock_push_request_errors(self->cluster, PRODUCE_REQUEST, 1,
                                          RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR);
    fc_record record = text_record(FC_TOPIC_TASKS, 0, "a/1/x", "value");
    assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_UNAVAILABLE, "disk is full");
    assert_ok(fc_queue_send(queue, &record, 1, &err));
    fc_queue_close(queue);
}

/* A replica that lags says that the offset is beyond its end. */
static void a_record_that_a_replica_lacks_is_not_taken_for_lost(void **state) {
    enum { FETCH_REQUEST = 1 };
    const mock *self = *state;
    fc_queue *queue = open_queue(self->options);
    const fc_scan scan = {FC_TOPIC_BLOBS,
                          .offset = send_text(queue, FC_TOPIC_BLOBS, 0, "a/1/chunk", "value"),
                          .reach = FC_SCAN_VISIBLE, .sought_key = fc_bytes_of("a/1/chunk")};
    rd_kafka_mock_push_request_errors(self->cluster, FETCH_REQUEST, 2,
                                      RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE,
                                      RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE);
    assert_keys(queue, scan, "a/1/chunk ");
    fc_queue_close(queue);
}

static void a_producer_with_a_fatal_error_is_replaced(void **state) {
    fc_error err;
    fc_queue *queue = open_queue(((mock *)*state)->options);
    const int64_t before = send_text(queue, FC_TOPIC_BLOBS, 0, "a/1/before", "value");
    fc_kafka_sender *sender = fc_kafka_of(queue)->sender;
    fc_kafka_producer *producer = NULL;
    assert_ok(fc_kafka_sender_borrow(sender, &producer, &err));
    rd_kafka_test_fatal_error(producer->client.handle,
                              RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER, "on purpose");
    fc_kafka_sender_give_back(sender);
    assert_int_equal(send_text(queue, FC_TOPIC_BLOBS, 0, "a/1/after", "value"), before + 1);
    fc_queue_close(queue);
}

static void an_unreachable_broker_is_reported_with_its_cause(void **state) {
    (void)state;
    /* A port that is ours, and on which nothing listens. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(descriptor, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &size), 0);
    char brokers[32];
    snprintf(brokers, sizeof brokers, "127.0.0.1:%d", ntohs(address.sin_port));

    fc_error err;
    fc_queue *queue = NULL;
    const fc_queue_options options = fresh_options(brokers);
    const int64_t start = fc_monotonic_ms();
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_UNAVAILABLE, "Connection refused");
    assert_in_range(fc_monotonic_ms() - start, 0, 15000);
    assert_non_null(strstr(err.message, brokers));
    close(descriptor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_are_checked),
        cmocka_unit_test(secrets_are_blotted_out_of_messages),
        cmocka_unit_test(a_full_disk_is_named_and_survived),
        cmocka_unit_test(a_record_that_a_replica_lacks_is_not_taken_for_lost),
        cmocka_unit_test(a_producer_with_a_fatal_error_is_replaced),
        cmocka_unit_test(an_unreachable_broker_is_reported_with_its_cause),
    };
    return cmocka_run_group_tests(tests, start_mock, stop_mock);
}
