#include "client/shape.h"

#include "store/page_writer.h"

#include <math.h>

#define INPUT_BYTES ((int64_t)(16 * FC_MIB))
#define RESULTS_BYTES ((int64_t)(4 * FC_MIB))
#define WINDOW_BYTES ((int64_t)FC_GIB)
#define WIDE_WINDOW_BYTES ((int64_t)(4 * FC_MIB))

enum { MOST_CLIENTS = 8192, MOST_CLIENTS_WITH_SELECT = 2048, AMPLE_SHARDS = 256 };
enum { LEAST_WINDOW = 32, WIDE_WINDOW = 128 };

static int64_t result_bytes(const fc_step *step) {
    bool is_exact;
    return (int64_t)FC_MAX(fc_column_least_bytes(step->result_type, &is_exact), 1);
}

int64_t fc_shard_size(const fc_step *step, int64_t cohort, int64_t bytes_per_client) {
    /* A few clients are probably heavy, and want a shard each to keep the workers busy. A million
     * are probably light, and want few messages. */
    int64_t size = FC_MAX((int64_t)sqrt((double)cohort) / 2, cohort / AMPLE_SHARDS);
    size = FC_MIN(size, fc_step_asks_select(step) ? MOST_CLIENTS_WITH_SELECT : MOST_CLIENTS);

    /* An accumulator crosses the queue once a shard, and the one collector merges them all, so each
     * should stand for far more than its size. */
    const bool aggregates = step->fold != NULL;
    const int64_t input_bytes =
        aggregates ? FC_MAX(INPUT_BYTES, 64 * result_bytes(step)) : INPUT_BYTES;
    bool is_exact;
    if (step->own_type)
        bytes_per_client += (int64_t)fc_column_least_bytes(step->own_type, &is_exact);
    if (step->keeps)
        bytes_per_client += (int64_t)fc_column_least_bytes(step[1].own_type, &is_exact);
    size = FC_MIN(size, input_bytes / FC_MAX(bytes_per_client, 1));
    if (!aggregates) size = FC_MIN(size, RESULTS_BYTES / result_bytes(step));
    return size > FC_PAGE_CLIENTS ? size - size % FC_PAGE_CLIENTS : FC_MAX(size, 1);
}

int64_t fc_window_size(const fc_step *step, int64_t shard_size, int64_t lanes, bool is_private) {
    const int64_t partial_bytes = result_bytes(step) * (step->fold ? 1 : shard_size);
    /* The collector commits four times a window. A private run holds up no other, so where its
     * partials are small it has a wider one. */
    const int64_t least =
        is_private ? FC_MAX(FC_MIN(WIDE_WINDOW, WIDE_WINDOW_BYTES / partial_bytes), LEAST_WINDOW)
                   : LEAST_WINDOW;
    const int64_t window =
        FC_MIN(FC_MAX(4 * lanes, least), FC_MAX(WINDOW_BYTES / partial_bytes, lanes));
    return FC_MIN(window, FC_MAX_WINDOW);
}

int32_t fc_home_count(const fc_queue *queue) {
    int32_t partitions = INT32_MAX;
    for (fc_topic topic = FC_TOPIC_ROUNDS; topic <= FC_TOPIC_OUTPUT; topic++)
        partitions = FC_MIN(partitions, fc_queue_partitions(queue, topic));
    return partitions;
}
