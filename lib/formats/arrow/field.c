#include "formats/arrow/field.h"

#include "formats/escaped_text.h"
#include "types/brief.h"

enum { VALIDITY, ITEMS, CONTENT };
enum { VIEW_BYTES = 16, INLINE_VIEW_BYTES = 12, UUID_BYTES = 16, MAX_DECIMAL_BITS = 256 };

/* A format that ends in a colon has parameters after it. */
static const fc_arrow_field formats[] = {
    {.format = "n", FC_ARROW_NULL},
    {.format = "b", FC_ARROW_BOOL, .dtype = FC_BOOL},
    {.format = "c", FC_ARROW_NUMBER, .dtype = FC_INT8},
    {.format = "s", FC_ARROW_NUMBER, .dtype = FC_INT16},
    {.format = "i", FC_ARROW_NUMBER, .dtype = FC_INT32},
    {.format = "l", FC_ARROW_NUMBER, .dtype = FC_INT64},
    {.format = "C", FC_ARROW_NUMBER, .dtype = FC_UINT8},
    {.format = "S", FC_ARROW_NUMBER, .dtype = FC_UINT16},
    {.format = "I", FC_ARROW_NUMBER, .dtype = FC_UINT32},
    {.format = "L", FC_ARROW_NUMBER, .dtype = FC_UINT64},
    {.format = "e", FC_ARROW_NUMBER, .dtype = FC_FLOAT16},
    {.format = "f", FC_ARROW_NUMBER, .dtype = FC_FLOAT32},
    {.format = "g", FC_ARROW_NUMBER, .dtype = FC_FLOAT64},
    {.format = "d:", FC_ARROW_DECIMAL},
    {.format = "u", FC_ARROW_TEXT, FC_ARROW_OFFSETS, FC_INT32},
    {.format = "U", FC_ARROW_TEXT, FC_ARROW_OFFSETS, FC_INT64},
    {.format = "vu", FC_ARROW_TEXT, FC_ARROW_VIEWS},
    {.format = "z", FC_ARROW_BINARY, FC_ARROW_OFFSETS, FC_INT32},
    {.format = "Z", FC_ARROW_BINARY, FC_ARROW_OFFSETS, FC_INT64},
    {.format = "vz", FC_ARROW_BINARY, FC_ARROW_VIEWS},
    {.format = "w:", FC_ARROW_BINARY},
    {.format = "tdD", FC_ARROW_DATE, .dtype = FC_INT32},
    {.format = "tdm", FC_ARROW_DATE, .dtype = FC_INT64, .places = 3},
    {.format = "tts", FC_ARROW_TIME, .dtype = FC_INT32},
    {.format = "ttm", FC_ARROW_TIME, .dtype = FC_INT32, .places = 3},
    {.format = "ttu", FC_ARROW_TIME, .dtype = FC_INT64, .places = 6},
    {.format = "ttn", FC_ARROW_TIME, .dtype = FC_INT64, .places = 9},
    {.format = "tss:", FC_ARROW_TIMESTAMP, .dtype = FC_INT64},
    {.format = "tsm:", FC_ARROW_TIMESTAMP, .dtype = FC_INT64, .places = 3},
    {.format = "tsu:", FC_ARROW_TIMESTAMP, .dtype = FC_INT64, .places = 6},
    {.format = "tsn:", FC_ARROW_TIMESTAMP, .dtype = FC_INT64, .places = 9},
    /* A duration is a count of its units. */
    {.format = "tDs", FC_ARROW_NUMBER, .dtype = FC_INT64},
    {.format = "tDm", FC_ARROW_NUMBER, .dtype = FC_INT64},
    {.format = "tDu", FC_ARROW_NUMBER, .dtype = FC_INT64},
    {.format = "tDn", FC_ARROW_NUMBER, .dtype = FC_INT64},
    {.format = "+l", FC_ARROW_LIST, FC_ARROW_OFFSETS, FC_INT32},
    {.format = "+L", FC_ARROW_LIST, FC_ARROW_OFFSETS, FC_INT64},
    {.format = "+m", FC_ARROW_LIST, FC_ARROW_OFFSETS, FC_INT32},
    {.format = "+vl", FC_ARROW_LIST, FC_ARROW_VIEWS, FC_INT32},
    {.format = "+vL", FC_ARROW_LIST, FC_ARROW_VIEWS, FC_INT64},
    {.format = "+w:", FC_ARROW_LIST},
    {.format = "+s", FC_ARROW_STRUCT},
};

static int32_t int32_at(const void *bytes) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static fc_bytes take_counted(const char **at) {
    const fc_bytes text = {(const uint8_t *)*at + sizeof(int32_t), (size_t)int32_at(*at)};
    *at += sizeof(int32_t) + text.size;
    return text;
}

static bool has_note(const struct ArrowSchema *schema, const char *key, const char *value) {
    const char *at = schema->metadata;
    const int32_t count = at ? int32_at(at) : 0;
    if (count) at += sizeof count;
    for (int32_t i = 0; i < count; i++) {
        const fc_bytes own_key = take_counted(&at), own_value = take_counted(&at);
        if (fc_bytes_equal(own_key, fc_bytes_of(key)))
            return fc_bytes_equal(own_value, fc_bytes_of(value));
    }
    return false;
}

/* "precision,scale" and perhaps ",bits". */
static void parse_decimal(const char *parameters, fc_arrow_field *field) {
    char *at = strchr(parameters, ',');
    field->places = at ? (int)strtol(at + 1, &at, 10) : 0;
    const long bits = at && *at == ',' ? strtol(at + 1, NULL, 10) : 128;
    field->width = (size_t)bits / 8;
    if (!at || bits < 8 || bits > MAX_DECIMAL_BITS) field->kind = FC_ARROW_OTHER;
}

static void parse_format(const struct ArrowSchema *schema, fc_arrow_field *field) {
    const char *parameters = schema->format + strcspn(schema->format, ":");
    parameters += *parameters == ':';
    const fc_bytes head = {(const uint8_t *)schema->format, (size_t)(parameters - schema->format)};
    for (size_t i = 0; i < FC_COUNT_OF(formats) && !field->kind; i++)
        if (fc_bytes_equal(head, fc_bytes_of(formats[i].format))) *field = formats[i];
    field->width = fc_dtype_size(field->dtype);
    if (field->kind == FC_ARROW_DECIMAL)
        parse_decimal(parameters, field);
    else if (field->kind == FC_ARROW_TIMESTAMP)
        field->is_utc = *parameters; /* With any zone, the count is in UTC. */
    else if (*parameters)
        field->width = strtoul(parameters, NULL, 10);
    if (field->kind == FC_ARROW_BINARY && field->width == UUID_BYTES &&
        has_note(schema, "ARROW:extension:name", "arrow.uuid"))
        field->kind = FC_ARROW_UUID;
}

static void parse(const struct ArrowSchema *schema, size_t depth, bool is_escaped,
                  fc_arrow_field *field) {
    if (depth < FC_ARROW_MAX_DEPTH) parse_format(schema, field);
    field->name = schema->name ? schema->name : "";
    field->format = schema->format;
    field->is_escaped = is_escaped && field->kind == FC_ARROW_TEXT;
    if (depth == FC_ARROW_MAX_DEPTH) return;
    field->child_count = schema->dictionary ? 1 : (size_t)schema->n_children;
    field->children = fc_alloc(field->child_count, sizeof *field->children);
    for (size_t i = 0; i < field->child_count; i++) {
        parse(schema->dictionary ? schema->dictionary : schema->children[i], depth + 1, is_escaped,
              &field->children[i]);
        field->children[i].position = i;
    }
    if (schema->dictionary)
        field->kind = field->kind == FC_ARROW_NUMBER && field->children->child_count == 0
                          ? FC_ARROW_DICTIONARY
                          : FC_ARROW_OTHER;
    if (field->kind == FC_ARROW_LIST && field->child_count != 1) field->kind = FC_ARROW_OTHER;
}

fc_arrow_field *fc_arrow_field_new(const struct ArrowSchema *schema) {
    fc_arrow_field *root = fc_alloc(1, sizeof *root);
    parse(schema, 0, has_note(schema, FC_ESCAPED_KEY, FC_ESCAPED_VALUE), root);
    root->is_read = true;
    return root;
}

static void release(fc_arrow_field *field) {
    for (size_t i = 0; i < field->child_count; i++)
        release(&field->children[i]);
    free(field->children);
}

void fc_arrow_field_free(fc_arrow_field *root) {
    if (root) release(root);
    free(root);
}

static bool has_read_child(const fc_arrow_field *field) {
    for (size_t i = 0; i < field->child_count; i++)
        if (field->children[i].is_read) return true;
    return false;
}

static void narrow_children(fc_arrow_field *field, int *next_leaf, fc_buffer *leaves) {
    for (size_t i = 0, position = 0; i < field->child_count; i++) {
        fc_arrow_field *child = &field->children[i];
        child->position = position;
        position += child->is_read;
        if (child->child_count == 0 && child->kind != FC_ARROW_STRUCT) {
            if (child->is_read) *FC_PUSH(int, leaves) = *next_leaf;
            ++*next_leaf;
            continue;
        }
        /* Only a leaf carries the lengths and nulls of what lies above it. */
        if (child->is_read && child->child_count && !has_read_child(child))
            child->children[0].is_read = true;
        narrow_children(child, next_leaf, leaves);
    }
}

void fc_arrow_field_narrow(fc_arrow_field *root, fc_buffer *leaves) {
    narrow_children(root, &(int){0}, leaves);
}

bool fc_arrow_field_agrees(const fc_arrow_field *field, const struct ArrowSchema *schema) {
    /* A map of which only a part is read comes as a list. */
    const bool is_part_of_map =
        strcmp(field->format, "+m") == 0 && strcmp(schema->format, "+l") == 0;
    if (strcmp(field->format, schema->format) != 0 && !is_part_of_map) return false;
    if (field->kind == FC_ARROW_DICTIONARY)
        return schema->dictionary && fc_arrow_field_agrees(field->children, schema->dictionary);
    for (size_t i = 0; i < field->child_count; i++) {
        const fc_arrow_field *child = &field->children[i];
        if (!child->is_read) continue;
        if ((int64_t)child->position >= schema->n_children) return false;
        const struct ArrowSchema *given = schema->children[child->position];
        const bool is_renamed = strcmp(child->name, given->name ? given->name : "") != 0;
        if ((field->kind == FC_ARROW_STRUCT && is_renamed) || !fc_arrow_field_agrees(child, given))
            return false;
    }
    return true;
}

static int64_t least_buffers(const fc_arrow_field *field) {
    switch (field->kind) {
    case FC_ARROW_OTHER:
    case FC_ARROW_NULL: return 0;
    case FC_ARROW_STRUCT: return 1;
    case FC_ARROW_LIST: return 1 + (int64_t)field->layout;
    default: return field->layout == FC_ARROW_FIXED ? 2 : 3;
    }
}

bool fc_arrow_field_fits(const fc_arrow_field *field, const struct ArrowArray *array) {
    if (!array || array->length < 0 || array->offset < 0 || array->n_buffers < least_buffers(field))
        return false;
    if (field->kind == FC_ARROW_DICTIONARY)
        return fc_arrow_field_fits(field->children, array->dictionary);
    for (size_t i = 0; i < field->child_count; i++) {
        const fc_arrow_field *child = &field->children[i];
        if (!child->is_read) continue;
        if ((int64_t)child->position >= array->n_children ||
            !fc_arrow_field_fits(child, fc_arrow_child(array, child)))
            return false;
        if (field->kind == FC_ARROW_STRUCT &&
            fc_arrow_child(array, child)->length < array->offset + array->length)
            return false;
    }
    return true;
}

fc_status fc_arrow_field_fail_mismatch(const fc_arrow_field *field, const fc_type *wanted,
                                       fc_error *err) {
    static const char *const words[FC_ARROW_DICTIONARY + 1] = {
        [FC_ARROW_NULL] = "null",           [FC_ARROW_DECIMAL] = "decimal",
        [FC_ARROW_DATE] = "date",           [FC_ARROW_TIME] = "time",
        [FC_ARROW_TIMESTAMP] = "timestamp", [FC_ARROW_TEXT] = "text",
        [FC_ARROW_BINARY] = "binary",       [FC_ARROW_UUID] = "UUID",
        [FC_ARROW_STRUCT] = "struct"};
    fc_buffer name = {0};
    for (; field->kind == FC_ARROW_LIST; field = field->children)
        fc_buffer_append_text(&name, "list of ");
    field = fc_arrow_field_values(field);
    if (field->kind == FC_ARROW_OTHER)
        fc_buffer_printf(&name, "the Arrow format \"%.20s\"", field->format);
    else
        fc_buffer_append_text(&name, words[field->kind] ? words[field->kind]
                                                        : fc_dtype_name(field->dtype));
    fc_error_set(err, "%s cannot be read as %s", fc_buffer_text(&name), fc_type_brief(wanted).text);
    fc_buffer_free(&name);
    return FC_ERR_INPUT;
}

static bool has_validity(const struct ArrowArray *array) {
    return array->null_count != 0 && array->buffers[VALIDITY];
}

bool fc_arrow_may_have_null(const fc_arrow_field *field, const struct ArrowArray *array) {
    return field->kind == FC_ARROW_NULL || has_validity(array) ||
           (field->kind == FC_ARROW_DICTIONARY &&
            fc_arrow_may_have_null(field->children, array->dictionary));
}

bool fc_arrow_is_null(const fc_arrow_field *field, const struct ArrowArray *array, size_t index) {
    if (field->kind == FC_ARROW_NULL) return true;
    if (has_validity(array) &&
        !fc_arrow_bit(array->buffers[VALIDITY], (size_t)array->offset + index))
        return true;
    return field->kind == FC_ARROW_DICTIONARY &&
           fc_arrow_is_null(field->children, array->dictionary,
                            fc_arrow_entry(field, array, index));
}

size_t fc_arrow_entry(const fc_arrow_field *field, const struct ArrowArray *array, size_t index) {
    size_t entry = 0; /* Little-endian, and never negative. */
    memcpy(&entry,
           (const uint8_t *)array->buffers[ITEMS] + ((size_t)array->offset + index) * field->width,
           field->width);
    return entry;
}

static size_t offset_at(const fc_arrow_field *field, const void *offsets, size_t index) {
    return (size_t)(field->dtype == FC_INT32 ? ((const int32_t *)offsets)[index]
                                             : ((const int64_t *)offsets)[index]);
}

fc_span fc_arrow_span(const fc_arrow_field *field, const struct ArrowArray *array, size_t index) {
    index += (size_t)array->offset;
    if (field->layout == FC_ARROW_FIXED) return (fc_span){index * field->width, field->width};
    const size_t first = offset_at(field, array->buffers[ITEMS], index);
    return (fc_span){first, field->layout == FC_ARROW_VIEWS
                                ? offset_at(field, array->buffers[CONTENT], index)
                                : offset_at(field, array->buffers[ITEMS], index + 1) - first};
}

/* A view is its size, and then its bytes; or four of them, a buffer's number and an offset. */
static fc_bytes viewed_bytes(const struct ArrowArray *array, size_t index) {
    const uint8_t *view =
        (const uint8_t *)array->buffers[ITEMS] + ((size_t)array->offset + index) * VIEW_BYTES;
    const size_t size = (size_t)int32_at(view);
    if (size <= INLINE_VIEW_BYTES) return (fc_bytes){view + 4, size};
    const uint8_t *content = array->buffers[CONTENT + int32_at(view + 8)];
    return (fc_bytes){content + int32_at(view + 12), size};
}

fc_bytes fc_arrow_bytes(const fc_arrow_field *field, const struct ArrowArray *array, size_t index) {
    if (field->layout == FC_ARROW_VIEWS) return viewed_bytes(array, index);
    const fc_span span = fc_arrow_span(field, array, index);
    const uint8_t *content = array->buffers[field->layout == FC_ARROW_FIXED ? ITEMS : CONTENT];
    return span.count ? (fc_bytes){content + span.first, span.count} : (fc_bytes){0};
}
