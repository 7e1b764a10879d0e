/* How a run's values lay on the queue, as its recording shows. */
#ifndef FC_TESTS_SIZES_LAYOUT_H
#define FC_TESTS_SIZES_LAYOUT_H

#include "model.h"

/* Each grows when a value crosses some threshold. */
typedef enum layout_count {
    BULK_ROUNDS,      /* Round messages that the embedded queue keeps outside its index. */
    UNLISTED_OUTPUTS, /* Too large to stand in the last checkpoint. */
    STORED_STATES,
    STORED_CONTEXTS,
    STORED_KEYS,
    STORED_REPLIES,
    STORED_RESULTS, /* Or accumulators. */
    PARTS,
    REQUESTS,
    CLIENT_RECORDS,
    BLOB_RECORDS,
    OUTPUT_RECORDS,
    LAYOUT_COUNTS,
} layout_count;

typedef struct layout {
    int64_t sizes[VALUE_COUNT]; /* The largest of each as it was encoded; for CLIENT, a page. */
    int64_t counts[LAYOUT_COUNTS];
} layout;

layout layout_read(const char *recording_folder);

#endif
