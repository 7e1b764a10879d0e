#include "store/collector.h"

#include <inttypes.h>
#include <stdio.h>

int32_t fc_collector_partition(const fc_queue *queue, const fc_run_entry *entry) {
    const int64_t home = entry->run.record.home, lane = entry->checkpoint.checkpoint.collector_lane;
    return (int32_t)(lane ? (home + lane) % fc_queue_partitions(queue, FC_TOPIC_PARTIALS) : home);
}

fc_writer_name fc_collector_writer_name(const fc_queue *queue, const fc_run_entry *entry) {
    fc_writer_name name;
    if (entry->run.record.is_private)
        snprintf(name.text, sizeof name.text, "run.%s", entry->run.run);
    else
        snprintf(name.text, sizeof name.text, "collect.%" PRId32,
                 fc_collector_partition(queue, entry));
    return name;
}
