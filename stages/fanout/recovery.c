/* Asks again for work that a worker refused, or that none seems to have. */
#include "stages/fanout/fanout.h"

enum {
    MOST_DOUBLINGS = 5,
    SUSPICION_IN_PATIENCES = 6, /* How long a lane that let a shard go overdue is avoided. */
    LEAST_CLAIM_MS = 3000,      /* Workers renew theirs at least once a second. */
    LULL_MS = 250,
};

static int64_t allowance_ms(const fc_fanout *stage, int32_t repeats) {
    const int64_t patience_ms = FC_MAX(stage->scope->patience_ms, 4 * stage->usual_gap_ms);
    return patience_ms * (1 << FC_MIN(repeats, MOST_DOUBLINGS));
}

static int64_t claim_lasts_ms(const fc_fanout *stage) {
    return FC_MAX(stage->scope->patience_ms, LEAST_CLAIM_MS);
}

static bool stands(const fc_fanout *stage, int64_t claimed_ms, int64_t now_ms) {
    return claimed_ms > 0 && now_ms - claimed_ms < claim_lasts_ms(stage);
}

/* NULL unless the shard is in flight. */
static fc_flight *find_flight(const fc_fanout *stage, int64_t shard) {
    const bool is_in_flight = fc_fanout_has_context(stage) &&
                              shard >= stage->checkpoint.checkpoint.next_shard &&
                              shard < stage->issued && !fc_fanout_has_arrived(stage, shard);
    return is_in_flight ? fc_fanout_flight(stage, shard) : NULL;
}

/* A backup may have gone to another lane of the same worker, so it counts only once two workers are
 * heard at the shard. They are told apart by their lanes. */
static void note_claimant(const fc_fanout *stage, fc_flight *flight, const fc_claim *claim,
                          int64_t now_ms) {
    const bool is_same_worker =
        fc_lanes_have(claim->lanes, claim->lane_count, flight->claimants_lane);
    if (!is_same_worker && stands(stage, flight->claimed_ms, now_ms)) flight->backed_up_ms = now_ms;
    flight->claimants_lane = (int32_t)FC_MIN(claim->lanes[0], INT32_MAX);
}

static void end_doubt(fc_flight *flight, const fc_claim *claim) {
    if (!flight->is_in_doubt || claim->lane_count == 0) return;
    flight->is_in_doubt = false;
    flight->lane = (int32_t)FC_MIN(claim->lanes[0], INT32_MAX);
}

void fc_fanout_take_claim(fc_fanout *stage, const fc_message *message) {
    const fc_claim *claim = &message->claim;
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    if (message->round != stage->checkpoint.round) return;
    if (claim->is_of_context) {
        stage->context_request.claimed_ms = now_ms;
        return;
    }
    stage->claimed_ms = now_ms;
    for (size_t i = 0; i < claim->waiting_shard_count; i++) {
        fc_flight *waiting = find_flight(stage, claim->waiting_shards[i]);
        if (!waiting) continue;
        waiting->queued_ms = now_ms;
        end_doubt(waiting, claim);
    }
    fc_flight *computed = find_flight(stage, message->shard);
    if (!computed) return;
    end_doubt(computed, claim);
    /* It has been at this shard for long enough to say so twice. */
    if (stands(stage, computed->claimed_ms, now_ms))
        fc_lane_choice_mark(&stage->task_lanes, claim->lanes, claim->lane_count, FC_LANE_SLOW,
                            now_ms + claim_lasts_ms(stage));
    if (claim->lane_count > 0) note_claimant(stage, computed, claim, now_ms);
    computed->claimed_ms = now_ms;
}

static void issue_refused(fc_fanout *stage, int64_t now_ms) {
    if (!fc_fanout_has_context(stage)) {
        if (stage->context_request.is_refused)
            fc_fanout_request_context(stage, fc_lane_choice_next(&stage->context_lanes, FC_NO_LANE,
                                                                 FC_LANE_SLOW, now_ms));
        return;
    }
    for (int64_t shard = stage->checkpoint.checkpoint.next_shard; shard < stage->issued; shard++) {
        const fc_flight *flight = fc_fanout_flight(stage, shard);
        if (!flight->is_refused || fc_fanout_has_arrived(stage, shard)) continue;
        const int32_t lane =
            fc_lane_choice_next(&stage->task_lanes, flight->lane, FC_LANE_SLOW, now_ms);
        if (lane == FC_NO_LANE) return;
        fc_fanout_issue(stage, shard, lane);
    }
}

/* Refused lanes are tried again after a while: their worker may have been replaced. */
void fc_fanout_take_refusal(fc_fanout *stage, const fc_message *message) {
    const fc_refusal *refusal = &message->refusal;
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    const bool is_of_context = message->shard == FC_NO_SHARD;
    if (message->round != stage->checkpoint.round) return;
    fc_lane_choice_mark(is_of_context ? &stage->context_lanes : &stage->task_lanes, refusal->lanes,
                        refusal->lane_count, refusal->is_shortage ? FC_LANE_SLOW : FC_LANE_REFUSED,
                        now_ms + stage->scope->patience_ms);
    fc_flight *flight =
        is_of_context ? &stage->context_request : find_flight(stage, message->shard);
    if (!flight || flight->is_refused || flight->is_in_doubt ||
        !fc_lanes_have(refusal->lanes, refusal->lane_count, flight->lane))
        return;
    *flight = (fc_flight){.lane = flight->lane,
                          .shortages = flight->shortages + refusal->is_shortage,
                          .is_refused = true};
    issue_refused(stage, now_ms);
}

static bool request_is_overdue(const fc_fanout *stage, const fc_flight *request, int64_t now_ms) {
    return !request->is_refused && !stands(stage, request->claimed_ms, now_ms) &&
           now_ms - request->issued_ms >= allowance_ms(stage, request->attempts);
}

/* Age alone does not make a shard overdue, for it may only be waiting its turn. Either nothing has
 * arrived for as long, or most of the shards issued with it have. While nothing at all has arrived
 * since it was issued, the workers may all be down or slow, so only the first shard is tried. */
static bool shard_is_overdue(const fc_fanout *stage, int64_t shard, int64_t now_ms) {
    const fc_checkpoint *progress = &stage->checkpoint.checkpoint;
    const fc_flight *flight = fc_fanout_flight(stage, shard);
    if (fc_fanout_has_arrived(stage, shard) || flight->is_refused || flight->is_in_doubt ||
        stands(stage, flight->queued_ms, now_ms))
        return false;
    /* One backup tells a slow worker from a slow client. More would only take up every worker. */
    if (stands(stage, flight->backed_up_ms, now_ms)) return false;
    if (stage->progress_ms <= flight->issued_ms && shard > progress->next_shard) return false;
    const bool most_have_arrived =
        2 * (int64_t)progress->held_count >= stage->issued - progress->next_shard;
    const int64_t since_ms =
        most_have_arrived ? flight->issued_ms : FC_MAX(flight->issued_ms, stage->progress_ms);
    return now_ms - since_ms >= allowance_ms(stage, flight->attempts);
}

/* A backup is of use only on a worker that is not slow itself. */
static int32_t lane_for_repeat(fc_fanout *stage, const fc_flight *flight, int64_t now_ms) {
    const fc_lane_fitness worst =
        stands(stage, flight->claimed_ms, now_ms) ? FC_LANE_GOOD : FC_LANE_SLOW;
    return fc_lane_choice_next(&stage->task_lanes, flight->lane, worst, now_ms);
}

static void reissue_overdue(fc_fanout *stage, int64_t now_ms) {
    fc_buffer overdue = {0};
    for (int64_t shard = stage->checkpoint.checkpoint.next_shard; shard < stage->issued; shard++) {
        if (!shard_is_overdue(stage, shard, now_ms)) continue;
        if (!stage->is_fresh) {
            fc_fanout_request_checkpoint(stage);
            return;
        }
        stage->reissued_ms = now_ms;
        fc_lane_choice_mark(&stage->task_lanes, &(int64_t){fc_fanout_flight(stage, shard)->lane}, 1,
                            FC_LANE_SLOW, now_ms + SUSPICION_IN_PATIENCES * allowance_ms(stage, 0));
        *FC_PUSH(int64_t, &overdue) = shard;
    }
    for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, &overdue); i++) {
        const int64_t shard = FC_ITEMS(int64_t, &overdue)[i];
        fc_flight *flight = fc_fanout_flight(stage, shard);
        const int32_t lane = lane_for_repeat(stage, flight, now_ms);
        flight->attempts++;
        flight->issued_ms = now_ms;
        /* The lane of a backup that came to nothing may have another worker by now, and must not
         * be blamed for ever. */
        if (stands(stage, flight->claimed_ms, now_ms)) flight->lane = flight->claimants_lane;
        if (lane == FC_NO_LANE) continue;
        fc_fanout_issue(stage, shard, lane);
    }
    fc_buffer_free(&overdue);
}

/* After a takeover many shards are still on their way, and map workers that died too get theirs
 * again from the queue. So what is in doubt is repeated only in a lull, and until some worker has
 * been heard of, only its first shard. */
static void repeat_doubted(fc_fanout *stage, int64_t now_ms) {
    const int64_t next_shard = stage->checkpoint.checkpoint.next_shard;
    const int64_t heard_ms = FC_MAX(stage->progress_ms, stage->claimed_ms);
    for (int64_t shard = next_shard; shard < stage->issued; shard++) {
        fc_flight *flight = fc_fanout_flight(stage, shard);
        if (!flight->is_in_doubt || fc_fanout_has_arrived(stage, shard)) continue;
        if (now_ms - FC_MAX(flight->issued_ms, stage->progress_ms) < LULL_MS) return;
        if (heard_ms <= flight->issued_ms && shard > next_shard) return;
        if (!stage->is_fresh) {
            fc_fanout_request_checkpoint(stage);
            return;
        }
        flight->is_in_doubt = false;
        fc_fanout_issue(stage, shard,
                        fc_lane_choice_next(&stage->task_lanes, FC_NO_LANE, FC_LANE_SLOW, now_ms));
    }
}

void fc_fanout_recover(fc_fanout *stage) {
    const int64_t now_ms = fc_scope_now_ms(stage->scope);
    fc_flight *request = &stage->context_request;
    issue_refused(stage, now_ms);
    if (stage->awaits_checkpoint) {
        if (request_is_overdue(stage, &stage->checkpoint_request, now_ms))
            fc_fanout_request_checkpoint(stage);
    } else if (fc_fanout_has_context(stage)) {
        repeat_doubted(stage, now_ms);
        if (!stage->awaits_checkpoint) reissue_overdue(stage, now_ms);
    } else if (request_is_overdue(stage, request, now_ms)) {
        request->attempts++;
        fc_fanout_request_context(
            stage, fc_lane_choice_next(&stage->context_lanes, request->lane, FC_LANE_SLOW, now_ms));
    }
    stage->is_fresh = false;
}
