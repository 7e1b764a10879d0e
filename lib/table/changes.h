/* The log of the rows that a run has changed: trained rows of its lookups, and its clients' states.
 *
 * It is a chain of Changes (schemas/changes.avsc), each of which lists pages of rows and names the
 * one before it. A checkpoint names the newest, its head. A key's row is the last one in the log.
 */
#ifndef FC_TABLE_CHANGES_H
#define FC_TABLE_CHANGES_H

#include "base/clock.h"
#include "messages/message.h"
#include "values/column.h"

/* The log outlives the rounds that write it, so it is stored under round numbers of its own: this,
 * plus that of the exchange. */
#define FC_FIRST_CHANGES_ROUND (2 * FC_MAX_ROUNDS)

/* What clients keep from a step in a `before`, and why others were skipped there, is in a table of
 * that exchange alone. Only the next exchange reads it. */
#define FC_FIRST_KEPT_TABLE 65

static inline size_t fc_kept_table(int64_t exchange) {
    return (size_t)(FC_FIRST_KEPT_TABLE + exchange);
}

/* A run's stored payloads. The functions behave as those of store/payload.h, and loaded bytes are
 * borrowed until the next load. A reader needs no `store`. */
typedef struct fc_blobs {
    fc_status (*load)(void *context, const fc_payload *payload, fc_bytes *bytes, fc_error *err);
    fc_status (*store)(void *context, int64_t round, fc_bytes bytes, size_t inline_limit,
                       fc_payload *payload, fc_error *err);
    void *context;
    fc_pulse pulse;
} fc_blobs;

/* Replaces *link by a Changes that borrows nothing. */
fc_status fc_changes_load(const fc_blobs *blobs, const fc_payload *payload, fc_message *link,
                          fc_error *err);

/* A row is an encoded column of one row. It is empty if it was not asked for. */
typedef fc_status fc_changed_row_visitor(void *context, fc_bytes key, fc_bytes row, fc_error *err);

/* The visitor may not load. */
fc_status fc_changed_page_visit(const fc_blobs *blobs, const fc_changed_page *page, bool wants_rows,
                                fc_changed_row_visitor *visit, void *context, fc_error *err);

/* Gathers rows into pages, and pages into a link. Starts with `blobs` set and the rest zero. */
typedef struct fc_change_writer {
    fc_blobs blobs;
    int64_t exchange; /* To be set before adding. */
    fc_buffer pages;  /* fc_changed_page: those that are closed. */

    fc_changed_page open;
    fc_buffer keys, rows, encoded;
    fc_buffer inline_bytes; /* uint8_t *, which `pages` borrow. */
} fc_change_writer;

void fc_change_writer_clear(fc_change_writer *writer);
void fc_change_writer_free(fc_change_writer *writer); /* Accepts {0}. */

/* `is_original` marks a row as the database has it, which is logged only for replay. */
fc_status fc_change_writer_add(fc_change_writer *writer, size_t table, bool is_original,
                               fc_bytes key, const fc_column *values, size_t row, fc_error *err);
fc_status fc_change_writer_add_encoded(fc_change_writer *writer, size_t table, bool is_original,
                                       fc_bytes key, fc_bytes row, fc_error *err);

/* In place of an original or kept row: this byte, with which no column begins, and why the key has
 * none. */
#define FC_FAILED_ROW 0
fc_status fc_change_writer_add_failure(fc_change_writer *writer, size_t table, fc_bytes key,
                                       const char *cause, fc_error *err);

/* Adds a page that another writer closed, after the rows added so far. */
fc_status fc_change_writer_adopt(fc_change_writer *writer, const fc_changed_page *page,
                                 fc_error *err);

fc_status fc_change_writer_close_page(fc_change_writer *writer, fc_error *err);

/* Stores a link with all that was added after *head, which may be empty, and makes that the head.
 * Links before the serial `oldest` are no longer needed; 0 leaves that as it is. It does nothing if
 * there is nothing new. The writer is then clear. */
fc_status fc_change_writer_link(fc_change_writer *writer, int64_t oldest, fc_payload *head,
                                fc_error *err);

#endif
