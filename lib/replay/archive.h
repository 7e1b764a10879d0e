/* What was recorded and what a replay emits, by key and in order, in a nameless temporary file. */
#ifndef FC_REPLAY_ARCHIVE_H
#define FC_REPLAY_ARCHIVE_H

#include "queue/queue.h"

typedef enum fc_side { FC_RECORDED, FC_REPLAYED, FC_SIDE_COUNT } fc_side;

/* Each side has a section for each fc_topic, and these. */
enum {
    FC_SECTION_SLICES = FC_TOPIC_COUNT,
    FC_SECTION_SKIPPED,
    FC_SECTION_LINKS,
    FC_SECTION_ROWS,
    FC_SECTION_SAVED_STATES,
    FC_SECTION_COUNT,
};

typedef struct fc_section {
    fc_side side;
    int name;
} fc_section;

/* A section's items are ordered by rank, and then by when they were put. Starts as {0}, which lies
 * before them all. */
typedef struct fc_item {
    int64_t rank, serial;
    fc_buffer key, value;
} fc_item;

void fc_item_free(fc_item *item);

/* After a fault, writes are dropped and reads find nothing, so ask fc_archive_status before
 * drawing conclusions. */
typedef struct fc_archive fc_archive;

fc_archive *fc_archive_new(void);
void fc_archive_free(fc_archive *archive); /* Accepts NULL. */
fc_status fc_archive_status(const fc_archive *archive, fc_error *err);

/* Both give the item's serial, which rises from 1. If the key is taken, adding keeps the earlier
 * item and appending the later. An appended item has the rank 0. */
int64_t fc_archive_add(fc_archive *archive, fc_section section, int64_t rank, fc_bytes key,
                       fc_bytes value);
int64_t fc_archive_append(fc_archive *archive, fc_section section, fc_bytes key, fc_bytes value);
int64_t fc_archive_last_serial(const fc_archive *archive);

/* Both replace *item, or give false and leave it. */
bool fc_archive_find(fc_archive *archive, fc_section section, fc_bytes key, fc_item *item);
bool fc_archive_next(fc_archive *archive, fc_section section, fc_item *item);

void fc_archive_clear(fc_archive *archive, fc_section section);

#endif
