#include "base/text.h"
#include "queue/backend.h"

#include <assert.h>

enum { MAX_NAMESPACE_BYTES = 100, MAX_PARTITIONS = 10000 };

/* A namespace names topics and a folder, so it keeps to what is safe in both. */
static bool is_namespace(const char *name) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const size_t size = strlen(name);
    return size > 0 && size <= MAX_NAMESPACE_BYTES && name[0] != '.' &&
           strspn(name, allowed) == size;
}

static size_t size_of_texts(const char *const *texts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + 1;
    return size;
}

static const char *copy_text(const char *text, char **room) {
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

/* A copy in one allocation: the options, then their lists, then their texts. */
static fc_queue_options *copy_for_user_topics(const fc_queue_options *options, int32_t partitions) {
    const char *brokers = options->brokers ? options->brokers : options->topic_brokers;
    if (!brokers) return NULL;
    const size_t count = options->setting_count + options->topic_setting_count;
    const size_t text_size = strlen(brokers) + strlen(options->name_space) + 2 +
                             size_of_texts(options->settings, options->setting_count) +
                             size_of_texts(options->topic_settings, options->topic_setting_count);
    fc_queue_options *copy = fc_alloc(1, sizeof *copy + count * sizeof(char *) + text_size);
    const char **list = (const char **)(copy + 1);
    char *room = (char *)(list + count);
    *copy = *options;
    copy->brokers = copy_text(brokers, &room);
    copy->name_space = copy_text(options->name_space, &room);
    copy->folder = copy->topic_brokers = NULL;
    copy->partitions = partitions ? partitions : -1; /* As the brokers see fit. */
    copy->settings = list;
    for (size_t i = 0; i < options->setting_count; i++)
        *list++ = copy_text(options->settings[i], &room);
    copy->topic_settings = list;
    for (size_t i = 0; i < options->topic_setting_count; i++)
        *list++ = copy_text(options->topic_settings[i], &room);
    return copy;
}

char *fc_queue_keep(fc_queue *queue) {
    assert(queue->is_temporary);
    return fc_embedded_keep(queue);
}

fc_status fc_queue_open(const fc_queue_options *options, fc_queue **out, fc_error *err) {
    fc_queue_options filled = *options;
    *out = NULL;
    if (!filled.name_space) filled.name_space = "fedcast";
    if (!filled.partitions) filled.partitions = FC_DEFAULT_PARTITIONS;

    if (filled.brokers && filled.folder)
        return fc_fail(err, FC_ERR_INPUT, "give either brokers or a queue folder, not both");
    if (filled.brokers && filled.topic_brokers)
        return fc_fail(err, FC_ERR_INPUT,
                       "--topic-brokers is for the embedded queue: on Kafka, kafka:TOPIC is on the "
                       "queue's brokers");
    if (!is_namespace(filled.name_space))
        return fc_fail(err, FC_ERR_INPUT,
                       "the namespace %s must be 1 to %d letters, digits, '.', '_' or '-', and "
                       "may not begin with '.'",
                       fc_quote(fc_bytes_of(filled.name_space)).text, MAX_NAMESPACE_BYTES);
    if (filled.partitions < 1 || filled.partitions > MAX_PARTITIONS)
        return fc_fail(err, FC_ERR_INPUT, "partitions must be from 1 to %d", MAX_PARTITIONS);
    const fc_status status =
        filled.brokers ? fc_kafka_open(&filled, out, err) : fc_embedded_open(&filled, out, err);
    if (status != FC_OK) return status;
    (*out)->user_topics = copy_for_user_topics(&filled, options->partitions);
    (*out)->is_temporary = !filled.brokers && !filled.folder;
    return FC_OK;
}
