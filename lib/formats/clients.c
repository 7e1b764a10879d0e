/* Reads the files of a source in turn, and makes the checks on ids that all formats share. */
#include "formats/clients.h"

#include "base/text.h"
#include "formats/field_notes.h"
#include "formats/format.h"
#include "formats/grouping.h"
#include "formats/row_clients.h"

typedef struct id_check {
    const fc_parts *parts;
    const fc_client_sink *sink;
    fc_grouping *seen;
    fc_buffer ends;     /* As for fc_parts_locate. */
    size_t before;      /* The last place of the files before this one. */
    size_t count, line; /* In this file. A binary format's clients go by number, and `line` is 0. */
} id_check;

static size_t place_in_file(const id_check *check) {
    return check->line ? check->line : check->count;
}

static fc_place_name name_place(const id_check *check, size_t place, size_t *part) {
    *part = fc_parts_locate(&check->ends, &place);
    const fc_client_source file = fc_parts_file(check->parts, *part);
    const fc_file_format *format;
    fc_error unused;
    if (!file.is_client_per_file &&
        fc_file_format_find(&file, FC_READS_CLIENTS, &format, &unused) == FC_OK)
        return fc_file_format_place(format, &file, place);
    fc_place_name name = {0};
    snprintf(name.text, sizeof name.text, "%s", fc_source_name(&file));
    return name;
}

static fc_status check_and_pass_on(void *context, fc_error *err) {
    id_check *check = context;
    const fc_column *ids = check->sink->ids;
    const fc_bytes id = fc_column_text(ids, ids->rows - 1);
    check->count++;
    const size_t place = check->before + place_in_file(check);
    size_t part;
    fc_status status = fc_client_id_check(id, err);
    if (status != FC_OK) return fc_wrap(err, status, "%s", name_place(check, place, &part).text);
    status = fc_grouping_add(check->seen, id, place, (fc_bytes){0}, err);
    return status == FC_OK ? check->sink->added(check->sink->context, err) : status;
}

static fc_status refuse_repeat(void *context, const fc_group *group, fc_error *err) {
    size_t first_part, second_part;
    const fc_place_name first = name_place(context, group->first_place, &first_part);
    const fc_place_name second = name_place(context, group->second_place, &second_part);
    return fc_fail(err, FC_ERR_INPUT, "%s: the client id %s is repeated from %s", second.text,
                   fc_quote(group->key).text,
                   first.text + (first_part == second_part ? first.file_size : 0));
}

static fc_status read_file(id_check *check, size_t index, fc_error *err) {
    const fc_client_source file = fc_parts_file(check->parts, index);
    const fc_client_sink sink = {check->sink->ids, check->sink->data, check_and_pass_on, check};
    if (file.is_client_per_file) return fc_row_clients_of_file(check->parts, index, &sink, err);
    fc_field_notes_begin_part(file.notes, fc_source_name(&file),
                              index + 1 < fc_parts_count(check->parts));
    const fc_file_format *format;
    const fc_status status = fc_file_format_find(&file, FC_READS_CLIENTS, &format, err);
    if (status != FC_OK) return status;
    return format->read_text_clients ? format->read_text_clients(&file, &sink, &check->line, err)
                                     : format->read_clients(&file, &sink, err);
}

static fc_status read_whole_clients(fc_parts *parts, const fc_client_sink *sink, fc_error *err) {
    parts->source.notes = fc_field_notes_new();
    id_check check = {
        .parts = parts, .sink = sink, .seen = fc_grouping_of_ids(parts->source.pulse)};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++) {
        status = read_file(&check, i, err);
        check.before += place_in_file(&check);
        check.count = check.line = 0;
        *FC_PUSH(size_t, &check.ends) = check.before;
    }
    if (status == FC_OK) status = fc_grouping_visit(check.seen, refuse_repeat, &check, err);
    if (status == FC_OK) status = fc_field_notes_check(parts->source.notes, &parts->source, err);
    fc_field_notes_free(parts->source.notes);
    fc_grouping_free(check.seen);
    fc_buffer_free(&check.ends);
    return status;
}

fc_status fc_clients_read(const fc_client_source *source, const fc_client_sink *sink,
                          fc_error *err) {
    if (source->client_column && source->is_client_per_file)
        return fc_fail(err, FC_ERR_INPUT, "give --client-column or --client-per-file, not both");
    if (source->skips_missing_ids && !source->client_column)
        return fc_fail(err, FC_ERR_INPUT, "--skip-missing-ids needs --client-column");
    fc_parts parts = {0};
    fc_status status = fc_parts_list(source, &parts, err);
    if (status == FC_OK)
        status = source->client_column ? fc_row_clients_by_column(&parts, sink, err)
                                       : read_whole_clients(&parts, sink, err);
    fc_parts_free(&parts);
    return status;
}
