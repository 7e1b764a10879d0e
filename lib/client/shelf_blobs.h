/* The log of changed rows for those who are no stage. */
#ifndef FC_CLIENT_SHELF_BLOBS_H
#define FC_CLIENT_SHELF_BLOBS_H

#include "store/payload.h"
#include "table/changes.h"

/* Starts with `shelf` set. Its owner frees `scratch`. */
typedef struct fc_shelf_blobs {
    fc_shelf shelf;
    fc_buffer scratch;
} fc_shelf_blobs;

fc_blobs fc_shelf_blobs_of(fc_shelf_blobs *blobs, fc_pulse pulse); /* Borrows `blobs`. */

#endif
