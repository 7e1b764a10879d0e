/* Chooses the reader, and makes the checks on ids that all formats share. */
#include "formats/clients.h"

#include "base/text.h"
#include "formats/format.h"
#include "formats/grouping.h"
#include "formats/input.h"

#include <inttypes.h>

static const fc_file_format *find_format(const fc_client_source *source) {
    if (source->format) return fc_file_format_named(source->format, FC_READS_CLIENTS);
    const fc_file_format *format = fc_file_format_of_path(source->path, FC_READS_CLIENTS);
    return format ? format
                  : fc_file_format_named(source->client_column ? "csv" : "jsonl", FC_READS_CLIENTS);
}

static fc_status check_options(const fc_client_source *source, const fc_file_format *format,
                               fc_error *err) {
    if (format->needs_client_column && !source->client_column)
        return fc_fail(err, FC_ERR_INPUT, "CSV needs --client-column, to group rows into clients");
    if (!format->takes_client_column && source->client_column)
        return fc_fail(err, FC_ERR_INPUT,
                       "--client-column is for CSV and Avro, but this is read as %s",
                       format->names[0]);
    if (!format->takes_split && source->split)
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
    const fc_file_format *format = find_format(source);
    if (!format)
        return fc_fail(err, FC_ERR_INPUT, "%s is not a format of clients: use %s",
                       fc_quote(fc_bytes_of(source->format)).text,
                       fc_file_format_names(FC_READS_CLIENTS).text);
    fc_status status = check_options(source, format, err);
    if (status != FC_OK) return fc_wrap(err, status, "%s", check.name);

    if (!format->needs_client_column) check.seen = fc_grouping_of_ids(source->pulse);
    const fc_client_sink checked = {sink->ids, sink->data, check_and_pass_on, &check};
    status = format->read_text_clients
                 ? format->read_text_clients(source, &checked, &check.line, err)
                 : format->read_clients(source, &checked, err);
    if (status == FC_OK && check.seen)
        status = fc_grouping_visit(check.seen, refuse_repeat, &check, err);
    fc_grouping_free(check.seen);
    return status;
}
