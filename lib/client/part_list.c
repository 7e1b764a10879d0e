#include "client/part_list.h"

#include "base/file.h"
#include "base/text.h"
#include "client/topic_clients.h"
#include "formats/line_reader.h"
#include "messages/walk.h"
#include "store/catalog.h"

#include <inttypes.h>
#include <jansson.h>
#include <strings.h>

enum { FORMAT = 1, MOST_LINE_BYTES = 16 << 20, MOST_PLACE_BYTES = 256 };

/* The digest and both indexes, in Avro's encoding. As hexadecimal text, they come whole through
 * tools that hold JSON's numbers as doubles. */
static void walk_place(fc_walk *walk, fc_part_receipt *receipt) {
    fc_walk_bits(walk, "digest", &receipt->digest);
    fc_walk_payload(walk, &receipt->index);
    fc_walk_payload(walk, &receipt->id_index);
}

void fc_part_receipt_write(const fc_part_receipt *receipt, fc_buffer *out) {
    fc_part_receipt copy = *receipt;
    fc_buffer place = {0}, digits = {0}, file = {0};
    walk_place(&(fc_walk){.out = &place}, &copy);
    for (size_t i = 0; i < place.size; i++)
        fc_buffer_printf(&digits, "%02x", place.data[i]);
    fc_text_append_printable(&file, fc_bytes_of(receipt->file));

    json_t *object = json_pack(
        "{si ss sI sI ss sI sI sI ss ss}", "format", FORMAT, "run", copy.run, "part",
        (json_int_t)copy.part, "parts", (json_int_t)copy.parts, "file", fc_buffer_text(&file),
        "clients", (json_int_t)copy.clients, "bytes", (json_int_t)copy.bytes, "uploaded_ms",
        (json_int_t)copy.uploaded_ms, "type", copy.type, "place", fc_buffer_text(&digits));
    char *line = json_dumps(object, JSON_COMPACT);
    if (!line) fc_out_of_memory("a line", 0);
    fc_buffer_printf(out, "%s\n", line);
    free(line);
    json_decref(object);
    fc_buffer_free(&place);
    fc_buffer_free(&digits);
    fc_buffer_free(&file);
}

bool fc_part_list_is_named(const fc_client_source *source) {
    if (fc_topic_clients_are_named(source)) return false;
    if (source->format) return strcasecmp(source->format, "parts") == 0;
    return source->path && fc_path_has_extension(source->path, ".parts");
}

static bool read_place(const char *digits, fc_part_receipt *receipt) {
    uint8_t bytes[MOST_PLACE_BYTES];
    const size_t size = strlen(digits) / 2;
    if (size > sizeof bytes || digits[2 * size] || strspn(digits, "0123456789abcdef") != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    fc_wire in = fc_wire_over((fc_bytes){bytes, size});
    walk_place(&(fc_walk){.in = &in}, receipt);
    return fc_wire_finished(&in) && receipt->index.is_stored && receipt->id_index.is_stored;
}

static fc_status read_receipt(json_t *object, fc_part_receipt *out, fc_error *err) {
    const json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format > FORMAT)
        return fc_fail(err, FC_ERR_INPUT,
                       "it has format %lld, but this fedcast reads format %d; use a newer fedcast",
                       format, FORMAT);
    json_int_t part, parts, clients, bytes, uploaded_ms;
    const char *place;
    json_error_t fault;
    if (json_unpack_ex(object, &fault, 0, "{si ss sI sI ss sI sI sI ss ss}", "format", &(int){0},
                       "run", &out->run, "part", &part, "parts", &parts, "file", &out->file,
                       "clients", &clients, "bytes", &bytes, "uploaded_ms", &uploaded_ms, "type",
                       &out->type, "place", &place) != 0)
        return fc_fail(err, FC_ERR_INPUT, "not a line from `upload`: %s", fault.text);
    if (format != FORMAT || part < 1 || part > parts || parts > FC_MAX_PARTS || clients < 0 ||
        clients > FC_MAX_CLIENTS || bytes < 0 || bytes > INT64_MAX / FC_MAX_PARTS ||
        !read_place(place, out))
        return fc_fail(err, FC_ERR_INPUT, "it has been changed since `upload` printed it");
    out->part = part;
    out->parts = parts;
    out->clients = clients;
    out->bytes = bytes;
    out->uploaded_ms = uploaded_ms;
    return FC_OK;
}

static fc_status refuse_owner(const char *given, const char *wanted, fc_error *err) {
    fc_bytes name, wanted_name;
    const bool wants_data_set = fc_owner_parse(fc_bytes_of(wanted), &wanted_name);
    if (!fc_owner_parse(fc_bytes_of(given), &name))
        return fc_fail(err, FC_ERR_INPUT, "the part is of the run %s: %s",
                       fc_quote(fc_bytes_of(given)).text,
                       wants_data_set ? "upload it with --data" : "give that as --run-id");
    if (wants_data_set && fc_bytes_equal(name, wanted_name))
        return fc_fail(err, FC_ERR_INPUT,
                       "a data set of this name has been added or removed since the part was "
                       "uploaded, or it went to another queue or namespace");
    return fc_fail(err, FC_ERR_INPUT, "the part is of the data set %s: give that to `data add`",
                   fc_quote(name).text);
}

static fc_status check_fit(const fc_part_receipt *receipt, const char *run, const fc_type *type,
                           fc_error *err) {
    if (strcmp(receipt->run, run) != 0) return refuse_owner(receipt->run, run, err);
    if (strcmp(receipt->type, fc_type_compact(type)) != 0)
        return fc_fail(err, FC_ERR_INPUT, "the part was uploaded as %s, but is wanted as %s",
                       fc_quote(fc_bytes_of(receipt->type)).text, fc_type_compact(type));
    return FC_OK;
}

/* An upload that was tried again may have printed twice, and gc may have freed the first. */
static fc_status place(fc_part_list *list, const fc_part_receipt *receipt, fc_error *err) {
    if (!list->parts) {
        list->count = receipt->parts;
        list->parts = fc_alloc((size_t)list->count, sizeof *list->parts);
    }
    if (receipt->parts != list->count)
        return fc_fail(err, FC_ERR_INPUT,
                       "the part is one of %" PRId64 ", but those before it are of %" PRId64,
                       receipt->parts, list->count);
    fc_part_receipt *slot = &list->parts[receipt->part - 1];
    if (slot->part && slot->digest != receipt->digest)
        return fc_fail(
            err, FC_ERR_INPUT,
            "part %" PRId64
            " is also on line %zu, with other content: delete the line that is out of date",
            receipt->part, slot->line);
    if (!slot->part || receipt->uploaded_ms >= slot->uploaded_ms) *slot = *receipt;
    return FC_OK;
}

static fc_status add_line(fc_part_list *list, fc_bytes line, size_t number, const char *run,
                          const fc_type *type, fc_error *err) {
    if (line.size > MOST_LINE_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "longer than the limit of %d bytes", MOST_LINE_BYTES);
    json_error_t fault;
    json_t *object = json_loadb((const char *)line.data, line.size, JSON_REJECT_DUPLICATES, &fault);
    if (!object) return fc_fail(err, FC_ERR_INPUT, "not a line from `upload`: %s", fault.text);
    *FC_PUSH(json_t *, &list->lines) = object;
    fc_part_receipt receipt = {.line = number};
    fc_status status = read_receipt(object, &receipt, err);
    if (status == FC_OK) status = check_fit(&receipt, run, type, err);
    return status == FC_OK ? place(list, &receipt, err) : status;
}

static bool is_blank(fc_bytes line) {
    size_t at = 0;
    while (at < line.size && (line.data[at] == ' ' || line.data[at] == '\t'))
        at++;
    return at == line.size;
}

static fc_status check_whole(const fc_part_list *list, fc_error *err) {
    if (list->count == 0) return fc_fail(err, FC_ERR_INPUT, "no part is listed");
    int64_t missing = 0, first = 0;
    for (int64_t part = list->count; part > 0; part--) {
        if (list->parts[part - 1].part) continue;
        missing++;
        first = part;
    }
    if (missing == 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "it lacks %" PRId64 " of the %" PRId64 " parts, the first being part %" PRId64,
                   missing, list->count, first);
}

fc_status fc_part_list_read(const fc_client_source *source, const char *run, const fc_type *type,
                            fc_part_list *list, fc_error *err) {
    const char *name = fc_input_name(source->path);
    if (source->client_column || source->split)
        return fc_fail(err, FC_ERR_INPUT, "%s: give --client-column and --split to `upload`", name);
    fc_line_reader reader = {0};
    fc_status status = fc_line_reader_open(source->path, source->pulse, &reader, err);
    for (bool found = true; status == FC_OK && found;) {
        fc_bytes line;
        status = fc_line_reader_next(&reader, &line, &found, err);
        if (status == FC_OK && !is_blank(line))
            status = fc_wrap(err, add_line(list, line, reader.line, run, type, err), "%s: line %zu",
                             name, reader.line);
    }
    fc_line_reader_close(&reader);
    return status == FC_OK ? fc_wrap(err, check_whole(list, err), "%s", name) : status;
}

void fc_part_list_free(fc_part_list *list) {
    for (size_t i = 0; i < FC_ITEM_COUNT(json_t *, &list->lines); i++)
        json_decref(FC_ITEMS(json_t *, &list->lines)[i]);
    fc_buffer_free(&list->lines);
    free(list->parts);
}
