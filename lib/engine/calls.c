/* Apart from engine.c, so that a module which draws does not link every engine. */
#include "engine/engine.h"

void fc_calls_draw(const fc_calls *calls, size_t call, uint64_t *words, size_t count) {
    const uint64_t seed = calls->seeds ? calls->seeds[call] : 0;
    if (calls->secret) {
        fc_secret_draw(calls->secret, seed, words, count * sizeof *words);
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] = i == 0 ? seed : 0;
}

void fc_calls_note_time(const fc_calls *calls, size_t call, int64_t duration_us, bool is_first) {
    if (!calls->timesheet || !calls->ids || call >= calls->count || duration_us < FC_SLOW_CALL_US)
        return;
    const fc_timed_call timed = {calls->round, fc_bytes_of(calls->part),
                                 fc_column_text(calls->ids, calls->first_id + call), duration_us,
                                 is_first};
    fc_timesheet_add_call(calls->timesheet, &timed);
}
