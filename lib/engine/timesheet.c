#include "engine/timesheet.h"

#include "base/memory.h"
#include "base/thread.h"

struct fc_timesheet {
    fc_lock *lock;
    fc_times times;
    int under_way[FC_ACTIVITY_COUNT];
    int64_t counted_us; /* `times` goes up to then. */
};

static void set_bytes(fc_buffer *buffer, fc_bytes bytes) {
    buffer->size = 0;
    fc_buffer_append(buffer, bytes.data, bytes.size);
}

/* The client's own place, or else a free one, or else that of the quickest. */
static size_t place_for(fc_times *times, fc_bytes id) {
    for (size_t i = 0; i < times->slow_count && id.size > 0; i++) {
        if (fc_bytes_equal(fc_buffer_bytes(&times->slowest[i].id), id)) return i;
    }
    if (times->slow_count < FC_SLOWEST_CLIENTS) times->slow_count++;
    return times->slow_count - 1;
}

void fc_times_add_call(fc_times *times, fc_bytes id, int64_t round, fc_bytes part,
                       int64_t duration_us) {
    size_t place = place_for(times, id);
    fc_slow_client client = times->slowest[place];
    if (duration_us <= client.duration_us) return;
    client.round = round;
    client.duration_us = duration_us;
    set_bytes(&client.id, id);
    set_bytes(&client.part, part);
    for (; place > 0 && times->slowest[place - 1].duration_us < duration_us; place--)
        times->slowest[place] = times->slowest[place - 1];
    times->slowest[place] = client;
}

void fc_times_free(fc_times *times) {
    for (size_t i = 0; i < times->slow_count; i++) {
        fc_buffer_free(&times->slowest[i].id);
        fc_buffer_free(&times->slowest[i].part);
    }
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

void fc_timesheet_add_call(fc_timesheet *sheet, fc_bytes id, int64_t round, const char *part,
                           int64_t duration_us) {
    if (!sheet) return;
    fc_lock_take(sheet->lock);
    fc_times_add_call(&sheet->times, id, round, fc_bytes_of(part), duration_us);
    fc_lock_release(sheet->lock);
}

void fc_timesheet_read(fc_timesheet *sheet, fc_times *times) {
    fc_times_free(times);
    fc_lock_take(sheet->lock);
    count_up_to_now(sheet);
    memcpy(times->spent_us, sheet->times.spent_us, sizeof times->spent_us);
    for (size_t i = 0; i < sheet->times.slow_count; i++) {
        const fc_slow_client *each = &sheet->times.slowest[i];
        fc_times_add_call(times, fc_buffer_bytes(&each->id), each->round,
                          fc_buffer_bytes(&each->part), each->duration_us);
    }
    fc_lock_release(sheet->lock);
}
