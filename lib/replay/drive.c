#include "replay/drive.h"

#include "replay/compare.h"

#include <inttypes.h>

enum { DAY_MS = 86400000 };

/* How many shards, over all exchanges, to compute at most: a cancelled run never saw the others. */
static int64_t shard_budget(fc_rig *rig) {
    const fc_message *last = &rig->recording.entry.checkpoint;
    return last->checkpoint.state > FC_RUN_RUNNING ? INT64_MAX
                                                   : fc_counted_shards(rig, FC_RECORDED, last);
}

/* The collector commits the last of what it has counted only when some time has passed. */
static fc_status finish_collecting(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_status status = fc_rig_settle(rig, FC_STAGE_COLLECT, err);
    rig->now_ms += DAY_MS;
    if (status == FC_OK) status = fc_rig_settle(rig, FC_STAGE_COLLECT, err);
    return status == FC_OK ? fc_compare_runs(rig, report, err) : status;
}

/* Beyond the round in which the recorded run stopped, there is nothing to compare with. */
static bool has_come_far_enough(fc_rig *rig) {
    const fc_message *recorded = &rig->recording.entry.checkpoint;
    fc_message last = {0};
    fc_rig_find(rig, FC_REPLAYED, FC_TOPIC_RUNS, recorded, &last);
    const bool has = last.checkpoint.state > FC_RUN_RUNNING ||
                     (recorded->checkpoint.is_stopped && last.round >= recorded->round);
    fc_message_free(&last);
    return has;
}

/* Moves all that can move without a map. */
static fc_status settle_server(fc_rig *rig, fc_error *err) {
    static const fc_stage_kind order[] = {FC_STAGE_COLLECT, FC_STAGE_FANOUT, FC_STAGE_CONTEXT,
                                          FC_STAGE_FANOUT, FC_STAGE_COLLECT};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_COUNT_OF(order); i++)
        status = fc_rig_settle(rig, order[i], err);
    return status;
}

fc_status fc_drive_pipeline(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_status status = fc_rig_start(rig, true, err);
    if (status == FC_OK) status = fc_drive_initialize(rig, report, err);
    bool was_busy = true;
    for (int64_t left = shard_budget(rig); status == FC_OK && was_busy && left > 0; left--) {
        status = settle_server(rig, err);
        if (status != FC_OK || has_come_far_enough(rig)) break;
        status = fc_rig_turn(rig, FC_STAGE_MAP, &was_busy, err);
    }
    return status == FC_OK ? finish_collecting(rig, report, err) : status;
}

/* A failure that did not arise in the collector reached it as a Notice with the same cause. */
static void send_fatal_notice(fc_rig *rig) {
    const fc_bytes error = rig->recording.entry.checkpoint.checkpoint.error;
    fc_rig_cursor notices = {FC_RECORDED, FC_TOPIC_PARTIALS, .kind = FC_MESSAGE_NOTICE};
    while (fc_rig_next(rig, &notices)) {
        const fc_bytes fault = notices.message.fault;
        if (fault.size == 0 || fault.size > error.size ||
            memcmp(error.data + error.size - fault.size, fault.data, fault.size) != 0)
            continue;
        /* Shards that were lost with the failure must not make it look out of date. */
        notices.message.round = 0;
        notices.message.shard = FC_NO_SHARD;
        fc_rig_send(rig, FC_TOPIC_PARTIALS, &notices.message);
    }
    fc_rig_cursor_free(&notices);
}

static fc_status drive_collect(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_rig_cursor partials = {FC_RECORDED, FC_TOPIC_PARTIALS, .kind = FC_MESSAGE_PARTIAL};
    fc_status status = FC_OK;
    for (int64_t left = shard_budget(rig);
         status == FC_OK && left > 0 && fc_rig_next(rig, &partials); left--) {
        fc_rig_send(rig, FC_TOPIC_PARTIALS, &partials.message);
        status = fc_rig_settle(rig, FC_STAGE_COLLECT, err);
    }
    fc_rig_cursor_free(&partials);
    if (status != FC_OK) return status;
    send_fatal_notice(rig);
    return finish_collecting(rig, report, err);
}

/* A stage that answers each message by one other. */
typedef struct dialogue {
    fc_message_kind question, answer;
    fc_topic answer_topic;
    fc_comparison *compare;
} dialogue;

static const dialogue dialogues[FC_STAGE_COUNT] = {
    [FC_STAGE_CONTEXT] = {FC_MESSAGE_ROUND, FC_MESSAGE_CONTEXT, FC_TOPIC_CONTEXTS,
                          fc_compare_contexts},
    [FC_STAGE_SELECT] = {FC_MESSAGE_REQUEST, FC_MESSAGE_SLICES, FC_TOPIC_SLICES, fc_compare_slices},
    [FC_STAGE_MAP] = {FC_MESSAGE_TASK, FC_MESSAGE_PARTIAL, FC_TOPIC_PARTIALS, fc_compare_partials},
};

/* Replaces *answer by the answer, or else by the Notice of a fault. */
static bool find_answer(fc_rig *rig, fc_side side, const dialogue *kind, const fc_message *question,
                        fc_message *answer) {
    if (kind->answer == FC_MESSAGE_SLICES) {
        /* A recorded fault of this shard may as well be its map's. */
        if (fc_find_reply(rig, side, question, answer)) return true;
        return side == FC_REPLAYED && fc_rig_find_fault(rig, side, question, answer);
    }
    const fc_message identity =
        fc_message_of(kind->answer, question->run, question->round, question->shard);
    return fc_rig_find(rig, side, kind->answer_topic, &identity, answer) ||
           fc_rig_find_fault(rig, side, question, answer);
}

static char *describe_answer(const fc_message *answer) {
    if (answer->kind != FC_MESSAGE_NOTICE) return fc_strdup(answer->kind ? "an answer" : "nothing");
    return fc_format("the failure (%.*s)", (int)answer->fault.size,
                     (const char *)answer->fault.data);
}

static void compare_kinds(const fc_rig *rig, const fc_message *question, const fc_message *pair,
                          fc_report *report) {
    char *name = question->shard == FC_NO_SHARD ? fc_strdup("context")
                                                : fc_format("shard %" PRId64, question->shard);
    char *recorded = describe_answer(&pair[FC_RECORDED]);
    char *replayed = describe_answer(&pair[FC_REPLAYED]);
    fc_report_texts(report, fc_site_in(rig, question->round, NULL, name), recorded, replayed);
    free(replayed);
    free(recorded);
    free(name);
}

static fc_status ask_again(fc_rig *rig, fc_stage_kind stage, fc_message *question, fc_message *pair,
                           fc_report *report, fc_error *err) {
    const dialogue *kind = &dialogues[stage];
    if (question->kind == FC_MESSAGE_REQUEST) question->request.reply_partition = 0;
    fc_rig_send(rig, rig->stages[stage]->input, question);
    const fc_status status = fc_rig_settle(rig, stage, err);
    if (status != FC_OK) return status;
    if (!find_answer(rig, FC_REPLAYED, kind, question, &pair[FC_REPLAYED]))
        fc_message_free(&pair[FC_REPLAYED]);
    if (pair[FC_RECORDED].kind == kind->answer && pair[FC_REPLAYED].kind == kind->answer)
        return kind->compare(rig, question, pair, report, err);
    compare_kinds(rig, question, pair, report);
    return FC_OK;
}

/* What a message stands for of the work that the last checkpoint counts: an exchange, a shard, or
 * some bytes of slices. */
static int64_t counted_work(const fc_rig *rig, const fc_message *message) {
    const fc_message *last = &rig->recording.entry.checkpoint;
    if (message->kind == FC_MESSAGE_SLICES) return message->slices.slices.size;
    if (message->round != last->round) return message->round < last->round;
    return message->shard != FC_NO_SHARD && message->shard < last->checkpoint.next_shard;
}

static int64_t count_exchanges_before(const fc_run_record *run, int64_t end) {
    int64_t count = 0;
    for (int64_t at = fc_run_first_exchange(run); at < end; at = fc_exchange_after(run, at))
        count++;
    return count;
}

/* Work that the recording lacks would otherwise pass for work that agrees. */
static fc_status check_complete(fc_rig *rig, fc_stage_kind stage, int64_t found,
                                const fc_report *report, fc_error *err) {
    const fc_message *last = &rig->recording.entry.checkpoint;
    const int64_t done = stage == FC_STAGE_CONTEXT
                             ? count_exchanges_before(&rig->run.record, last->round)
                         : stage == FC_STAGE_SELECT ? last->checkpoint.slice_bytes
                                                    : fc_counted_shards(rig, FC_RECORDED, last);
    if (found >= done || report->differences > 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the recording lacks some of the %s stage's work, which the queue had lost",
                   rig->stages[stage]->name);
}

/* A question that was never answered was still in flight when the run ended. */
static fc_status drive_dialogue(fc_rig *rig, fc_stage_kind stage, fc_report *report,
                                fc_error *err) {
    const dialogue *kind = &dialogues[stage];
    fc_rig_cursor questions = {FC_RECORDED, rig->stages[stage]->input, .kind = kind->question};
    fc_message pair[FC_SIDE_COUNT] = {0};
    int64_t found = 0;
    fc_status status = FC_OK;
    while (status == FC_OK && !fc_report_is_full(report) && fc_rig_next(rig, &questions)) {
        if (!find_answer(rig, FC_RECORDED, kind, &questions.message, &pair[FC_RECORDED])) continue;
        found += counted_work(rig, &pair[FC_RECORDED]);
        status = ask_again(rig, stage, &questions.message, pair, report, err);
    }
    fc_message_free(&pair[FC_RECORDED]);
    fc_message_free(&pair[FC_REPLAYED]);
    fc_rig_cursor_free(&questions);
    return status == FC_OK ? check_complete(rig, stage, found, report, err) : status;
}

fc_status fc_drive_shard(fc_rig *rig, fc_message *task, fc_report *report, fc_error *err) {
    fc_message pair[FC_SIDE_COUNT] = {0};
    fc_status status = fc_rig_start(rig, rig->server.size > 0, err);
    if (status == FC_OK &&
        find_answer(rig, FC_RECORDED, &dialogues[FC_STAGE_MAP], task, &pair[FC_RECORDED]))
        status = ask_again(rig, FC_STAGE_MAP, task, pair, report, err);
    fc_message_free(&pair[FC_RECORDED]);
    fc_message_free(&pair[FC_REPLAYED]);
    return status;
}

/* Recorded checkpoints follow the clock, and compaction drops them, so these are made up: each
 * moves the window to the task that is to be compared. */
static fc_status issue_task(fc_rig *rig, const fc_message *task, fc_message *checkpoint,
                            fc_error *err) {
    const bool is_new_round = task->round != checkpoint->round;
    checkpoint->round = task->round;
    checkpoint->checkpoint.next_shard = task->shard;
    checkpoint->checkpoint.changes = task->task.changes;
    checkpoint->checkpoint.ledger = task->task.ledger;
    checkpoint->checkpoint.serial++;
    fc_rig_send(rig, FC_TOPIC_CONTEXTS, checkpoint);

    fc_message context = {0};
    if (is_new_round &&
        fc_rig_find_at(rig, FC_RECORDED, FC_MESSAGE_CONTEXT, task->round, FC_NO_SHARD, &context))
        fc_rig_send(rig, FC_TOPIC_CONTEXTS, &context);
    fc_message_free(&context);
    return fc_rig_settle(rig, FC_STAGE_FANOUT, err);
}

static fc_status drive_fanout(fc_rig *rig, fc_report *report, fc_error *err) {
    fc_rig_cursor tasks = {FC_RECORDED, FC_TOPIC_TASKS, .kind = FC_MESSAGE_TASK};
    fc_message checkpoint = fc_message_of(FC_MESSAGE_CHECKPOINT, rig->run.run, 0, FC_NO_SHARD);
    checkpoint.checkpoint = (fc_checkpoint){.serial = 1, .state = FC_RUN_RUNNING};
    fc_message replayed = {0};
    int64_t found = 0;
    fc_status status = FC_OK;
    while (status == FC_OK && !fc_report_is_full(report) && fc_rig_next(rig, &tasks)) {
        found += counted_work(rig, &tasks.message);
        status = issue_task(rig, &tasks.message, &checkpoint, err);
        if (status != FC_OK) break;
        const bool is_issued =
            fc_rig_find(rig, FC_REPLAYED, FC_TOPIC_TASKS, &tasks.message, &replayed);
        const fc_message pair[] = {tasks.message, replayed};
        if (is_issued)
            status = fc_compare_tasks(rig, NULL, pair, report, err);
        else
            compare_kinds(rig, &tasks.message, pair, report);
    }
    fc_message_free(&replayed);
    fc_rig_cursor_free(&tasks);
    return status == FC_OK ? check_complete(rig, FC_STAGE_FANOUT, found, report, err) : status;
}

/* A stage that cannot read its recorded input would differ in every shard, and tell nothing. */
static fc_status check_input_fits(const fc_rig *rig, fc_stage_kind stage, fc_error *err) {
    for (size_t i = 0; i < rig->recorded_job->step_count; i++) {
        const fc_step *ours = &rig->jobs[FC_REPLAYED]->steps[i];
        const fc_step *theirs = &rig->recorded_job->steps[i];
        const char *changed = NULL;
        if (stage == FC_STAGE_MAP &&
            !fc_type_is_assignable(ours->context_type, theirs->context_type))
            changed = "context";
        if (stage == FC_STAGE_COLLECT && ours->result_type && theirs->result_type &&
            !fc_type_is_assignable(ours->result_type, theirs->result_type))
            changed = "clients' result";
        if (changed)
            return fc_fail(err, FC_ERR_INPUT,
                           "the job's %s has another type than was recorded, so the %s stage "
                           "cannot run alone: leave out --stage",
                           changed, rig->stages[stage]->name);
    }
    return FC_OK;
}

fc_status fc_drive_stage(fc_rig *rig, fc_stage_kind stage, fc_report *report, fc_error *err) {
    fc_status status = check_input_fits(rig, stage, err);
    if (status == FC_OK) status = fc_rig_start(rig, stage != FC_STAGE_MAP, err);
    if (status != FC_OK) return status;
    if (stage == FC_STAGE_FANOUT) return drive_fanout(rig, report, err);
    if (stage == FC_STAGE_COLLECT) return drive_collect(rig, report, err);
    return drive_dialogue(rig, stage, report, err);
}
