/* Tells `status` where this worker's time for each run has gone. A report replaces the one before,
 * and a lost one costs nothing but that. */
#include "runner/internal.h"

enum {
    LEAST_PERIOD_MS = 1000,
    MOST_PERIOD_MS = 5000,
    AGE_IN_PERIODS = 50,
    LEAST_NEWS_US = 10000, /* Ticks take a little time even while a run waits. */
};

void fc_timings_begin(fc_slot *slot) {
    fc_runner *runner = slot->runner;
    if (!runner->options.reports_timings) return;
    const int64_t now_ms = fc_runner_now_ms(runner);
    slot->policy.timesheet = fc_timesheet_new();
    slot->timing = (fc_slot_timing){.serial = runner->presence.timings_begun++,
                                    .began_ms = now_ms,
                                    .next_ms = now_ms + LEAST_PERIOD_MS};
}

static void add_message(fc_slot *slot, const fc_times *times) {
    fc_runner *runner = slot->runner;
    /* Who is in a sample must stay secret, if sampling is to lower the epsilon. */
    const bool names_clients = !slot->run.record.noised_steps;
    fc_slow_call calls[FC_COUNT_OF(times->slowest)];
    for (size_t i = 0; i < times->slow_count; i++) {
        const fc_timed_call *each = &times->slowest[i].call;
        calls[i] =
            (fc_slow_call){each->round, each->part, names_clients ? each->client_id : (fc_bytes){0},
                           each->duration_us, each->is_first};
    }
    fc_message message = fc_message_of(FC_MESSAGE_TIMING, slot->run.run, 0, FC_NO_SHARD);
    message.nonce = slot->run.nonce;
    message.timing = (fc_timing){.worker = fc_bytes_of(runner->presence.worker),
                                 .serial = slot->timing.serial,
                                 .stage = fc_bytes_of(runner->stage->name),
                                 .code_us = times->spent_us[FC_ACTIVITY_CODE],
                                 .loading_us = times->spent_us[FC_ACTIVITY_LOADING],
                                 .waiting_us = times->spent_us[FC_ACTIVITY_WAITING],
                                 .other_us = times->spent_us[FC_ACTIVITY_STEP],
                                 .slow_calls = calls,
                                 .slow_call_count = times->slow_count};
    fc_outbox_add(&runner->presence.timings, FC_TOPIC_EVENTS, 0, &message);
}

static void report(fc_slot *slot, int64_t least_news_us) {
    fc_times times = {0};
    fc_timesheet_read(slot->policy.timesheet, &times);
    int64_t total_us = 0;
    for (size_t i = 0; i < FC_ACTIVITY_COUNT; i++)
        total_us += times.spent_us[i];
    if (total_us - slot->timing.reported_us >= least_news_us) {
        add_message(slot, &times);
        slot->timing.reported_us = total_us;
    }
    fc_times_free(&times);
}

/* What gc has freed must not come back. */
void fc_timings_end(fc_slot *slot) {
    if (!slot->policy.timesheet) return;
    const fc_run_entry *entry = fc_board_find(&slot->runner->board, fc_bytes_of(slot->run.run));
    if (entry && !entry->is_freed) report(slot, 1);
    fc_timesheet_free(slot->policy.timesheet);
}

void fc_timings_send(fc_runner *runner) {
    const int64_t now_ms = fc_runner_now_ms(runner);
    for (size_t i = 0; runner->options.reports_timings && i < fc_slot_count(runner); i++) {
        fc_slot *slot = fc_slot_at(runner, i);
        if (now_ms < slot->timing.next_ms) continue;
        report(slot, LEAST_NEWS_US);
        const int64_t period_ms = (now_ms - slot->timing.began_ms) / AGE_IN_PERIODS;
        slot->timing.next_ms = now_ms + FC_MIN(FC_MAX(period_ms, LEAST_PERIOD_MS), MOST_PERIOD_MS);
    }
    fc_outbox *outbox = &runner->presence.timings;
    fc_error ignored;
    if (outbox->records.size > 0) fc_outbox_send(outbox, runner->options.queue, &ignored);
    fc_outbox_free(outbox);
}
