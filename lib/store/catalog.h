/* What the topic `runs` says of data sets, and whose name a run's clients are stored under. */
#ifndef FC_STORE_CATALOG_H
#define FC_STORE_CATALOG_H

#include "messages/message.h"
#include "queue/queue.h"

/* What the keys of stored clients begin with: a run's id, or "@NAME@NONCE" for a data set. The
 * latter is no run id, so a gc that knows nothing of data sets leaves them alone. */
typedef struct fc_owner {
    char text[FC_MAX_RUN_ID_BYTES + 20];
} fc_owner;

fc_owner fc_data_set_owner(fc_bytes name, uint64_t nonce);
fc_owner fc_clients_owner(const char *run_id, const fc_run_record *run);

/* Gives false unless `owner` is a data set's. *name is borrowed from it. */
bool fc_owner_parse(fc_bytes owner, fc_bytes *name);

typedef enum fc_data_set_state {
    FC_DATA_SET_STORED,
    FC_DATA_SET_REMOVED,
    FC_DATA_SET_DAMAGED, /* Of these two, only the name is known. */
    FC_DATA_SET_TOO_NEW,
} fc_data_set_state;

const char *fc_data_set_state_name(fc_data_set_state state);

/* Of its pages as they are stored. */
static inline int64_t fc_data_set_size(const fc_data_set_record *set) {
    return set->is_sampled ? set->sampled_size : set->size;
}

typedef struct fc_data_catalog_entry {
    char name[FC_MAX_RUN_ID_BYTES + 1];
    fc_data_set_state state;
    fc_message message;
} fc_data_catalog_entry;

/* Starts as {0}. Entries are borrowed until it takes another record. */
typedef struct fc_data_catalog {
    fc_buffer entries; /* fc_data_catalog_entry, sorted by name. */
} fc_data_catalog;

void fc_data_catalog_free(fc_data_catalog *catalog);

/* Gives false, and does nothing, unless the record has the key of a DataSet. */
bool fc_data_catalog_take(fc_data_catalog *catalog, const fc_record *record);

size_t fc_data_catalog_count(const fc_data_catalog *catalog);
const fc_data_catalog_entry *fc_data_catalog_at(const fc_data_catalog *catalog, size_t index);
const fc_data_catalog_entry *fc_data_catalog_find(const fc_data_catalog *catalog,
                                                  fc_bytes name); /* Or NULL. */

/* The nonce under which parts of the name's next data set are uploaded. Uploads agree on it without
 * meeting, and it changes whenever a data set of the name is removed. */
uint64_t fc_data_catalog_parts_nonce(const fc_data_catalog *catalog, fc_bytes name);

#endif
