#include "stages/fanout/lane_choice.h"

#include "base/memory.h"

fc_lane_choice fc_lane_choice_new(int32_t count) {
    fc_lane_choice lanes = {.count = count};
    lanes.until_ms = fc_alloc((size_t)count, sizeof *lanes.until_ms);
    return lanes;
}

void fc_lane_choice_free(fc_lane_choice *lanes) {
    free(lanes->until_ms);
}

void fc_lane_choice_mark(fc_lane_choice *lanes, const int64_t *marked, size_t count,
                         fc_lane_fitness fitness, int64_t until_ms) {
    for (size_t i = 0; i < count; i++) {
        if (marked[i] >= lanes->count) continue;
        int64_t *until = &lanes->until_ms[marked[i]][fitness - FC_LANE_SLOW];
        *until = FC_MAX(*until, until_ms);
    }
}

static fc_lane_fitness fitness_of(const fc_lane_choice *lanes, int32_t lane, int64_t now_ms) {
    if (lanes->until_ms[lane][1] > now_ms) return FC_LANE_REFUSED;
    return lanes->until_ms[lane][0] > now_ms ? FC_LANE_SLOW : FC_LANE_GOOD;
}

int32_t fc_lane_choice_next(fc_lane_choice *lanes, int32_t last, fc_lane_fitness worst,
                            int64_t now_ms) {
    int32_t chosen = FC_NO_LANE;
    int least_cost = 2 * ((int)worst + 1);
    for (int32_t i = 0; i < lanes->count && least_cost > 0; i++) {
        const int32_t lane = (lanes->next + i) % lanes->count;
        const int cost = 2 * (int)fitness_of(lanes, lane, now_ms) + (lane == last);
        if (cost >= least_cost) continue;
        chosen = lane;
        least_cost = cost;
    }
    if (chosen != FC_NO_LANE) lanes->next = (chosen + 1) % lanes->count;
    return chosen;
}
