/* Gathering pieces of bytes by key, in memory that grows only with the largest group. */
#ifndef FC_FORMATS_GROUPING_H
#define FC_FORMATS_GROUPING_H

#include "base/buffer.h"
#include "base/clock.h"

typedef struct fc_grouping fc_grouping;

typedef struct fc_grouping_options {
    bool repeats_only;   /* Leaves out the groups of one piece. */
    size_t block_bytes;  /* The buffer of each partition; 0 for the default. */
    size_t memory_bytes; /* A larger partition is split again; 0 for the default. */
    fc_pulse pulse;
} fc_grouping_options;

/* Borrowed for the length of the visit. */
typedef struct fc_group {
    fc_bytes key;
    fc_bytes content;      /* Its pieces, joined in the order in which they were added. */
    uint64_t first_place;  /* Of its first piece. */
    uint64_t second_place; /* 0 if it has only one. */
} fc_group;

typedef fc_status fc_group_visitor(void *context, const fc_group *group, fc_error *err);

fc_grouping *fc_grouping_new(fc_grouping_options options);
fc_grouping *fc_grouping_of_ids(fc_pulse pulse); /* For finding repeats among empty pieces. */
void fc_grouping_free(fc_grouping *grouping);    /* Accepts NULL. */

/* `place`, such as a line number, is above 0 and never falls. `key` and `piece` are under 4 GiB.
 * FC_ERR_SYSTEM: the temporary file cannot be written, which may show only at a later call. */
fc_status fc_grouping_add(fc_grouping *grouping, fc_bytes key, uint64_t place, fc_bytes piece,
                          fc_error *err);

/* Visits each group, in order of first place, until a visit fails. To be called once.
 * FC_ERR_INPUT: a group is far larger than any value may be. */
fc_status fc_grouping_visit(fc_grouping *grouping, fc_group_visitor *visit, void *context,
                            fc_error *err);

#endif
