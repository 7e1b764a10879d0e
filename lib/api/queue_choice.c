#include "api/queue_choice.h"

#include "api/texts.h"

void fc_queue_choice_free(fc_queue_choice *choice) {
    fc_texts_free(&choice->kafka_settings);
    fc_texts_free(&choice->topic_settings);
}

void fc_queue_choice_add_setting(fc_queue_choice *choice, const char *key, const char *value) {
    *FC_PUSH(char *, &choice->kafka_settings) = fc_format("%s=%s", key, value);
}

void fc_queue_choice_add_topic_setting(fc_queue_choice *choice, const char *key,
                                       const char *value) {
    *FC_PUSH(char *, &choice->topic_settings) = fc_format("%s=%s", key, value);
}

void fc_queue_choice_set_new_topics(fc_queue_choice *choice, int32_t partitions,
                                    int32_t replication, int64_t retention_ms) {
    choice->options.partitions = partitions;
    choice->options.replication = replication;
    choice->options.retention_ms = retention_ms;
}

bool fc_queue_choice_is_named(const fc_queue_choice *choice) {
    return choice->options.folder || choice->options.brokers;
}

fc_status fc_queue_choice_open(const void *choice, fc_queue_access access, fc_queue **out,
                               fc_error *err) {
    const fc_queue_choice *self = choice;
    fc_queue_options options = self->options;
    if (options.partitions < 0 || options.partitions > FC_MAX_NEW_PARTITIONS ||
        options.replication < 0 || options.retention_ms < 0)
        return fc_fail(err, FC_ERR_INPUT,
                       "--partitions, --replication or --retention is out of range");
    options.topic_settings = FC_ITEMS(const char *, &self->topic_settings);
    options.topic_setting_count = FC_ITEM_COUNT(char *, &self->topic_settings);
    options.settings = FC_ITEMS(const char *, &self->kafka_settings);
    options.setting_count = FC_ITEM_COUNT(char *, &self->kafka_settings);
    options.read_only = access == FC_ACCESS_READ;
    options.must_exist = access == FC_ACCESS_WRITE_EXISTING;
    return fc_queue_open(&options, out, err);
}
