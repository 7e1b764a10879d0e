#include "engine/child/prints.h"

#include "engine/child/launch.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * FC_KIB) /* All that a pipe holds. */
#define NO_CALL SIZE_MAX

static void close_pipe(fc_prints *prints) {
    if (prints->pipe) close(prints->pipe);
    prints->pipe = 0;
}

fc_status fc_prints_open(fc_prints *prints, fc_host_progress *progress, int *output,
                         fc_error *err) {
    close_pipe(prints);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot create a pipe");
    prints->pipe = fc_launch_lift(ends[0]);
    *output = fc_launch_lift(ends[1]);
    prints->progress = progress;
    progress->is_piped = true;
    atomic_store(&progress->has_printed, false);
    return FC_OK;
}

/* Should the signal not arrive, read_chunk tells the child, only later. */
void fc_prints_follow(fc_prints *prints, pid_t pid) {
    if (!prints->pipe) return;
    fcntl(prints->pipe, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, pid});
    fcntl(prints->pipe, F_SETSIG, FC_HOST_PRINT_SIGNAL);
    fcntl(prints->pipe, F_SETFL, O_NONBLOCK | O_ASYNC);
}

void fc_prints_free(fc_prints *prints) {
    close_pipe(prints);
    fc_buffer_free(&prints->chunk);
    fc_buffer_free(&prints->line);
    fc_buffer_free(&prints->latest);
}

static void log_line(const fc_prints *prints, const fc_calls *calls, fc_bytes text) {
    fc_log_entry entry = {
        .round = calls->round, .part = calls->part, .is_printed = true, .text = text};
    entry.has_client = calls->ids && prints->call < calls->count;
    if (entry.has_client)
        entry.client_id = fc_column_text(calls->ids, calls->first_id + prints->call);
    fc_log_write(calls->log, entry);
}

static void report_dropped(fc_prints *prints, const fc_calls *calls) {
    if (prints->dropped_lines == 0) return;
    char *text =
        fc_format("left out %zu printed lines, which came too fast", prints->dropped_lines);
    fc_log_write(calls->log, (fc_log_entry){.level = FC_LOG_WARNING,
                                            .round = calls->round,
                                            .part = calls->part,
                                            .text = fc_bytes_of(text)});
    free(text);
    prints->dropped_lines = 0;
}

static void pay_off_debt(fc_prints *prints) {
    const int64_t now_ms = fc_monotonic_ms();
    const int64_t paid = (now_ms - prints->debt_ms) * (int64_t)FC_PRINT_BYTES_PER_SECOND / 1000;
    prints->debt_bytes = FC_MAX(prints->debt_bytes - paid, 0);
    prints->debt_ms = now_ms;
}

/* Once it drops lines, it does so for a second, so that the log has stretches that are whole. */
static bool has_room(const fc_prints *prints) {
    const size_t most =
        FC_PRINT_BURST_BYTES - (prints->dropped_lines ? FC_PRINT_BYTES_PER_SECOND : 0);
    return prints->debt_bytes < (int64_t)most;
}

static void drop_line(fc_prints *prints) {
    fc_buffer *latest = &prints->latest;
    prints->dropped_lines++;
    if (latest->size > 2 * FC_PRINT_LINE_BYTES) {
        const uint8_t *from = latest->data + latest->size - FC_PRINT_LINE_BYTES;
        const uint8_t *end = memchr(from, '\n', FC_PRINT_LINE_BYTES);
        fc_buffer_remove(latest, 0, (size_t)(end + 1 - latest->data));
    }
    fc_buffer_append(latest, prints->line.data, prints->line.size);
    fc_buffer_append_text(latest, "\n");
}

static void end_line(fc_prints *prints, const fc_calls *calls) {
    if (prints->line.size == 0) return;
    if (prints->cut_bytes)
        fc_buffer_printf(&prints->line, "... (%zu more bytes)", prints->cut_bytes);
    if (has_room(prints)) {
        report_dropped(prints, calls);
        log_line(prints, calls, fc_buffer_bytes(&prints->line));
        prints->debt_bytes += (int64_t)FC_MAX(prints->line.size, FC_PRINT_LEAST_BYTES);
        prints->latest.size = 0;
    } else {
        drop_line(prints);
    }
    prints->line.size = prints->cut_bytes = 0;
}

/* A progress bar ends its lines with a carriage return alone. */
static void split_lines(fc_prints *prints, const fc_calls *calls, const uint8_t *text,
                        size_t size) {
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; end < size && text[end] != '\n' && text[end] != '\r';)
            end++;
        const size_t kept = FC_MIN(end - start, FC_PRINT_LINE_BYTES - prints->line.size);
        fc_buffer_append(&prints->line, text + start, kept);
        prints->cut_bytes += end - start - kept;
        if (end < size) end_line(prints, calls);
    }
}

/* `call` must have been learnt before: this read lets the child go on to the next. */
static void read_chunk(fc_prints *prints, const fc_calls *calls, size_t call) {
    fc_buffer_reserve(&prints->chunk, CHUNK_BYTES);
    const ssize_t size = read(prints->pipe, prints->chunk.data, CHUNK_BYTES);
    if (size == 0) close_pipe(prints);
    if (size <= 0) return;
    atomic_store(&prints->progress->has_printed, true);
    atomic_fetch_add(&prints->progress->reads, 1);
    syscall(SYS_futex, &prints->progress->reads, FUTEX_WAKE, 1);

    pay_off_debt(prints);
    if (call != prints->call) {
        end_line(prints, calls);
        prints->latest.size = 0;
        prints->call = call;
    }
    split_lines(prints, calls, prints->chunk.data, (size_t)size);
}

/* Users' threads may have printed since the last request, which was perhaps another run's. */
void fc_prints_begin(fc_prints *prints, const fc_calls *calls) {
    if (!prints->pipe || !atomic_load(&prints->progress->has_printed)) return;
    const fc_calls between = {.log = fc_log_about(calls->log, calls->log.stage, NULL)};
    read_chunk(prints, &between, NO_CALL);
    fc_prints_end(prints, &between, false);
}

bool fc_prints_await(fc_prints *prints, const fc_calls *calls, int socket, int wait_ms) {
    const int64_t end_ms = fc_monotonic_ms() + wait_ms;
    for (int left_ms = wait_ms; left_ms > 0; left_ms = (int)(end_ms - fc_monotonic_ms())) {
        /* In this order, a reply is never seen without what was printed before it. */
        struct pollfd ends[] = {{.fd = socket, .events = POLLIN},
                                {.fd = prints->pipe, .events = POLLIN}};
        if (poll(ends, prints->pipe ? 2 : 1, left_ms) <= 0) return false;
        if (ends[1].revents) read_chunk(prints, calls, atomic_load(&prints->progress->running));
        if (ends[0].revents) return true;
    }
    return false;
}

/* They tell most about a crash or a timeout, so no flood before them may cost them. */
static void log_last_lines(fc_prints *prints, const fc_calls *calls) {
    const fc_bytes lines = fc_buffer_bytes(&prints->latest);
    for (size_t i = 0; i < lines.size; i++)
        prints->dropped_lines -= lines.data[i] == '\n';
    report_dropped(prints, calls);
    for (size_t start = 0, end = 0; end < lines.size; end++) {
        if (lines.data[end] != '\n') continue;
        log_line(prints, calls, (fc_bytes){lines.data + start, end - start});
        start = end + 1;
    }
}

void fc_prints_end(fc_prints *prints, const fc_calls *calls, bool has_died) {
    if (has_died && prints->pipe)
        read_chunk(prints, calls, atomic_load(&prints->progress->running));
    end_line(prints, calls);
    if (has_died) {
        log_last_lines(prints, calls);
        close_pipe(prints);
    }
    report_dropped(prints, calls);
    prints->latest.size = 0;
}
