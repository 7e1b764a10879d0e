#include "api/queue_choice.h"

#include "api/texts.h"

void fc_queue_choice_free(fc_queue_choice *choice) {
    fc_texts_free(&choice->kafka_settings);
}

void fc_queue_choice_add_setting(fc_queue_choice *choice, const char *key, const char *value) {
    *FC_PUSH(char *, &choice->kafka_settings) = fc_format("%s=%s", key, value);
}

bool fc_queue_choice_is_named(const fc_queue_choice *choice) {
    return choice->options.folder || choice->options.brokers;
}

fc_status fc_queue_choice_open(const void *choice, fc_queue_access access, fc_queue **out,
                               fc_error *err) {
    const fc_queue_choice *self = choice;
    fc_queue_options options = self->options;
    options.settings = FC_ITEMS(const char *, &self->kafka_settings);
    options.setting_count = FC_ITEM_COUNT(char *, &self->kafka_settings);
    options.read_only = access == FC_ACCESS_READ;
    options.must_exist = access == FC_ACCESS_WRITE_EXISTING;
    return fc_queue_open(&options, out, err);
}
