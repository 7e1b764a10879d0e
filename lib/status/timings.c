#include "status/timings.h"

static size_t report_count(const fc_timings *timings) {
    return FC_ITEM_COUNT(fc_message, &timings->reports);
}

static fc_message *report_at(const fc_timings *timings, size_t index) {
    return &FC_ITEMS(fc_message, &timings->reports)[index];
}

void fc_timings_free(fc_timings *timings) {
    for (size_t i = 0; i < report_count(timings); i++)
        fc_message_free(report_at(timings, i));
    fc_buffer_free(&timings->reports);
    *timings = (fc_timings){0};
}

static fc_message *place_for(fc_timings *timings, const fc_timing *timing) {
    for (size_t i = 0; i < report_count(timings); i++) {
        const fc_timing *known = &report_at(timings, i)->timing;
        if (known->serial == timing->serial && fc_bytes_equal(known->worker, timing->worker))
            return report_at(timings, i);
    }
    return memset(FC_PUSH(fc_message, &timings->reports), 0, sizeof(fc_message));
}

static bool take_record(void *context, const fc_record *record) {
    fc_timings *timings = context;
    fc_bytes run;
    int64_t round;
    if (!fc_key_parse(record->key, &run, &round) || !fc_bytes_equal(run, fc_bytes_of(timings->run)))
        return true;
    fc_message message = {0};
    fc_error ignored;
    fc_message_decode(record->value, &message, &ignored);
    if (message.kind == FC_MESSAGE_TIMING && message.nonce == timings->nonce)
        fc_message_copy(&message, place_for(timings, &message.timing));
    fc_message_free(&message);
    return true;
}

static fc_timings *find_or_replace(fc_timings *followed, const fc_message *run) {
    fc_timings *least_used = followed;
    for (fc_timings *each = followed; each < followed + FC_FOLLOWED_TIMINGS; each++) {
        if (each->nonce == run->nonce && strcmp(each->run, run->run) == 0) return each;
        if (each->used_ms < least_used->used_ms) least_used = each;
    }
    fc_timings_free(least_used);
    memcpy(least_used->run, run->run, sizeof run->run);
    least_used->nonce = run->nonce;
    return least_used;
}

const fc_timings *fc_timings_follow(fc_timings *followed, fc_queue *queue,
                                    const fc_run_entry *entry) {
    static const fc_timings none = {0};
    if (entry->is_freed) return &none;
    fc_timings *timings = find_or_replace(followed, &entry->run);
    timings->used_ms = fc_monotonic_ms();
    fc_scan scan = {.topic = FC_TOPIC_EVENTS, .offset = timings->offset, .reach = FC_SCAN_VISIBLE};
    fc_error ignored;
    fc_queue_scan(queue, &scan, take_record, timings, &ignored);
    timings->offset = scan.offset;
    return timings;
}

static bool is_first_of_its_worker(const fc_timings *timings, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (fc_bytes_equal(report_at(timings, i)->timing.worker,
                           report_at(timings, index)->timing.worker))
            return false;
    }
    return true;
}

fc_stage_time fc_timings_of_stage(const fc_timings *timings, const char *stage) {
    fc_stage_time time = {0};
    for (size_t i = 0; i < report_count(timings); i++) {
        const fc_timing *each = &report_at(timings, i)->timing;
        if (!fc_bytes_equal(each->stage, fc_bytes_of(stage))) continue;
        time.workers += is_first_of_its_worker(timings, i);
        time.code_ms += (double)each->code_us / 1000;
        time.loading_ms += (double)each->loading_us / 1000;
        time.waiting_ms += (double)each->waiting_us / 1000;
        time.other_ms += (double)each->other_us / 1000;
    }
    return time;
}

void fc_timings_list_slowest(const fc_timings *timings, fc_times *times) {
    for (size_t i = 0; i < report_count(timings); i++) {
        const fc_timing *timing = &report_at(timings, i)->timing;
        for (size_t j = 0; j < timing->slow_call_count; j++) {
            const fc_slow_call *call = &timing->slow_calls[j];
            fc_times_add_call(times, &(fc_timed_call){call->round, call->part, call->client_id,
                                                      call->duration_us, call->is_first});
        }
    }
}
