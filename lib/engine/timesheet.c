#include "engine/timesheet.h"

#include "base/memory.h"
#include "base/thread.h"

struct fc_timesheet {
    fc_lock *lock;
    fc_times times;
    int under_way[FC_ACTIVITY_COUNT];
    int64_t counted_us; /* `times` goes up to then. */
};

static void remove_client(fc_times *times, size_t index) {
    free(times->slowest[index].texts);
    times->slow_count--;
    memmove(&times->slowest[index], &times->slowest[index + 1],
            (times->slow_count - index) * sizeof *times->slowest);
}

static fc_slow_client copy_of(const fc_timed_call *call) {
    fc_buffer texts = {0};
    fc_buffer_reserve(&texts, 1);
    fc_buffer_append(&texts, call->part.data, call->part.size);
    fc_buffer_append(&texts, call->client_id.data, call->client_id.size);
    fc_slow_client copy = {*call, texts.data};
    copy.call.part.data = texts.data;
    copy.call.client_id.data = texts.data + call->part.size;
    return copy;
}

void fc_times_add_call(fc_times *times, const fc_timed_call *call) {
    fc_slow_client *slowest = times->slowest;
    for (size_t i = 0; i < times->slow_count && call->client_id.size > 0; i++) {
        if (!fc_bytes_equal(slowest[i].call.client_id, call->client_id)) continue;
        if (slowest[i].call.duration_us >= call->duration_us) return;
        remove_client(times, i);
        break;
    }
    size_t place = times->slow_count++;
    for (; place > 0 && slowest[place - 1].call.duration_us < call->duration_us; place--)
        slowest[place] = slowest[place - 1];
    slowest[place] = copy_of(call);
    for (size_t i = 0, alike = 0; i < times->slow_count; i++) {
        if (slowest[i].call.is_first != call->is_first || ++alike <= FC_SLOWEST_CLIENTS) continue;
        remove_client(times, i);
        break;
    }
}

void fc_times_free(fc_times *times) {
    for (size_t i = 0; i < times->slow_count; i++)
        free(times->slowest[i].texts);
    *times = (fc_times){0};
}

fc_timesheet *fc_timesheet_new(void) {
    fc_timesheet *sheet = fc_alloc(1, sizeof *sheet);
    sheet->lock = fc_lock_new();
    return sheet;
}

void fc_timesheet_free(fc_timesheet *sheet) {
    if (!sheet) return;
    fc_times_free(&sheet->times);
    fc_lock_free(sheet->lock);
    free(sheet);
}

static void count_up_to_now(fc_timesheet *sheet) {
    const int64_t now_us = fc_monotonic_us();
    int activity = FC_ACTIVITY_COUNT - 1;
    while (activity >= 0 && sheet->under_way[activity] == 0)
        activity--;
    if (activity >= 0) sheet->times.spent_us[activity] += now_us - sheet->counted_us;
    sheet->counted_us = now_us;
}

static void change(fc_timesheet *sheet, fc_activity activity, int by) {
    if (!sheet) return;
    fc_lock_take(sheet->lock);
    count_up_to_now(sheet);
    sheet->under_way[activity] += by;
    fc_lock_release(sheet->lock);
}

void fc_timesheet_enter(fc_timesheet *sheet, fc_activity activity) {
    change(sheet, activity, 1);
}

void fc_timesheet_leave(fc_timesheet *sheet, fc_activity activity) {
    change(sheet, activity, -1);
}

void fc_timesheet_add_call(fc_timesheet *sheet, const fc_timed_call *call) {
    if (!sheet) return;
    fc_lock_take(sheet->lock);
    fc_times_add_call(&sheet->times, call);
    fc_lock_release(sheet->lock);
}

void fc_timesheet_read(fc_timesheet *sheet, fc_times *times) {
    fc_times_free(times);
    fc_lock_take(sheet->lock);
    count_up_to_now(sheet);
    *times = sheet->times;
    for (size_t i = 0; i < times->slow_count; i++)
        times->slowest[i] = copy_of(&sheet->times.slowest[i].call);
    fc_lock_release(sheet->lock);
}
