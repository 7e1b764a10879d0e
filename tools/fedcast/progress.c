#include "progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli.h"
#include "formats/json/value.h"
#include "messages/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FIRST_DELAY_MS = 200, REDRAW_MS = 100, SHOWN_OUTPUT_BYTES = 1024 };

fc_progress fc_progress_new(void) {
    const char *terminal = getenv("TERM");
    return (fc_progress){.is_enabled =
                             isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")),
                         .next_ms = fc_monotonic_ms() + FIRST_DELAY_MS};
}

void fc_progress_erase(fc_progress *progress) {
    if (progress->is_shown) fputs("\r\033[K", stderr);
    progress->is_shown = false;
}

void fc_progress_free(fc_progress *progress) {
    fc_progress_erase(progress);
    fc_buffer_free(&progress->metrics);
}

static bool is_due(fc_progress *progress) {
    if (!progress->is_enabled || fc_monotonic_ms() < progress->next_ms) return false;
    progress->next_ms = fc_monotonic_ms() + REDRAW_MS;
    return true;
}

/* A line that wrapped could not be erased. No character is wider than it is long in bytes. */
static void draw(fc_progress *progress, fc_buffer *line) {
    struct winsize window;
    const bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    size_t size = FC_MIN(line->size, (size_t)(has_width ? window.ws_col : 80) - 1);
    while (!fc_text_is_utf8((fc_bytes){line->data, size}))
        size--;
    fprintf(stderr, "\r%.*s\033[K", (int)size, fc_buffer_text(line));
    progress->is_shown = true;
    fc_buffer_free(line);
}

void fc_progress_show_reading(fc_progress *progress) {
    if (!is_due(progress)) return;
    fc_buffer line = {0};
    fc_buffer_append_text(&line, "reading clients");
    if (progress->clients_read > 0) fc_buffer_printf(&line, ": %" PRId64, progress->clients_read);
    draw(progress, &line);
}

static void describe_round(const fc_run_entry *entry, fc_buffer *line) {
    const fc_run_record *run = &entry->run.record;
    const int64_t exchange = entry->checkpoint.round;
    const bool is_under_way = exchange < fc_run_entry_end_exchange(entry);
    fc_buffer_printf(line, "round %" PRId64 "/%" PRId64,
                     run->rounds_before + fc_run_entry_rounds_done(entry) + is_under_way,
                     fc_run_entry_last_round(entry));
    if (run->step_count && is_under_way) {
        fc_buffer_append_text(line, " ");
        fc_text_append_printable(line, run->steps[fc_exchange_step(run, exchange)].name);
    }
    fc_buffer_append_text(line, "  ");
}

void fc_progress_show_run(fc_progress *progress, const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *checkpoint = &entry->checkpoint.checkpoint;
    const int64_t clients = checkpoint->clients_done + checkpoint->clients_failed;
    if (!progress->first_ms) {
        progress->first_ms = fc_monotonic_ms();
        progress->first_clients = clients;
    }
    if (!is_due(progress)) return;

    fc_buffer line = {0};
    if (run->has_fold || run->step_count) describe_round(entry, &line);
    fc_buffer_printf(&line, "%" PRId64 "/%s%" PRId64 " clients", clients,
                     fc_run_cohort_varies(run) ? "~" : "", fc_run_entry_clients_total(entry));
    if (checkpoint->clients_failed > 0)
        fc_buffer_printf(&line, ", %" PRId64 " failed", checkpoint->clients_failed);
    const int64_t elapsed_ms = fc_monotonic_ms() - progress->first_ms;
    if (elapsed_ms > 0 && clients > progress->first_clients)
        fc_buffer_printf(&line, "  %.0f/s",
                         1000.0 * (double)(clients - progress->first_clients) / (double)elapsed_ms);
    if (progress->metrics.size > 0) fc_buffer_append_text(&line, "  ");
    fc_text_append_printable(&line, fc_buffer_bytes(&progress->metrics));
    draw(progress, &line);
}

void fc_progress_note_output(fc_progress *progress, const fc_column *output) {
    if (output->rows == 0) return;
    progress->metrics.size = 0;
    if (progress->is_enabled && output->rows > 0 && fc_column_bytes(output) <= SHOWN_OUTPUT_BYTES)
        fc_json_write_value(output, 0, &progress->metrics);
}

static void print_remark(void *progress, const char *text) {
    fc_progress_erase(progress);
    fc_cli_print_line(stderr, "fedcast: %s", text);
}

fc_remarks fc_progress_remarks(fc_progress *progress) {
    return (fc_remarks){print_remark, progress};
}
