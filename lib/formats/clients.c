/* Chooses the reader, and makes the checks on ids that all formats share. */
#include "formats/clients.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/avro/clients.h"
#include "formats/grouping.h"
#include "formats/input.h"
#include "formats/text_clients.h"
#include "formats/tff/client_data.h"

#include <inttypes.h>
#include <strings.h>

typedef struct client_format {
    const char *names[4], *extensions[4];
    fc_text_clients_reader *read_text;
    fc_status (*read_binary)(const fc_client_source *, const fc_client_sink *, fc_error *);
} client_format;

enum { JSONL, JSON, LEAF, CSV, AVRO, TFF, FORMAT_COUNT };

static const client_format formats[FORMAT_COUNT] = {
    [JSONL] = {{"jsonl", "ndjson"}, {".jsonl", ".ndjson"}, fc_jsonl_clients_read, NULL},
    [JSON] = {{"json"}, {".json"}, fc_json_clients_read, NULL},
    [LEAF] = {{"leaf"}, {NULL}, fc_leaf_clients_read, NULL},
    [CSV] = {{"csv", "tsv"}, {".csv", ".tsv"}, fc_csv_clients_read, NULL},
    [AVRO] = {{"avro"}, {".avro"}, NULL, fc_avro_clients_read},
    [TFF] = {{"tff"}, {".sqlite", ".sqlite3", ".db"}, NULL, fc_tff_clients_read},
};

static const client_format *find_format(const fc_client_source *source) {
    for (const client_format *format = formats; format < formats + FORMAT_COUNT; format++) {
        for (size_t i = 0; source->format && format->names[i]; i++) {
            if (strcasecmp(source->format, format->names[i]) == 0) return format;
        }
        for (size_t i = 0; !source->format && format->extensions[i]; i++) {
            if (fc_path_has_extension(source->path, format->extensions[i])) return format;
        }
    }
    return source->format ? NULL : &formats[source->client_column ? CSV : JSONL];
}

static fc_status check_options(const fc_client_source *source, const client_format *format,
                               fc_error *err) {
    if (format == &formats[CSV] && !source->client_column)
        return fc_fail(err, FC_ERR_INPUT, "CSV needs --client-column, to group rows into clients");
    if (format != &formats[CSV] && format != &formats[AVRO] && source->client_column)
        return fc_fail(err, FC_ERR_INPUT,
                       "--client-column is for CSV and Avro, but this is read as %s",
                       format->names[0]);
    if (format != &formats[TFF] && source->split)
        return fc_fail(err, FC_ERR_INPUT, "--split is for TFF's ClientData, but this is read as %s",
                       format->names[0]);
    return FC_OK;
}

typedef struct id_check {
    const fc_client_sink *sink;
    const char *name;
    fc_grouping *seen; /* NULL where ids cannot repeat. */
    size_t count;
    size_t line; /* Stays 0 in a binary format, whose clients go by number. */
} id_check;

static fc_status check_and_pass_on(void *context, fc_error *err) {
    id_check *check = context;
    const fc_column *ids = check->sink->ids;
    const fc_bytes id = fc_column_text(ids, ids->rows - 1);
    check->count++;
    const size_t place = check->line ? check->line : check->count;

    fc_status status = FC_OK;
    if (id.size > FC_MAX_CLIENT_ID_BYTES)
        status = fc_fail(err, FC_ERR_INPUT, "the client id %s is longer than the limit of %d bytes",
                         fc_quote(id).text, FC_MAX_CLIENT_ID_BYTES);
    else if (!fc_text_is_utf8(id))
        status = fc_fail(err, FC_ERR_INPUT, "the client id %s is not UTF-8", fc_quote(id).text);
    if (status != FC_OK)
        return fc_wrap(err, status, "%s: %s %zu", check->name, check->line ? "line" : "record",
                       place);

    if (check->seen) status = fc_grouping_add(check->seen, id, place, (fc_bytes){0}, err);
    return status == FC_OK ? check->sink->added(check->sink->context, err) : status;
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    const id_check *check = context;
    const char *unit = check->line ? "line" : "record";
    return fc_fail(err, FC_ERR_INPUT,
                   "%s: %s %" PRIu64 ": the client id %s is repeated from %s %" PRIu64, check->name,
                   unit, group->second_place, fc_quote(group->key).text, unit, group->first_place);
}

fc_status fc_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                          fc_error *err) {
    id_check check = {.sink = sink, .name = fc_input_name(source->path)};
    const client_format *format = find_format(source);
    if (!format)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s is not a format of clients: use jsonl, csv, avro, leaf or tff",
                       fc_quote(fc_bytes_of(source->format)).text);
    fc_status status = check_options(source, format, err);
    if (status != FC_OK) return fc_wrap(err, status, "%s", check.name);

    if (format != &formats[CSV]) check.seen = fc_grouping_of_ids(source->pulse);
    const fc_client_sink checked = {sink->ids, sink->data, check_and_pass_on, &check};
    status = format->read_text ? format->read_text(source, &checked, &check.line, err)
                               : format->read_binary(source, &checked, err);
    if (status == FC_OK && check.seen)
        status = fc_grouping_visit(check.seen, refuse_repeat, &check, err);
    fc_grouping_free(check.seen);
    return status;
}
