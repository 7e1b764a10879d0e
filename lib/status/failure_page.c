#include "status/failure_page.h"

#include "base/digest.h"
#include "status/json_report.h"
#include "status/json_writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct cause {
    uint64_t digest; /* Of its pattern. */
    char id[17];
    fc_buffer text; /* As its clients have it, or the pattern once they differ. */
    int64_t count;
} cause;

struct fc_failure_page {
    char *cause, *find;
    int64_t skip, matched;
    fc_failure_cursor cursor;
    fc_buffer rows; /* JSON, without the closing bracket. */
    cause causes[FC_MAX_CAUSES + 1];
    size_t cause_count;
    fc_buffer scratch;
};

fc_failure_page *fc_failure_page_new(const fc_failure_query *query) {
    fc_failure_page *page = fc_alloc(1, sizeof *page);
    page->cause = fc_strdup(query->cause);
    page->find = fc_strdup(query->find);
    page->skip = query->skip;
    fc_buffer_append_text(&page->rows, "[");
    return page;
}

void fc_failure_page_free(fc_failure_page *page) {
    if (!page) return;
    for (size_t i = 0; i < page->cause_count; i++)
        fc_buffer_free(&page->causes[i].text);
    fc_buffer_free(&page->rows);
    fc_buffer_free(&page->scratch);
    free(page->cause);
    free(page->find);
    free(page);
}

static bool is_in_word(uint8_t c) {
    return isalnum(c) || c == '_';
}

/* The size of the number or quoted text that `text` has at `start`, or 0. Neither begins inside a
 * word, which leaves "int32" and "can't" alone. */
static size_t variable_size(fc_bytes text, size_t start) {
    const uint8_t *at = text.data + start, *end = text.data + text.size, *next = at + 1;
    if (start > 0 && is_in_word(at[-1])) return 0;
    if (*at == '"' || *at == '\'') {
        while (next < end && (*next != *at || (next + 1 < end && is_in_word(next[1]))))
            next += *next == '\\' && next + 1 < end ? 2 : 1;
        return next < end ? (size_t)(next + 1 - at) : 0;
    }
    if (!isdigit(*at) && !(*at == '-' && next < end && isdigit(*next))) return 0;
    while (next < end && (isalnum(*next) || (next + 1 < end && isdigit(next[1]) &&
                                             (*next == '.' || *next == '-' || *next == '+'))))
        next++;
    return (size_t)(next - at);
}

static void write_pattern(fc_bytes text, fc_buffer *pattern) {
    pattern->size = 0;
    for (size_t i = 0; i < text.size;) {
        const size_t size = variable_size(text, i);
        if (size)
            fc_buffer_append_text(pattern, "…");
        else
            *FC_PUSH(uint8_t, pattern) = text.data[i];
        i += FC_MAX(size, 1);
    }
}

static void set_text(cause *of, fc_bytes text) {
    of->text.size = 0;
    fc_buffer_append(&of->text, text.data, text.size);
}

static const cause *count_cause(fc_failure_page *page, fc_bytes text) {
    write_pattern(text, &page->scratch);
    const fc_bytes pattern = fc_buffer_bytes(&page->scratch);
    const uint64_t digest = fc_digest(pattern);
    size_t i = 0;
    while (i < FC_MIN(page->cause_count, FC_MAX_CAUSES) && page->causes[i].digest != digest)
        i++;
    cause *found = &page->causes[i];
    if (found->count++ == 0) {
        page->cause_count++;
        found->digest = i < FC_MAX_CAUSES ? digest : 0;
        snprintf(found->id, sizeof found->id, "%016" PRIx64, found->digest);
        set_text(found, i < FC_MAX_CAUSES ? text : fc_bytes_of("(all other causes)"));
    } else if (i < FC_MAX_CAUSES && !fc_bytes_equal(text, fc_buffer_bytes(&found->text))) {
        set_text(found, pattern);
    }
    return found;
}

static bool holds(fc_failure_page *page, fc_bytes text) {
    page->scratch.size = 0;
    fc_buffer_append(&page->scratch, text.data, text.size);
    return strcasestr(fc_buffer_text(&page->scratch), page->find) != NULL;
}

static void take_failure(void *context, const fc_client_failure *failure) {
    fc_failure_page *page = context;
    const cause *its = count_cause(page, failure->cause);
    if (*page->cause && strcmp(page->cause, its->id) != 0) return;
    if (!holds(page, failure->client_id) && !holds(page, failure->cause)) return;
    const int64_t place = page->matched++ - page->skip;
    if (place < 0 || place >= FC_FAILURES_PER_PAGE) return;
    fc_put_name(&page->rows, NULL);
    fc_report_failure(failure, &page->rows);
}

fc_status fc_failure_page_refresh(fc_failure_page *page, fc_monitor *monitor,
                                  const fc_run_entry *entry, int64_t deadline_ms, fc_error *err) {
    return fc_failure_cursor_read(&page->cursor, monitor, entry, deadline_ms, take_failure, page,
                                  err);
}

void fc_failure_page_report(const fc_failure_page *page, const fc_run_entry *entry,
                            fc_buffer *out) {
    fc_buffer_append_text(out, "{");
    fc_put_count(out, "listed", page->cursor.count);
    fc_put_raw(out, "causes", "[");
    for (const cause *each = page->causes; each < page->causes + page->cause_count; each++) {
        fc_put_raw(out, NULL, "{");
        fc_put_text(out, "id", each->id);
        fc_put_bytes(out, "text", fc_buffer_bytes(&each->text));
        fc_put_count(out, "count", each->count);
        fc_buffer_append_text(out, "}");
    }
    fc_buffer_append_text(out, "]");
    fc_put_count(out, "matched", page->matched);
    fc_put_name(out, "failures");
    fc_buffer_append(out, page->rows.data, page->rows.size);
    fc_buffer_append_text(out, "]");
    fc_output_cursor_report(&page->cursor.output, fc_failure_cursor_has_all(&page->cursor, entry),
                            out);
    fc_buffer_append_text(out, "}");
}
