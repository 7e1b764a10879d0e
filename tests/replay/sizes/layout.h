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
    STORED_STEP_OUTPUTS,
    STORED_KEPT, /* Pages of clients' states. */
    STORED_ROWS, /* Pages of trained rows. */
    STORED_ROW_KEYS,
    KEPT_PAGES,
    ROW_PAGES,
    PARTS,
    REQUESTS,
    CLIENT_RECORDS,
    BLOB_RECORDS,
    OUTPUT_RECORDS,
    LAYOUT_COUNTS,
} layout_count;

typedef struct layout {
    /* The largest of each as it was encoded; for CLIENT and KEPT, a page. In a job of steps, SLICE
     * is a page of trained rows, and OUTPUT that of the first step. */
    int64_t sizes[VALUE_COUNT];
    int64_t counts[LAYOUT_COUNTS];
} layout;

layout layout_read(const char *recording_folder);

#endif
