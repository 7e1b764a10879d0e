#include "formats/folder_fields.h"

#include "base/text.h"
#include "formats/json/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

/* Hive, Spark, Arrow and DuckDB write %XX for what a path cannot hold. */
static char *decode(const uint8_t *at, const uint8_t *end) {
    char *text = fc_alloc((size_t)(end - at) + 1, 1), *to = text;
    while (at < end) {
        const bool is_escape = *at == '%' && end - at > 2 && isxdigit(at[1]) && isxdigit(at[2]);
        *to++ = (char)(is_escape ? strtol((char[]){(char)at[1], (char)at[2], 0}, NULL, 16) : *at);
        at += is_escape ? 3 : 1;
    }
    return text;
}

void fc_folder_fields_parse(fc_bytes folders, fc_buffer *fields) {
    for (const uint8_t *at = folders.data, *end = at + folders.size; at < end;) {
        const uint8_t *slash = memchr(at, '/', (size_t)(end - at));
        const uint8_t *sign = memchr(at, '=', (size_t)(slash - at));
        const uint8_t *start = at;
        at = slash + 1;
        if (!sign) continue;
        fc_folder_field field = {decode(start, sign), decode(sign + 1, slash)};
        if (strcmp(field.value, "__HIVE_DEFAULT_PARTITION__") == 0) {
            free(field.value);
            field.value = NULL;
        }
        *FC_PUSH(fc_folder_field, fields) = field;
    }
}

void fc_folder_fields_free(fc_buffer *fields) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_folder_field, fields); i++) {
        free(FC_ITEMS(fc_folder_field, fields)[i].name);
        free(FC_ITEMS(fc_folder_field, fields)[i].value);
    }
    fc_buffer_free(fields);
}

const fc_folder_field *fc_folder_fields_find(const fc_buffer *fields, const char *name) {
    for (size_t i = FC_ITEM_COUNT(fc_folder_field, fields); name && i-- > 0;) {
        const fc_folder_field *field = &FC_ITEMS(const fc_folder_field, fields)[i];
        if (strcasecmp(field->name, name) == 0) return field;
    }
    return NULL;
}

static fc_status read_value(const char *value, fc_column *column, fc_error *err) {
    if (!value && !column->optional) return fc_column_fail_missing(column, err);
    if (!value) {
        fc_column_add_missing(column);
        return FC_OK;
    }
    if (column->kind == FC_TYPE_TENSOR && column->dtype == FC_STR &&
        fc_type_rank(column->type) == 0) {
        fc_column_add_text(column, fc_bytes_of(value));
        fc_column_end_row(column);
        return FC_OK;
    }
    while (value[0] == '0' && isdigit((unsigned char)value[1])) /* month=07 */
        value++;
    return fc_json_read_value(fc_bytes_of(value), column, err);
}

fc_status fc_folder_field_read(const fc_folder_field *field, fc_column *column, fc_error *err) {
    return fc_wrap(err, read_value(field->value, column, err), "the folder for %s",
                   fc_quote(fc_bytes_of(field->name)).text);
}

fc_type *fc_folder_field_type(const fc_folder_field *field) {
    char spelled[sizeof "-9223372036854775808"];
    snprintf(spelled, sizeof spelled, "%" PRIdMAX, strtoimax(field->value, NULL, 10));
    fc_type *type;
    fc_error unused;
    fc_type_new_tensor(strcmp(spelled, field->value) == 0 ? FC_INT64 : FC_STR, NULL, 0, &type,
                       &unused);
    return type;
}
