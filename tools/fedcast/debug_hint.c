#include "debug_hint.h"

static void add_word(const char *flag, const char *word, fc_buffer *out) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+/:,@";
    if (!word) return;
    const bool needs_quotes = !*word || word[strspn(word, plain)];
    fc_buffer_printf(out, "%s %s", flag, needs_quotes ? "'" : "");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            fc_buffer_append_text(out, "'\\''");
        else
            fc_buffer_append(out, at, 1);
    }
    if (needs_quotes) fc_buffer_append_text(out, "'");
}

void fc_debug_hint_write(const fc_debug_hint *hint, fc_buffer *out) {
    const fc_queue_settings *queue = hint->queue;
    const bool is_option_like = hint->run[0] == '-';
    fc_buffer_append_text(out, "fedcast debug");
    if (!is_option_like) add_word("", hint->run, out);
    add_word(" --brokers", queue->brokers, out);
    add_word(" --queue", hint->kept_queue ? hint->kept_queue : queue->folder, out);
    add_word(" --namespace", queue->name_space, out);
    const bool is_on_kafka = !hint->kept_queue && !queue->folder;
    if (is_on_kafka) add_word(" -F", queue->properties_file, out);
    add_word(" --job", hint->job, out);
    add_word(" --db", hint->db, out);
    if (is_option_like) add_word(" --", hint->run, out);
    if (is_on_kafka && queue->properties.count > 0)
        fc_buffer_append_text(out, "  # with your -X settings");
}

void fc_debug_hint_print_after(const fc_debug_hint *hint, fc_error *err) {
    fc_buffer command = {0};
    fc_debug_hint_write(hint, &command);
    fc_cli_print_line(stderr, "fedcast: %s", err->message);
    err->message[0] = '\0';
    if (hint->kept_queue)
        fc_cli_print_line(stderr,
                          "fedcast: the run's queue, with its clients' data, is kept for a while "
                          "in %s",
                          hint->kept_queue);
    fc_cli_print_line(stderr, "fedcast: to run the client again: %s", fc_buffer_text(&command));
    fc_buffer_free(&command);
}
