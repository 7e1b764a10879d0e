#include "queue_options.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <unistd.h>

#define AT(member) offsetof(fc_queue_settings, member)
#define MAX_PROPERTIES_BYTES FC_MIB

static const char variable_prefix[] = "FEDCAST_KAFKA_";

const fc_option fc_queue_option_list[] = {
    {"--brokers", FC_OPTION_TEXT, AT(brokers), "HOST:PORT,...",
     .help = "use Kafka (or set FEDCAST_BROKERS)"},
    {"--queue", FC_OPTION_TEXT, AT(folder), "DIR",
     .help = "use the embedded queue in this folder (or set FEDCAST_QUEUE)"},
    {"--namespace", FC_OPTION_TEXT, AT(name_space), "NAME",
     .help = "the set of topics to use (or set FEDCAST_NAMESPACE); fedcast if not given"},
    {"--topic-brokers", FC_OPTION_TEXT, AT(topic_brokers), "HOST:PORT,...",
     .help = "where kafka:TOPIC is, if the queue is not on Kafka"},
    {"-X", FC_OPTION_LIST, AT(properties), "KEY=VALUE",
     .help = "a librdkafka setting (or set FEDCAST_KAFKA_SASL_USERNAME and the like)"},
    {"-F", FC_OPTION_TEXT, AT(properties_file), "FILE",
     .help = "librdkafka settings, one KEY=VALUE a line (or set FEDCAST_CONFIG)"},
    {"--partitions", FC_OPTION_INTEGER, AT(partitions), "N", .min = 1, .max = FC_MAX_NEW_PARTITIONS,
     .help = "for new topics, and so the most workers of a stage; 12 if not given"},
    {"--replication", FC_OPTION_INTEGER, AT(replication), "N", .min = 1, .max = 100,
     .help = "for new Kafka topics; 3 if not given, or as many brokers as there are"},
    {"--retention", FC_OPTION_DURATION, AT(retention_ms), "TIME", .min = 1000,
     .help = "for new Kafka topics; if not given, records stay until they are freed"},
    {"--topic-config", FC_OPTION_LIST, AT(topic_settings), "KEY=VALUE",
     .help = "a setting for new Kafka topics; KEY= leaves it to the brokers"},
    {0},
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Two variables with the prefix belong to ops/kafka, and are often set in the same shell. */
static bool is_setting(const char *entry) {
    return starts_with(entry, variable_prefix) && !starts_with(entry, "FEDCAST_KAFKA_DIR=") &&
           !starts_with(entry, "FEDCAST_KAFKA_JAVA=");
}

/* FEDCAST_KAFKA_SASL_USERNAME=x is sasl.username=x. */
static void add_environment(fc_buffer *properties) {
    for (char **entry = environ; *entry; entry++) {
        if (!is_setting(*entry)) continue;
        char *property = fc_strdup(*entry + sizeof variable_prefix - 1);
        for (char *c = property; *c && *c != '='; c++)
            *c = (char)(*c == '_' ? '.' : tolower((unsigned char)*c));
        *FC_PUSH(char *, properties) = property;
    }
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size > 0 && isspace((unsigned char)text[size - 1]);)
        text[--size] = '\0';
    return text;
}

static fc_status add_file(const char *path, fc_buffer *properties, fc_error *err) {
    fc_buffer content = {0};
    fc_status status = fc_file_read(path, MAX_PROPERTIES_BYTES, &content, err);
    char *rest = (char *)fc_buffer_text(&content);
    if (status == FC_OK && strlen(rest) != content.size)
        status = fc_fail(err, FC_ERR_INPUT, "%s: not UTF-8 text", path);
    rest += fc_text_bom_size(rest);
    for (size_t number = 1; status == FC_OK && rest; number++) {
        char *value = trim(strsep(&rest, "\n"));
        if (!*value || *value == '#' || *value == '!') continue;
        char *key = strsep(&value, "=");
        /* The line may hold a password, so the message does not show it. */
        if (value)
            *FC_PUSH(char *, properties) = fc_format("%s=%s", trim(key), trim(value));
        else
            status = fc_fail(err, FC_ERR_INPUT, "%s: line %zu: expected KEY=VALUE", path, number);
    }
    fc_buffer_free(&content);
    return status;
}

/* Takes the brokers out of the properties, which kcat's files name there. */
static char *take_brokers(fc_buffer *properties) {
    static const char *const keys[] = {"bootstrap.servers=", "metadata.broker.list="};
    char **items = FC_ITEMS(char *, properties), *brokers = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, properties); i++) {
        if (strncmp(items[i], keys[0], strlen(keys[0])) != 0 &&
            strncmp(items[i], keys[1], strlen(keys[1])) != 0) {
            items[kept++] = items[i];
            continue;
        }
        free(brokers);
        brokers = fc_strdup(strchr(items[i], '=') + 1);
        free(items[i]);
    }
    properties->size = kept * sizeof *items;
    return brokers;
}

static fc_status open_with(const fc_queue_settings *settings, fc_queue_use use,
                           const char *listed_brokers, const fc_buffer *properties, fc_queue **out,
                           fc_error *err) {
    fc_queue_options options = {
        .brokers = settings->brokers,
        .folder = settings->folder,
        .name_space = settings->name_space ? settings->name_space : variable("FEDCAST_NAMESPACE"),
        .topic_brokers = settings->topic_brokers,
        .read_only =
            use == FC_QUEUE_READ || use == FC_QUEUE_READ_IF_NAMED || use == FC_QUEUE_READ_EXISTING,
        .must_exist = use == FC_QUEUE_READ_EXISTING || use == FC_QUEUE_WRITE_EXISTING,
        .partitions = (int32_t)settings->partitions,
        .replication = (int32_t)settings->replication,
        .retention_ms = settings->retention_ms,
        .settings = FC_ITEMS(const char *, properties),
        .setting_count = FC_ITEM_COUNT(char *, properties),
        .topic_settings = settings->topic_settings.items,
        .topic_setting_count = settings->topic_settings.count,
    };
    if (!options.brokers && !options.folder && !options.topic_brokers)
        options.brokers = listed_brokers;
    if (!options.brokers && !options.folder) {
        if (!options.topic_brokers) options.brokers = variable("FEDCAST_BROKERS");
        options.folder = variable("FEDCAST_QUEUE");
    }
    if (!options.brokers && !options.folder && use == FC_QUEUE_READ_IF_NAMED) return FC_OK;
    if (!options.brokers && !options.folder && use != FC_QUEUE_WRITE_OR_TEMPORARY)
        return fc_fail(err, FC_ERR_INPUT, "name a queue: give --brokers HOST:PORT or --queue DIR");
    const bool has_kafka = options.brokers || options.topic_brokers;
    if (!has_kafka && (settings->properties.count > 0 || settings->properties_file))
        return fc_fail(err, FC_ERR_INPUT, "-X and -F are for Kafka: give --brokers");
    if (!has_kafka && options.topic_setting_count > 0)
        return fc_fail(err, FC_ERR_INPUT, "--topic-config is for Kafka: give --brokers");
    return fc_queue_open(&options, out, err);
}

const char *fc_queue_settings_folder(const fc_queue_settings *settings) {
    return settings->folder ? settings->folder : variable("FEDCAST_QUEUE");
}

fc_status fc_queue_settings_open(const fc_queue_settings *settings, fc_queue_use use,
                                 fc_queue **out, fc_error *err) {
    const char *path =
        settings->properties_file ? settings->properties_file : variable("FEDCAST_CONFIG");
    fc_buffer properties = {0};
    *out = NULL;
    add_environment(&properties);
    fc_status status = path ? add_file(path, &properties, err) : FC_OK;
    for (size_t i = 0; i < settings->properties.count; i++)
        *FC_PUSH(char *, &properties) = fc_strdup(settings->properties.items[i]);

    char *brokers = take_brokers(&properties);
    if (status == FC_OK) status = open_with(settings, use, brokers, &properties, out, err);
    free(brokers);
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, &properties); i++)
        free(FC_ITEMS(char *, &properties)[i]);
    fc_buffer_free(&properties);
    return status;
}
