/* Gathering a table's rows by their id, in memory that grows only with the largest group. */
#ifndef FC_FORMATS_ROW_GROUPS_H
#define FC_FORMATS_ROW_GROUPS_H

#include "base/clock.h"
#include "formats/packed_rows.h"

typedef struct fc_row_groups fc_row_groups;

/* A size of 0 is the default. No size changes the groups or their order. */
typedef struct fc_row_groups_options {
    size_t id_bytes;     /* For the ids that are kept in memory. */
    size_t block_bytes;  /* Of the temporary files. */
    size_t memory_bytes; /* So many bytes of rows are sorted at once. */
    fc_pulse pulse;
} fc_row_groups_options;

/* `rows` are packed, in the order in which they were added. Both are borrowed for the visit. */
typedef fc_status fc_row_group_visitor(void *context, fc_bytes id, fc_bytes rows, fc_error *err);

fc_row_groups *fc_row_groups_new(fc_row_groups_options options);
void fc_row_groups_free(fc_row_groups *groups); /* Accepts NULL. */

/* Adds these rows of the packer's column, whose ids have passed fc_client_id_check.
 * FC_ERR_SYSTEM: a temporary file cannot be written, which may show only at a later call. */
fc_status fc_row_groups_add(fc_row_groups *groups, const fc_column *ids, const fc_packer *packer,
                            fc_span rows, fc_error *err);

/* Visits each group, in order of first row, until a visit fails. To be called once.
 * FC_ERR_INPUT: a group is far larger than any value may be. */
fc_status fc_row_groups_visit(fc_row_groups *groups, fc_row_group_visitor *visit, void *context,
                              fc_error *err);

#endif
