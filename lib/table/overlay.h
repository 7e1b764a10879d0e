/* A local copy of a run's changed rows, as of one head of their log. It is a cache, whose memory
 * does not follow the rows. For one thread at a time. */
#ifndef FC_TABLE_OVERLAY_H
#define FC_TABLE_OVERLAY_H

#include "table/changes.h"

typedef struct fc_overlay fc_overlay;

/* One that is `for_compacting` knows how much of each link still counts, and where the clients'
 * states are but not what they hold. Kept rows never count for it: the one exchange that reads them
 * has its head already. */
fc_overlay *fc_overlay_new(bool for_compacting);
void fc_overlay_free(fc_overlay *overlay); /* Accepts NULL. */

/* Applies the log up to `head`, which was committed, or is empty. If it has gone beyond that head,
 * it sets *is_ahead and its rows are not to be used. After a failure, catch up again before use.
 * FC_ERR_UNEQUIPPED: this machine cannot keep the rows. */
fc_status fc_overlay_catch_up(fc_overlay *overlay, const fc_blobs *blobs, const fc_payload *head,
                              bool *is_ahead, fc_error *err);

/* Adds the key's row to `values`, if it has been changed. */
fc_status fc_overlay_find(fc_overlay *overlay, size_t table, fc_bytes key, fc_column *values,
                          bool *found, fc_error *err);

/* As fc_overlay_find, for a table of kept rows. If the client was skipped, *cause says why, until
 * the next call; otherwise its `data` is NULL. */
fc_status fc_overlay_find_kept(fc_overlay *overlay, int64_t exchange, fc_bytes id,
                               fc_column *values, bool *found, fc_bytes *cause, fc_error *err);

/* All of a table's changed rows, in the order of their keys' bytes. */
fc_status fc_overlay_visit(fc_overlay *overlay, size_t table, fc_changed_row_visitor *visit,
                           void *context, fc_error *err);

/* The rest is for one that is for compacting, and has caught up. */

/* Makes the oldest links needless, while most of the log is rows that were replaced: adds the rows
 * that still count to `writer`, ahead of any newer ones. *oldest is for fc_change_writer_link. */
fc_status fc_overlay_compact(fc_overlay *overlay, fc_change_writer *writer, int64_t *oldest,
                             fc_error *err);

/* Gives the round under which the oldest link that the head needs is stored, or 0 if there is none.
 * Adds the fc_payload of each link of an earlier round to `links`, once. */
int64_t fc_overlay_take_needless(fc_overlay *overlay, fc_buffer *links);

#endif
