#include "client/topic_clients.h"

#include "base/digest.h"
#include "base/text.h"
#include "client/topic_latest.h"
#include "client/topic_values.h"
#include "formats/format.h"

#include <inttypes.h>
#include <strings.h>

/* A place is a partition and an offset in one number. */
enum { OFFSET_BITS = 44, MOST_PARTITIONS = 1 << 14, MOST_TOPICS = 64 };

static const char *path_at(const fc_client_source *source, size_t index) {
    return index ? source->more_paths.items[index - 1] : source->path;
}

bool fc_topic_clients_are_named(const fc_client_source *source) {
    return fc_user_topic_named(source->path) != NULL;
}

static fc_status check_options(const fc_client_source *source, fc_error *err) {
    const char *format = source->format, *keep = source->keep;
    const bool is_json =
        format && (strcasecmp(format, "json") == 0 || strcasecmp(format, "jsonl") == 0);
    if (format && (source->schemas.count ? strcasecmp(format, "avro") != 0 : !is_json))
        return fc_fail(err, FC_ERR_INPUT,
                       "--clients-format %s: a topic's records are JSON, or Avro if "
                       "--clients-schema is given",
                       fc_quote(fc_bytes_of(format)).text);
    if (keep && strcmp(keep, "all") != 0 && strcmp(keep, "latest") != 0)
        return fc_fail(err, FC_ERR_INPUT, "--clients-keep %s: expected all|latest",
                       fc_quote(fc_bytes_of(keep)).text);
    if (source->is_client_per_file)
        return fc_fail(err, FC_ERR_INPUT, "--client-per-file is for files, not topics");
    if (source->more_paths.count >= MOST_TOPICS)
        return fc_fail(err, FC_ERR_INPUT, "--clients names more than %d topics", MOST_TOPICS);
    return FC_OK;
}

fc_status fc_topic_clients_check(const fc_client_source *source, const char *out_topic,
                                 fc_error *err) {
    const bool has_topics = fc_topic_clients_are_named(source);
    if (!has_topics && (source->schemas.count || source->keep))
        return fc_fail(err, FC_ERR_INPUT,
                       "--clients-schema and --clients-keep are for --clients kafka:TOPIC");
    if (has_topics && check_options(source, err) != FC_OK) return FC_ERR_INPUT;
    for (size_t i = 0; i <= source->more_paths.count; i++) {
        const char *path = path_at(source, i), *name = fc_user_topic_named(path);
        if ((name != NULL) != has_topics)
            return fc_fail(err, FC_ERR_INPUT, "--clients names both topics and files");
        if (name && out_topic && strcmp(name, out_topic) == 0)
            return fc_fail(err, FC_ERR_INPUT, "--out would put results among the clients of %s",
                           fc_quote(fc_bytes_of(path)).text);
        for (size_t earlier = 0; name && earlier < i; earlier++) {
            if (strcmp(path_at(source, earlier), path) == 0)
                return fc_fail(err, FC_ERR_INPUT, "%s would be read twice",
                               fc_quote(fc_bytes_of(path)).text);
        }
    }
    return FC_OK;
}

fc_status fc_topic_clients_refuse(const fc_client_source *source, const char *command,
                                  fc_error *err) {
    for (size_t i = 0; source->path && i <= source->more_paths.count; i++) {
        if (fc_user_topic_named(path_at(source, i)))
            return fc_fail(err, FC_ERR_INPUT,
                           "%s: `%s` takes files, not topics; save JSON records to a file first, "
                           "as with `kcat -C -e -b BROKERS -t TOPIC > records.jsonl`",
                           fc_quote(fc_bytes_of(path_at(source, i))).text, command);
    }
    return FC_OK;
}

static void add_word(fc_buffer *words, const char *word) {
    fc_buffer_printf(words, "%s%c", word ? word : "", '\0');
}

uint64_t fc_topic_clients_digest(const fc_client_source *source) {
    fc_buffer words = {0};
    for (size_t i = 0; i <= source->more_paths.count; i++)
        add_word(&words, path_at(source, i));
    add_word(&words, source->client_column);
    add_word(&words, source->keep);
    for (size_t i = 0; i < source->schemas.count; i++)
        add_word(&words, source->schemas.items[i]);
    if (source->skips_missing_ids) add_word(&words, "--skip-missing-ids");
    const uint64_t digest = fc_digest(fc_buffer_bytes(&words)) | 1;
    fc_buffer_free(&words);
    return digest;
}

typedef struct reading {
    const fc_client_source *source; /* Of one topic. */
    fc_topic_values *values;
    fc_row_sink *rows; /* Or else: */
    const fc_client_sink *clients;
    size_t *client_place;
} reading;

static void name_place(const fc_client_source *source, size_t place, char *text, size_t size) {
    (void)source;
    snprintf(text, size, "partition %zu, offset %zu", (place - 1) >> OFFSET_BITS,
             (place - 1) & (((size_t)1 << OFFSET_BITS) - 1));
}

static fc_status take_record(void *context, const fc_record *record, fc_error *err) {
    const reading *self = context;
    if (!record->value.data) return FC_OK;
    bool is_blank = false;
    const fc_status status =
        record->offset >> OFFSET_BITS || record->partition >= MOST_PARTITIONS
            ? fc_fail(err, FC_ERR_INPUT, "past the limit of %d partitions or 2^%d offsets",
                      MOST_PARTITIONS, OFFSET_BITS)
            : fc_topic_values_parse(self->values, record->value, &is_blank, err);
    if (status != FC_OK || is_blank)
        return fc_wrap(err, status, "%s: partition %" PRId32 ", offset %" PRId64,
                       self->source->path, record->partition, record->offset);

    const size_t place = ((size_t)record->partition << OFFSET_BITS) + (size_t)record->offset + 1;
    if (self->rows) return fc_row_sink_add(self->rows, place, record->value.size + 1, err);
    *self->client_place = place;
    return self->clients->added(self->clients->context, err);
}

/* Which of a compacted topic's superseded records are still there is up to the brokers' cleaner. */
static fc_status read_records(reading *self, fc_user_topic *topic, fc_error *err) {
    const fc_client_source *source = self->source;
    const fc_user_topic_facts facts = fc_user_topic_facts_of(topic);
    if (!source->keep && !facts.are_known)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: cannot tell whether the topic is compacted: grant this user "
                       "DescribeConfigs on it, or give --clients-keep all or latest",
                       source->path);
    if (source->keep ? strcmp(source->keep, "latest") == 0 : facts.is_compacted)
        return fc_topic_read_latest(topic, source->path, source->pulse, take_record, self, err);
    return fc_user_topic_read(topic, source->pulse, take_record, self, err);
}

static fc_status read_topic(reading *self, fc_column *ids, fc_column *data, fc_error *err) {
    const fc_client_source *source = self->source;
    fc_user_topic *topic = NULL;
    fc_status status = fc_topic_values_new(source, ids, data, &self->values, err);
    if (status != FC_OK) goto done;
    status = fc_user_topic_open(source->reader_context, fc_user_topic_named(source->path),
                                FC_USER_TOPIC_READ, &topic, err);
    status = status == FC_OK ? read_records(self, topic, err) : fc_wrap(err, status, "--clients");
    fc_topic_values_note(self->values, source->notes);
done:
    fc_user_topic_close(topic);
    fc_topic_values_free(self->values);
    return status;
}

static fc_status read_clients(const fc_client_source *source, const fc_client_sink *sink,
                              size_t *place, fc_error *err) {
    reading self = {.source = source, .clients = sink};
    self.client_place = place;
    return read_topic(&self, sink->ids, sink->data, err);
}

static fc_status read_rows(const fc_client_source *source, fc_row_sink *sink, fc_error *err) {
    return read_topic(&(reading){.source = source, .rows = sink}, sink->ids, sink->rows, err);
}

fc_status fc_topic_clients_read(fc_queue *queue, const fc_client_source *source,
                                const fc_client_sink *sink, fc_error *err) {
    static const fc_file_format format = {.names = {"a topic"},
                                          .read_text_clients = read_clients,
                                          .read_rows = read_rows,
                                          .name_place = name_place,
                                          .reads_absent_as_missing = true};
    fc_client_source topics = *source;
    topics.reader = &format;
    topics.reader_context = queue;
    return fc_clients_read(&topics, sink, err);
}
