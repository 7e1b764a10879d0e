#include "base/digest.h"
#include "contract/records.h"
#include "simulation/faulty_queue.h"

static bool let_time_pass(void *world, fc_queue *waiter, fc_topic topic) {
    (void)waiter, (void)topic;
    fc_world_advance(*(fc_world **)world, 100);
    return true;
}

static void a_crash_leaves_its_transaction_open_until_it_times_out(void **state) {
    (void)state;
    fc_error err;
    fc_world *world;
    world = fc_world_new(&(fc_world_options){.wait = let_time_pass, .context = &world});
    const int64_t start_ms = fc_world_now_ms(world);
    fc_queue *victim = fc_faulty_queue_open(world), *reader = fc_faulty_queue_open(world);
    const fc_record record = text_record(FC_TOPIC_OUTPUT, 0, "r/1/lost", "v");
    fc_writer *writer;
    assert_ok(fc_writer_open(victim, "w", &writer, &err));
    assert_ok(fc_writer_send(writer, &record, 1, &err));
    fc_faulty_queue_crash(victim);
    assert_fails(fc_writer_commit(writer, &err), FC_ERR_UNAVAILABLE, "crashed");
    fc_writer_close(writer);
    fc_queue_close(victim);

    send_text(reader, FC_TOPIC_OUTPUT, 0, "r/1/later", "v");
    assert_keys(reader, ((fc_scan){FC_TOPIC_OUTPUT, .reach = FC_SCAN_VISIBLE}), "");
    assert_keys(reader, ((fc_scan){FC_TOPIC_OUTPUT, .reach = FC_SCAN_SETTLED}), "r/1/later ");
    assert_int_equal(fc_world_now_ms(world) - start_ms, 60000);
    fc_queue_close(reader);
    fc_world_free(world);
}

enum { TASKS = 30 };

typedef struct relay {
    fc_queue *queue;
    fc_member *member;
} relay;

static void stop_relay(relay *self) {
    fc_member_close(self->member);
    fc_queue_close(self->queue);
    *self = (relay){0};
}

/* Passes a task on to `events`, and starts afresh after a crash. Gives a bit for the task. */
static uint32_t step_relay(fc_world *world, relay *self, fc_buffer *trace) {
    fc_error err;
    fc_delivery delivery;
    if (!self->queue) {
        self->queue = fc_faulty_queue_open(world);
        assert_ok(fc_member_open(self->queue, FC_TOPIC_TASKS, &self->member, &err));
    }
    assert_ok(fc_member_poll(self->member, 0, &delivery, &err));
    if (delivery.kind != FC_DELIVERY_RECORD) return 0;
    note_key(trace, &delivery.record);
    fc_record passed = {FC_TOPIC_EVENTS, .key = delivery.record.key};
    if (fc_queue_send(self->queue, &passed, 1, &err) != FC_OK) {
        stop_relay(self);
        return 0;
    }
    fc_member_acknowledge(self->member, NULL, 0);
    return 1U << passed.key.data[0];
}

static uint64_t relay_all(uint64_t seed, uint64_t *fault_counts) {
    fc_world *world = fc_world_new(&(fc_world_options){.seed = seed});
    fc_queue *source = fc_faulty_queue_open(world);
    for (int task = 1; task <= TASKS; task++)
        send_text(source, FC_TOPIC_TASKS, task % 3, (char[]){(char)task, 0}, "v");
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++)
        fc_world_set_rate(world, fault, 0.03);

    relay relays[2] = {0};
    fc_buffer trace = {0};
    uint32_t passed = 0;
    for (int step = 0; __builtin_popcount(passed) < TASKS; step++) {
        if (step == 100000) fail_with("seed %d lost a task", (int)seed);
        passed |= step_relay(world, &relays[step % 2], &trace);
        fc_world_advance(world, 100);
    }
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++)
        fault_counts[fault] += fc_world_fault_count(world, fault);
    const uint64_t digest = fc_digest(fc_buffer_bytes(&trace));
    fc_buffer_free(&trace);
    stop_relay(&relays[0]);
    stop_relay(&relays[1]);
    fc_queue_close(source);
    fc_world_free(world);
    return digest;
}

static void faults_follow_the_seed_and_lose_no_record(void **state) {
    (void)state;
    uint64_t fault_counts[FC_FAULT_COUNT] = {0}, previous = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        const uint64_t trace = relay_all(seed, fault_counts);
        assert_int_equal(relay_all(seed, fault_counts), trace);
        assert_int_not_equal(trace, previous);
        previous = trace;
    }
    for (fc_fault fault = 0; fault < FC_FAULT_COUNT; fault++)
        if (!fault_counts[fault]) fail_with("no fault of the kind \"%s\"", fc_fault_name(fault));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_leaves_its_transaction_open_until_it_times_out),
        cmocka_unit_test(faults_follow_the_seed_and_lose_no_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
