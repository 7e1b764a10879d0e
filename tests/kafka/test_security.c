/* TLS, SASL and ACLs, on a cluster from `ops/kafka start --secure`. */
#include "base/clock.h"
#include "broker.h"
#include "queue/user_topic.h"
#include "support/cli.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

typedef struct login {
    printed_line brokers;
    char certificate[4200], mechanism[64], password[128];
    const char *settings[5];
    fc_queue_options options;
} login;

/* TLS alone if `mechanism` is NULL; the right password if `password` is. */
static void prepare(login *self, const char *mechanism, const char *password) {
    self->brokers = own_cluster(mechanism ? "address sasl" : "address ssl");
    self->options = fresh_options(self->brokers.text);
    self->options.settings = self->settings;
    self->options.setting_count = mechanism ? 5 : 2;
    snprintf(self->certificate, sizeof self->certificate, "ssl.ca.location=%s/certificate.pem",
             own_cluster_folder());
    self->settings[0] = mechanism ? "security.protocol=SASL_SSL" : "security.protocol=SSL";
    self->settings[1] = self->certificate;
    if (!mechanism) return;

    char *path = fc_format("%s/password", own_cluster_folder());
    char *right = fc_test_read_file(path);
    right[strcspn(right, "\n")] = '\0';
    snprintf(self->password, sizeof self->password, "sasl.password=%s",
             password ? password : right);
    snprintf(self->mechanism, sizeof self->mechanism, "sasl.mechanism=%s", mechanism);
    self->settings[2] = self->mechanism;
    self->settings[3] = "sasl.username=fedcast";
    self->settings[4] = self->password;
    free(right);
    free(path);
}

static void use_every_kind_of_client(fc_queue_options options) {
    fc_error err;
    fc_queue *queue = open_queue(options);
    send_text(queue, FC_TOPIC_TASKS, 0, "sent", "value");
    const fc_scan tail = {.topic = FC_TOPIC_TASKS, .reach = FC_SCAN_FOLLOW, .wait_ms = 20000};
    assert_keys(queue, tail, "sent ");

    fc_writer *writer = NULL;
    const fc_record record = text_record(FC_TOPIC_TASKS, 0, "committed", "value");
    assert_ok(fc_writer_open(queue, "writer", &writer, &err));
    assert_ok(fc_writer_send(writer, &record, 1, &err));
    assert_ok(fc_writer_commit(writer, &err));
    fc_writer_close(writer);
    const fc_scan all = {.topic = FC_TOPIC_TASKS, .reach = FC_SCAN_SETTLED};
    assert_keys(queue, all, "sent committed ");

    follower member = {0};
    follower_join(&member, queue, FC_TOPIC_TASKS);
    follower_await_records(&member, 2);
    follower_leave(&member);
    fc_queue_close(queue);
}

static void tls_and_each_sasl_mechanism_work(void **state) {
    static const char *const mechanisms[] = {NULL, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(mechanisms); i++) {
        fc_error err;
        fc_queue *queue = NULL;
        login user;
        prepare(&user, mechanisms[i], NULL);
        if (i >= 2 && rd_kafka_version() < 0x02060100)
            assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_SYSTEM,
                         "needs librdkafka 2.6.1");
        else
            use_every_kind_of_client(user.options);
    }
}

static void oauth_without_a_source_of_tokens_says_so(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = NULL;
    login user;
    prepare(&user, "OAUTHBEARER", NULL);
    assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_INPUT, "no source of tokens");
}

static void the_manuals_login_works(void **state) {
    (void)state;
    char *manual = fc_test_read_file(FC_SOURCE_DIR "/docs/queues.md"), mechanism[32];
    const char *example = strstr(manual, "\nsasl.mechanism=");
    if (!example || sscanf(example, " sasl.mechanism=%31s", mechanism) != 1)
        fail_with("the manual has no login");
    free(manual);
    login user;
    prepare(&user, mechanism, NULL);
    use_every_kind_of_client(user.options);
}

static void a_wrong_password_is_refused_and_not_repeated(void **state) {
    static const char *const mechanisms[] = {"PLAIN", "SCRAM-SHA-512"};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(mechanisms); i++) {
        fc_error err;
        fc_queue *queue = NULL;
        login user;
        prepare(&user, mechanisms[i], "opensesame");
        assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_SYSTEM, "sasl.password");
        assert_null(strstr(err.message, "opensesame"));
    }
}

static void an_untrusted_certificate_is_refused(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = NULL;
    login user;
    prepare(&user, NULL, NULL);
    user.options.setting_count = 1;
    assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_SYSTEM, "ssl.ca.location");
}

/* Ends each connection during its handshake, until the listener is shut down. */
static void *hang_up(void *listener) {
    for (int link; (link = accept4(*(int *)listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(link)) {
        char hello[4096];
        recv(link, hello, sizeof hello, 0);
    }
    return NULL;
}

static void a_broker_that_closes_during_the_handshake_is_passed_over(void **state) {
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 16) != 0 || getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        fail_with("cannot listen");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, hang_up, &listener), 0);
    /* Each client picks its first broker at random. */
    for (int i = 0; i < 4; i++) {
        login user;
        prepare(&user, NULL, NULL);
        char *brokers = fc_format("127.0.0.1:%d,%s", ntohs(address.sin_port), user.brokers.text);
        user.options.brokers = brokers;
        use_every_kind_of_client(user.options);
        free(brokers);
    }
    shutdown(listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    close(listener);
}

/* Runs a job that doubles a number. `options` ends with NULL. */
static fc_test_outcome run_job(const login *user, const char *const *options) {
    fc_test_write_file("job.json",
                       "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\": "
                       "{\"type\": \"(<c=<>,d=int32> -> int32)\", \"engine\": \"sql\", "
                       "\"query\": \"SELECT 2 * value FROM d\"}}");
    const char *const usual[] = {
        "run", "job.json",  "--clients",        "-",           "--partitions",
        "1",   "--brokers", user->brokers.text, "--namespace", user->options.name_space};
    fc_buffer words = {0};
    fc_buffer_append(&words, usual, sizeof usual);
    do
        *FC_PUSH(const char *, &words) = *options;
    while (*options++);
    const fc_test_outcome outcome =
        fc_test_run(FC_ITEMS(const char *, &words), "{\"client_id\": \"a\", \"data\": 21}\n");
    fc_buffer_free(&words);
    return outcome;
}

static fc_test_outcome run_with_flags(const login *user) {
    const char *const *given = user->settings;
    return run_job(
        user, ARGS("-X", given[0], "-X", given[1], "-X", given[2], "-X", given[3], "-X", given[4]));
}

static fc_test_outcome run_with_file(const login *user) {
    fc_buffer text = {0};
    for (size_t i = 0; i < user->options.setting_count; i++)
        fc_buffer_printf(&text, "%s\n", user->settings[i]);
    fc_test_write_bytes("kafka.properties", fc_buffer_bytes(&text));
    fc_buffer_free(&text);
    return run_job(user, ARGS("-F", "kafka.properties"));
}

static fc_test_outcome run_with_environment(const login *user) {
    static const char *const names[] = {
        "FEDCAST_KAFKA_SECURITY_PROTOCOL", "FEDCAST_KAFKA_SSL_CA_LOCATION",
        "FEDCAST_KAFKA_SASL_MECHANISM", "FEDCAST_KAFKA_SASL_USERNAME",
        "FEDCAST_KAFKA_SASL_PASSWORD"};
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        setenv(names[i], strchr(user->settings[i], '=') + 1, 1);
    const fc_test_outcome outcome = run_job(user, (const char *const[]){NULL});
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        unsetenv(names[i]);
    return outcome;
}

/* FEDCAST_KAFKA_DIR is set too, for ops/kafka, and must not be taken for a setting. */
static void a_whole_run_logs_in_by_flags_file_or_environment(void **state) {
    static fc_test_outcome (*const ways[])(const login *) = {run_with_flags, run_with_file,
                                                             run_with_environment};
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(ways); i++) {
        login user;
        prepare(&user, "PLAIN", NULL);
        fc_test_outcome outcome = ways[i](&user);
        if (outcome.status != 0) fail_with("way %zu: %s", i, outcome.err);
        assert_string_equal(outcome.out, "{\"client_id\":\"a\",\"result\":42}\n");
        fc_test_outcome_free(&outcome);

        prepare(&user, "PLAIN", "opensesame");
        outcome = ways[i](&user);
        assert_int_equal(outcome.status, 1);
        assert_non_null(strstr(outcome.err, "sasl.password"));
        assert_null(strstr(outcome.err, "opensesame"));
        fc_test_outcome_free(&outcome);
    }
}

/* Gives the user a right on the cluster, or on the topics that begin with the namespace. The first
 * right on either takes away all those that were not given. */
static void grant(const fc_kafka *kafka, bool on_cluster, rd_kafka_AclOperation_t operation) {
    fc_error err;
    rd_kafka_AclBinding_t *rule = rd_kafka_AclBinding_new(
        on_cluster ? RD_KAFKA_RESOURCE_BROKER : RD_KAFKA_RESOURCE_TOPIC,
        on_cluster ? "kafka-cluster" : kafka->cluster.name_space,
        on_cluster ? RD_KAFKA_RESOURCE_PATTERN_LITERAL : RD_KAFKA_RESOURCE_PATTERN_PREFIXED,
        "User:fedcast", "*", operation, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, NULL, 0);
    fc_kafka_request request = fc_kafka_request_new(&kafka->admin, RD_KAFKA_ADMIN_OP_CREATEACLS);
    rd_kafka_CreateAcls(kafka->admin.client.handle, &rule, 1, request.options, request.replies);
    assert_ok(fc_kafka_request_await(&request, &err));
    fc_kafka_request_free(&request);
    rd_kafka_AclBinding_destroy(rule);
    fc_sleep_ms(500); /* The broker learns of it after the controller has answered. */
}

static bool has_ended(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context;
    (void)run;
    (void)newest_ms;
    return true;
}

static void missing_rights_are_named_and_reading_and_writing_suffice(void **state) {
    (void)state;
    fc_error err;
    login user;
    prepare(&user, "PLAIN", NULL);
    const printed_line plaintext = own_cluster("address");
    fc_queue_options administrator = {
        .brokers = plaintext.text, .name_space = user.options.name_space, .partitions = 1};
    fc_queue_options looking = administrator;
    looking.read_only = true;
    fc_queue *rules = open_queue(looking), *queue = NULL;

    grant(fc_kafka_of(rules), true, RD_KAFKA_ACL_OPERATION_DESCRIBE);
    grant(fc_kafka_of(rules), false, RD_KAFKA_ACL_OPERATION_DESCRIBE);
    assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_SYSTEM, "cannot create");
    fc_queue_close(open_queue(administrator));
    assert_fails(fc_queue_open(&user.options, &queue, &err), FC_ERR_SYSTEM, "grant this user");
    user.options.read_only = true;
    queue = open_queue(user.options);
    fc_scan scan = {.topic = FC_TOPIC_BLOBS, .reach = FC_SCAN_FOLLOW, .wait_ms = 20000};
    assert_fails(fc_queue_scan(queue, &scan, note_key, NULL, &err), FC_ERR_SYSTEM,
                 "grant this user");
    fc_queue_close(queue);

    grant(fc_kafka_of(rules), false, RD_KAFKA_ACL_OPERATION_READ);
    user.options.read_only = false;
    queue = open_queue(user.options);
    fc_record record = text_record(FC_TOPIC_BLOBS, 0, "a/1/x", "value");
    assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_SYSTEM, "grant this user");
    fc_writer *writer = NULL;
    assert_ok(fc_writer_open(queue, "writer", &writer, &err));
    assert_ok(fc_writer_send(writer, &record, 1, &err));
    assert_fails(fc_writer_commit(writer, &err), FC_ERR_SYSTEM, "grant this user");
    fc_writer_close(writer);

    grant(fc_kafka_of(rules), false, RD_KAFKA_ACL_OPERATION_WRITE);
    use_every_kind_of_client(user.options);
    fc_queue_close(queue); /* Its producer may still remember the refusal. */
    queue = open_queue(user.options);
    assert_ok(fc_queue_send(queue, &record, 1, &err));
    uint64_t freed = 0;
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = has_ended}, &freed, &err));
    assert_int_equal(freed, strlen("a/1/x") + strlen("value"));
    fc_queue_close(queue);
    fc_queue_close(rules);
}

/* It follows the test that takes away the right to create topics anywhere. */
static void a_users_own_topic_needs_the_rights_that_the_manual_gives(void **state) {
    (void)state;
    fc_error err;
    login user;
    prepare(&user, "PLAIN", NULL);
    const printed_line plaintext = own_cluster("address");
    const char *const *given = user.settings;
    char *place = fc_format("kafka:%s-own", user.options.name_space);
    const char *const *options = ARGS("-X", given[0], "-X", given[1], "-X", given[2], "-X",
                                      given[3], "-X", given[4], "--out", place);
    fc_queue *rules = open_queue((fc_queue_options){
        .brokers = plaintext.text, .name_space = user.options.name_space, .partitions = 1});
    grant(fc_kafka_of(rules), false, RD_KAFKA_ACL_OPERATION_READ);
    grant(fc_kafka_of(rules), false, RD_KAFKA_ACL_OPERATION_WRITE);
    fc_test_outcome outcome = run_job(&user, options);
    assert_non_null(strstr(outcome.err, "Create unless both exist"));
    fc_test_outcome_free(&outcome);

    fc_user_topic *topic = NULL;
    assert_ok(
        fc_user_topic_open(rules, fc_user_topic_named(place), FC_USER_TOPIC_CREATE, &topic, &err));
    fc_user_topic_close(topic);
    outcome = run_job(&user, options);
    if (outcome.status != 0) fail_with("%s", outcome.err);
    fc_test_outcome_free(&outcome);

    fc_test_run_fails(ARGS("run", "job.json", "--clients", place, "--topic-brokers",
                           user.brokers.text, "-X", given[0], "-X", given[1], "-X", given[2], "-X",
                           given[3], "-X", given[4]),
                      NULL, 2, "grant this user DescribeConfigs");
    fc_queue_close(rules);
    free(place);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tls_and_each_sasl_mechanism_work),
        cmocka_unit_test(oauth_without_a_source_of_tokens_says_so),
        cmocka_unit_test(the_manuals_login_works),
        cmocka_unit_test(a_wrong_password_is_refused_and_not_repeated),
        cmocka_unit_test(an_untrusted_certificate_is_refused),
        cmocka_unit_test(a_broker_that_closes_during_the_handshake_is_passed_over),
        folder_test(a_whole_run_logs_in_by_flags_file_or_environment),
        cmocka_unit_test(missing_rights_are_named_and_reading_and_writing_suffice),
        folder_test(a_users_own_topic_needs_the_rights_that_the_manual_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
