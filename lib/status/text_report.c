#include "status/text_report.h"

#include "base/text.h"
#include "status/time_report.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

typedef struct word {
    char text[48];
} word;

static word count_word(int64_t count) {
    word w = {"-"};
    if (count >= 0) snprintf(w.text, sizeof w.text, "%" PRId64, count);
    return w;
}

static word fraction_word(int64_t done, int64_t total) {
    word w;
    snprintf(w.text, sizeof w.text, "%" PRId64 "/%" PRId64, done, total);
    return w;
}

static word duration_word(int64_t duration_ms) {
    const int64_t seconds = duration_ms / 1000, minutes = seconds / 60;
    word w = {"-"};
    if (minutes >= 60)
        snprintf(w.text, sizeof w.text, "%" PRId64 "h%02" PRId64 "m", minutes / 60, minutes % 60);
    else if (minutes > 0)
        snprintf(w.text, sizeof w.text, "%" PRId64 "m%02" PRId64 "s", minutes, seconds % 60);
    else if (duration_ms >= 0)
        snprintf(w.text, sizeof w.text, "%.1fs", (double)duration_ms / 1000);
    return w;
}

static word size_word(int64_t bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < FC_COUNT_OF(units); unit++)
        size /= 1000;
    word w;
    snprintf(w.text, sizeof w.text, "%.*f %s", unit > 0, size, units[unit]);
    return w;
}

static word date_word(int64_t wall_ms) {
    const time_t seconds = wall_ms / 1000;
    struct tm local;
    word w = {"-"};
    if (localtime_r(&seconds, &local)) strftime(w.text, sizeof w.text, "%Y-%m-%d %H:%M:%S", &local);
    return w;
}

static void show_row(const fc_run_view *view, int id_width, fc_buffer *out) {
    const fc_run_entry *entry = view->entry;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    fc_buffer_printf(out, "%-*s  %-9s  %19s  %7" PRId64 "  %9s  %7s  %s", id_width, entry->run.run,
                     fc_run_state_name(fc_run_entry_state(entry)),
                     fraction_word(at->clients_done, view->clients_total).text, at->clients_failed,
                     fraction_word(view->rounds_done, view->rounds_total).text,
                     duration_word(view->elapsed_ms).text,
                     date_word(entry->run.record.created_ms).text);
    if (view->waiting.message[0]) fc_buffer_printf(out, "  waiting: %s", view->waiting.message);
    if (fc_run_entry_awaits_delivery(entry) && entry->delivery.mark.cause.size > 0)
        fc_buffer_append_text(out, "  results held");
    fc_buffer_append_text(out, entry->is_freed ? "  freed\n" : "\n");
}

void fc_show_runs(fc_monitor *monitor, fc_buffer *out) {
    fc_buffer list = {0};
    fc_monitor_list(monitor, &list);
    const fc_run_entry **entries = FC_ITEMS(const fc_run_entry *, &list);
    const size_t count = FC_ITEM_COUNT(const fc_run_entry *, &list);
    int id_width = 3;
    for (size_t i = 0; i < count; i++)
        id_width = FC_MAX(id_width, (int)strlen(entries[i]->run.run));
    if (count == 0)
        fc_buffer_append_text(out, "no runs in this queue and namespace\n");
    else
        fc_buffer_printf(out, "%-*s  %-9s  %19s  %7s  %9s  %7s  %s\n", id_width, "RUN", "STATE",
                         "CLIENTS", "FAILED", "ROUNDS", "TIME", "SUBMITTED");
    for (size_t i = 0; i < count; i++) {
        const fc_run_view view = fc_run_view_of(monitor, entries[i]);
        show_row(&view, id_width, out);
    }
    fc_buffer_free(&list);
}

static void show_field(fc_buffer *out, const char *name, fc_bytes text) {
    if (text.size == 0) return;
    fc_buffer_printf(out, "%-9s ", name);
    fc_text_append_printable(out, text);
    fc_buffer_append_text(out, "\n");
}

static void show_delivery(const fc_run_entry *entry, fc_buffer *out) {
    if (entry->run.record.out_topic.size == 0) return;
    fc_buffer_append_text(out, "out       kafka:");
    fc_text_append_printable(out, entry->run.record.out_topic);
    fc_buffer_printf(out, ", %s\n", fc_run_delivery_name(entry));
    show_field(out, "held", entry->delivery.mark.cause);
}

static void show_rounds(const fc_run_view *view, fc_buffer *out) {
    const int64_t rounds_before = view->entry->run.record.rounds_before;
    fc_buffer_printf(out, "rounds    %" PRId64 " of %" PRId64 " done", view->rounds_done,
                     view->rounds_total);
    if (rounds_before) fc_buffer_printf(out, ", from round %" PRId64, rounds_before + 1);
    const fc_checkpoint *at = &view->entry->checkpoint.checkpoint;
    if (at->is_stopped)
        fc_buffer_printf(out, ", and ended by the job's %s", fc_checkpoint_stopper(at));
    fc_buffer_append_text(out, "\n");
    if (view->entry->run.record.noised_steps && view->rounds_done > 0)
        fc_buffer_printf(out, "epsilon   %g\n", at->epsilon);
    if (view->step.size == 0) return;
    fc_buffer_append_text(out, "step      ");
    fc_text_append_printable(out, view->step);
    fc_buffer_printf(out, ", in round %" PRId64 "\n", view->round);
}

static void show_steps(const fc_run_entry *entry, fc_buffer *out) {
    const fc_run_record *run = &entry->run.record;
    if (run->step_count == 0) return;
    size_t width = strlen("STEP");
    for (size_t i = 0; i < run->step_count; i++)
        width = FC_MAX(width, run->steps[i].name.size);
    fc_buffer_printf(out, "\n%-*s  %5s  %9s  %s\n", (int)width, "STEP", "EVERY", "DONE", "CLIENTS");
    for (size_t i = 0; i < run->step_count; i++) {
        const fc_step_view step = fc_step_view_of(entry, i);
        fc_text_append_printable(out, step.record->name);
        fc_buffer_printf(out, "%*s  %5" PRId64 "  %9s  ", (int)(width - step.record->name.size), "",
                         step.record->every, fraction_word(step.done, step.total).text);
        if (step.own_clients == FC_UNKNOWN)
            fc_buffer_append_text(out, "the cohort");
        else
            fc_buffer_printf(out, "%" PRId64 " of its own", step.own_clients);
        if (step.record->data_name.size) fc_buffer_append_text(out, ", from the data set ");
        fc_text_append_printable(out, step.record->data_name);
        fc_buffer_append_text(out, "\n");
    }
}

static void show_summary(const fc_run_view *view, fc_buffer *out) {
    const fc_run_entry *entry = view->entry;
    const fc_run_record *run = &entry->run.record;
    const fc_checkpoint *at = &entry->checkpoint.checkpoint;
    fc_buffer_printf(out, "run       %s (%s, submitted %s)\n", entry->run.run,
                     fc_run_form_name(run), date_word(run->created_ms).text);
    fc_buffer_printf(out, "state     %s%s\n", fc_run_state_name(fc_run_entry_state(entry)),
                     entry->is_freed ? ", and freed by gc" : "");
    show_field(out, "data set", run->data_name);
    show_field(out, "waiting", fc_bytes_of(view->waiting.message));
    show_field(out, "remedy", fc_bytes_of(view->remedy.message));
    show_field(out, "error", at->error);
    show_delivery(entry, out);
    fc_buffer_printf(out, "clients   %" PRId64 " of %s%" PRId64 " done, %" PRId64 " failed\n",
                     at->clients_done, view->is_total_rough ? "about " : "", view->clients_total,
                     at->clients_failed);
    if (run->has_fold || run->step_count) show_rounds(view, out);
    if (view->elapsed_ms >= 0) {
        fc_buffer_printf(out, "time      %s", duration_word(view->elapsed_ms).text);
        if (view->clients_per_second >= 0)
            fc_buffer_printf(out, " at %.*f clients/s", view->clients_per_second < 100,
                             view->clients_per_second);
        if (view->left_ms >= 0)
            fc_buffer_printf(out, ", about %s of work left", duration_word(view->left_ms).text);
        fc_buffer_append_text(out, "\n");
    }
    if (view->stages[FC_STAGE_SELECT].is_used)
        fc_buffer_printf(out, "select    %s of slices moved\n", size_word(at->slice_bytes).text);
}

static void show_stages(const fc_run_view *view, fc_buffer *out) {
    fc_buffer_printf(out, "\n%-8s %8s %8s  %s\n", "STAGE", "WORKERS", "LAG", "DONE");
    for (size_t i = 0; i < FC_STAGE_COUNT; i++) {
        const fc_stage_view *stage = &view->stages[i];
        if (stage->is_used)
            fc_buffer_printf(out, "%-8s %8s %8s  %s %s\n", stage->name,
                             count_word(stage->workers).text, count_word(stage->lag).text,
                             fraction_word(stage->done, stage->total).text, stage->unit);
    }
}

void fc_show_failure(const fc_client_failure *failure, fc_buffer *out) {
    fc_buffer_printf(out, "round %" PRId64 ", client %s: ", failure->round,
                     fc_quote(failure->client_id).text);
    fc_text_append_printable(out, failure->cause);
}

static void show_failures(const fc_checkpoint *at, fc_buffer *out) {
    if (at->failure_count > 0) fc_buffer_append_text(out, "\nFailed clients:\n");
    for (size_t i = 0; i < at->failure_count; i++) {
        fc_buffer_append_text(out, "  ");
        fc_show_failure(&at->failures[i], out);
        fc_buffer_append_text(out, "\n");
    }
    if (at->clients_failed > (int64_t)at->failure_count)
        fc_buffer_printf(out, "  and %" PRId64 " more, which --failures lists\n",
                         at->clients_failed - (int64_t)at->failure_count);
}

static void show_rejections(const fc_roster *roster, fc_buffer *out) {
    if (roster->rejection_count > 0)
        fc_buffer_printf(out, "\nRecords lately set aside in this namespace: %" PRId64 "\n",
                         roster->rejection_count);
    for (size_t i = 0; i < fc_roster_listed_rejections(roster); i++) {
        const fc_rejection *rejection = fc_roster_rejection(roster, i);
        fc_buffer_append_text(out, "  ");
        fc_text_append_printable(out, rejection->topic);
        fc_buffer_printf(out, ", partition %" PRId64 ", offset %" PRId64 ": ", rejection->partition,
                         rejection->offset);
        fc_text_append_printable(out, rejection->cause);
        fc_buffer_append_text(out, "\n");
    }
}

void fc_show_run(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out) {
    const fc_run_view view = fc_run_view_of(monitor, entry);
    show_summary(&view, out);
    fc_buffer output = {0};
    if (fc_run_latest_output(monitor, entry, &output))
        show_field(out, "output", fc_buffer_bytes(&output));
    fc_buffer_free(&output);
    show_steps(entry, out);
    show_stages(&view, out);
    fc_show_times(monitor, &view, out);
    show_failures(&entry->checkpoint.checkpoint, out);
    show_rejections(&monitor->roster, out);
}

void fc_show_data_sets(const fc_board *board, fc_buffer *out) {
    const fc_data_catalog *catalog = &board->catalog;
    int name_width = 0;
    for (size_t i = 0; i < fc_data_catalog_count(catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(catalog, i);
        if (entry->state != FC_DATA_SET_REMOVED)
            name_width = FC_MAX(name_width, FC_MAX(4, (int)strlen(entry->name)));
    }
    if (name_width == 0)
        fc_buffer_append_text(out, "no data sets in this queue and namespace\n");
    else
        fc_buffer_printf(out, "%-*s  %11s  %10s  %-19s  %s\n", name_width, "NAME", "CLIENTS",
                         "SIZE", "ADDED", "TYPE");
    for (size_t i = 0; i < fc_data_catalog_count(catalog); i++) {
        const fc_data_catalog_entry *entry = fc_data_catalog_at(catalog, i);
        const fc_data_set_record *set = &entry->message.data_set;
        if (entry->state == FC_DATA_SET_REMOVED) continue;
        fc_buffer_printf(out, "%-*s  ", name_width, entry->name);
        if (entry->state == FC_DATA_SET_STORED)
            fc_buffer_printf(out, "%11" PRId64 "  %10s  %-19s  ", set->population,
                             size_word(fc_data_set_size(set)).text,
                             date_word(set->created_ms).text);
        else
            fc_buffer_append_text(out, fc_data_set_state_name(entry->state));
        fc_text_append_printable(out, set->type);
        fc_buffer_append_text(out, "\n");
    }
}

void fc_show_data_set(const fc_board *board, const fc_data_catalog_entry *entry, fc_buffer *out) {
    const fc_data_set_record *set = &entry->message.data_set;
    fc_buffer_printf(out, "data set  %s (added %s)\n", entry->name,
                     date_word(set->created_ms).text);
    show_field(out, "type", set->type);
    fc_buffer_printf(out, "clients   %" PRId64 "\n", set->population);
    fc_buffer_printf(out, "size      %s%s\n", size_word(fc_data_set_size(set)).text,
                     set->is_sampled ? ", in small pages for sampling" : "");
    fc_buffer_printf(out, "digest    %016" PRIx64 "\n", set->digest);
    for (size_t i = 0; i < fc_board_count(board); i++) {
        const fc_run_entry *run = fc_board_entry(board, i);
        if (fc_run_entry_needs(run, entry)) show_field(out, "live run", fc_bytes_of(run->run.run));
    }
}
