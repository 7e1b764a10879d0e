/* What a runner tells operators: its log, its heartbeats, and the records that it sets aside. None
 * of it is needed for a right result, so a failure to send is let pass. */
#include "runner/internal.h"

#include "base/text.h"
#include "runner/equipment.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MOST_LACKS = 64,
    DELAY_MS = 2000,
    /* The heartbeats between are small, and readers from before that layout can read them. */
    BEATS_PER_EQUIPMENT = 5,
};

typedef struct equipment {
    fc_buffer engines, libraries, database, versions;
} equipment;

void fc_runner_log(const fc_runner *runner, fc_log_level level, const char *run, const char *format,
                   ...) {
    const fc_log *log = &runner->options.log;
    if (!log->write) return;
    char text[sizeof(fc_error) + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fc_log_text(fc_log_about(*log, runner->stage->name, run), level, text);
}

void fc_scope_log_failure(const fc_scope *scope, int64_t exchange, fc_bytes id, const char *cause) {
    const fc_runner *runner = ((const fc_slot *)scope)->runner;
    if (!runner->options.log.write) return;
    char *text = fc_format("failed: %s", cause);
    fc_log_write(fc_log_about(runner->options.log, runner->stage->name, scope->run),
                 (fc_log_entry){.level = FC_LOG_WARNING,
                                .round = fc_exchange_round(scope->record, exchange),
                                .has_client = true,
                                .client_id = id,
                                .text = fc_bytes_of(text)});
    free(text);
}

void fc_presence_start(fc_runner *runner) {
    fc_presence *presence = &runner->presence;
    if (gethostname(presence->host, sizeof presence->host - 1) != 0 ||
        !fc_text_is_utf8(fc_bytes_of(presence->host)))
        presence->host[0] = '\0';
    snprintf(presence->worker, sizeof presence->worker, "%s-%012" PRIx64, runner->stage->name,
             fc_random_nonce() >> 16);
    if (!runner->intake->only_run) return;
    /* Most private runs are over before anyone could look. */
    presence->next_ms = fc_runner_now_ms(runner) + FC_HEARTBEAT_MS;
    snprintf(presence->run, sizeof presence->run, "%s", runner->intake->only_run);
}

static void describe_equipment(const fc_runner_options *options, equipment *texts,
                               fc_heartbeat *beat) {
    fc_equipment_list_engines(&options->policy, &texts->engines);
    fc_equipment_list_libraries(&options->policy, &texts->libraries);
    if (options->db_path) fc_text_append_printable(&texts->database, fc_bytes_of(options->db_path));
    fc_buffer_printf(&texts->versions, "fedcast " FC_VERSION ", %s", fc_versions_of_process().text);
    beat->engines = fc_buffer_bytes(&texts->engines);
    beat->libraries = fc_buffer_bytes(&texts->libraries);
    beat->database = fc_buffer_bytes(&texts->database);
    beat->versions = fc_buffer_bytes(&texts->versions);
}

static void free_equipment(equipment *texts) {
    fc_buffer_free(&texts->engines);
    fc_buffer_free(&texts->libraries);
    fc_buffer_free(&texts->database);
    fc_buffer_free(&texts->versions);
}

/* Under the runner's lock. The run that is blamed is the one whose step has gone on longest. */
static size_t list_delays(const fc_runner *runner, fc_lack *delays) {
    const fc_slot *longest = NULL;
    for (size_t i = 0; i < fc_slot_count(runner); i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        if (slot->is_busy && !slot->is_parked && (!longest || slot->began_ms < longest->began_ms))
            longest = slot;
    }
    size_t count = 0;
    for (size_t i = 0; longest && i < fc_slot_count(runner) && count < MOST_LACKS; i++) {
        const fc_slot *slot = fc_slot_at(runner, i);
        const fc_letter *next = slot->mailbox.first;
        if (!slot->is_busy && next && fc_runner_now_ms(runner) - next->received_ms >= DELAY_MS)
            delays[count++] =
                (fc_lack){fc_bytes_of(slot->scope.run), fc_bytes_of(longest->scope.run)};
    }
    return count;
}

static void send_heartbeat(fc_runner *runner, bool has_left) {
    fc_presence *presence = &runner->presence;
    fc_message message = fc_message_of(FC_MESSAGE_HEARTBEAT, presence->run, 0, FC_NO_SHARD);
    message.heartbeat = (fc_heartbeat){.worker = fc_bytes_of(presence->worker),
                                       .stage = fc_bytes_of(runner->stage->name),
                                       .host = fc_bytes_of(presence->host),
                                       .pid = getpid(),
                                       .is_private = runner->intake->only_run != NULL,
                                       .has_left = has_left,
                                       .time_ms = fc_wall_ms()};
    equipment texts = {0};
    if (!has_left && !runner->intake->only_run && presence->beats++ % BEATS_PER_EQUIPMENT == 0)
        describe_equipment(&runner->options, &texts, &message.heartbeat);
    fc_lack lacks[MOST_LACKS], delays[MOST_LACKS];
    fc_outbox outbox = {0};
    fc_lock_take(runner->lock);
    const size_t count = FC_ITEM_COUNT(fc_shortfall, &runner->shortfalls);
    message.heartbeat.lacks = lacks;
    message.heartbeat.lack_count = FC_MIN(count, MOST_LACKS);
    for (size_t i = 0; i < message.heartbeat.lack_count; i++) {
        const fc_shortfall *each = &FC_ITEMS(fc_shortfall, &runner->shortfalls)[count - 1 - i];
        lacks[i] = (fc_lack){fc_bytes_of(each->run), fc_bytes_of(each->cause)};
    }
    message.heartbeat.delays = delays;
    message.heartbeat.delay_count = list_delays(runner, delays);
    fc_outbox_add(&outbox, FC_TOPIC_EVENTS, 0, &message);
    fc_lock_release(runner->lock);
    fc_error ignored;
    presence->is_known = fc_outbox_send(&outbox, runner->options.queue, &ignored) == FC_OK;
    fc_outbox_free(&outbox);
    free_equipment(&texts);
}

void fc_presence_refresh(fc_runner *runner) {
    if (fc_runner_now_ms(runner) < runner->presence.next_ms) return;
    send_heartbeat(runner, false);
    runner->presence.next_ms = fc_runner_now_ms(runner) + FC_HEARTBEAT_MS;
}

void fc_presence_leave(fc_runner *runner) {
    if (runner->presence.is_known) send_heartbeat(runner, true);
}

void fc_presence_reject(void *runner, const fc_record *record, const char *cause) {
    const fc_runner *self = runner;
    fc_runner_log(self, FC_LOG_WARNING, NULL,
                  "set aside the record at offset %" PRId64 " of %s, partition %" PRId32 ": %s",
                  record->offset, fc_topic_name(record->topic), record->partition, cause);
    fc_message message = fc_message_of(FC_MESSAGE_REJECTION, "", 0, FC_NO_SHARD);
    message.rejection = (fc_rejection){.topic = fc_bytes_of(fc_topic_name(record->topic)),
                                       .partition = record->partition,
                                       .offset = record->offset,
                                       .cause = fc_bytes_of(cause),
                                       .time_ms = fc_wall_ms()};
    fc_error ignored;
    fc_message_send(self->options.queue, FC_TOPIC_EVENTS, 0, &message, &ignored);
}
