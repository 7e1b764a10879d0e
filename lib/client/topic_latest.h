/* A topic as a table: the latest record of each key, whatever compaction has done so far. */
#ifndef FC_CLIENT_TOPIC_LATEST_H
#define FC_CLIENT_TOPIC_LATEST_H

#include "queue/user_topic.h"

/* As fc_user_topic_read, but delivers only the last record that each key has in a partition, and
 * none for a tombstone. They have no key or headers. They wait in a temporary file, and memory
 * grows by a bit for each. FC_ERR_INPUT: a record has no key. */
fc_status fc_topic_read_latest(fc_user_topic *topic, const char *name, fc_pulse pulse,
                               fc_user_record_visitor *visit, void *context, fc_error *err);

#endif
