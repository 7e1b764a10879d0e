#include "log.h"

#include "base/clock.h"
#include "base/text.h"
#include "status/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const level_names[] = {"info", "warning", "error"};

typedef struct stamp {
    char text[40];
} stamp;

static stamp now(void) {
    const int64_t now_ms = fc_wall_ms();
    const time_t seconds = now_ms / 1000;
    struct tm utc;
    stamp result;
    const size_t size =
        strftime(result.text, sizeof result.text, "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(result.text + size, sizeof result.text - size, ".%03dZ", (int)(now_ms % 1000));
    return result;
}

/* One write, so that no other thread's line comes between. */
static void emit(fc_buffer *line) {
    fc_buffer_append_text(line, "\n");
    fwrite(line->data, 1, line->size, stderr);
    fc_buffer_free(line);
}

static void write_text(void *prefix, const fc_log_entry *entry) {
    fc_buffer line = {0};
    fc_buffer_printf(&line, "%s%s %s stage=%s", (const char *)prefix, now().text,
                     level_names[entry->level], entry->stage);
    if (entry->run) fc_buffer_printf(&line, " run=%s", entry->run);
    if (entry->round) fc_buffer_printf(&line, " round=%" PRId64, entry->round);
    if (entry->has_client) fc_buffer_printf(&line, " client=%s", fc_quote(entry->client_id).text);
    if (entry->part) {
        fc_buffer_append_text(&line, " part=");
        fc_text_append_printable(&line, fc_bytes_of(entry->part));
    }
    fc_buffer_append_text(&line, entry->is_printed ? " | " : " ");
    fc_text_append_printable(&line, entry->text);
    emit(&line);
}

/* Many readers of logs refuse the lone surrogates that stand for stray bytes in results. */
static void put_text(fc_buffer *line, const char *name, fc_bytes text) {
    fc_buffer spelled = {0};
    if (!fc_text_is_utf8(text)) {
        fc_text_append_printable(&spelled, text);
        text = fc_buffer_bytes(&spelled);
    }
    fc_put_bytes(line, name, text);
    fc_buffer_free(&spelled);
}

static void write_json(void *unused, const fc_log_entry *entry) {
    (void)unused;
    fc_buffer line = {0};
    fc_buffer_append_text(&line, "{");
    fc_put_text(&line, "time", now().text);
    fc_put_text(&line, "level", level_names[entry->level]);
    fc_put_text(&line, "stage", entry->stage);
    if (entry->run) fc_put_text(&line, "run", entry->run);
    if (entry->round) fc_put_count(&line, "round", entry->round);
    if (entry->has_client) put_text(&line, "client_id", entry->client_id);
    if (entry->part) put_text(&line, "part", fc_bytes_of(entry->part));
    if (entry->is_printed) fc_put_flag(&line, "printed", true);
    put_text(&line, "message", entry->text);
    fc_buffer_append_text(&line, "}");
    emit(&line);
}

fc_log fc_log_to_stderr(fc_log_format format) {
    return (fc_log){.write = format == FC_LOG_JSON ? write_json : write_text, .context = ""};
}

fc_log fc_log_over_progress(bool is_progress_enabled) {
    return (fc_log){.write = write_text, .context = is_progress_enabled ? "\r\033[K" : ""};
}
