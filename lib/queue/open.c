#include "base/text.h"
#include "queue/backend.h"

enum { MAX_NAMESPACE_BYTES = 100, MAX_PARTITIONS = 10000 };

/* A namespace names topics and a folder, so it keeps to what is safe in both. */
static bool is_namespace(const char *name) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const size_t size = strlen(name);
    return size > 0 && size <= MAX_NAMESPACE_BYTES && name[0] != '.' &&
           strspn(name, allowed) == size;
}

fc_status fc_queue_open(const fc_queue_options *options, fc_queue **out, fc_error *err) {
    fc_queue_options filled = *options;
    *out = NULL;
    if (!filled.name_space) filled.name_space = "fedcast";
    if (!filled.partitions) filled.partitions = FC_DEFAULT_PARTITIONS;

    if (filled.brokers && filled.folder)
        return fc_fail(err, FC_ERR_INPUT, "give either brokers or a queue folder, not both");
    if (!is_namespace(filled.name_space))
        return fc_fail(err, FC_ERR_INPUT,
                       "the namespace %s must be 1 to %d letters, digits, '.', '_' or '-', and "
                       "may not begin with '.'",
                       fc_quote(fc_bytes_of(filled.name_space)).text, MAX_NAMESPACE_BYTES);
    if (filled.partitions < 1 || filled.partitions > MAX_PARTITIONS)
        return fc_fail(err, FC_ERR_INPUT, "partitions must be from 1 to %d", MAX_PARTITIONS);
    return filled.brokers ? fc_kafka_open(&filled, out, err) : fc_embedded_open(&filled, out, err);
}
