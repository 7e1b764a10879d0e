#include "db/import.h"

#include "base/file.h"
#include "base/text.h"
#include "db/import_table.h"

#include <strings.h>

typedef struct import_format {
    const char *name;
    const char *extensions[2];
    fc_status (*import)(const fc_import *import, fc_import_table *table, fc_error *err);
    bool has_columns;
} import_format;

static const import_format formats[] = {
    {"csv", {".csv", ".tsv"}, fc_import_csv, true},
    {"jsonl", {".jsonl", ".ndjson"}, fc_import_jsonl, true},
    {"safetensors", {".safetensors"}, fc_import_safetensors, false},
    {"npy", {".npy"}, fc_import_npy, false},
};

static const import_format *find_format(const fc_import *import) {
    for (const import_format *format = formats; format < formats + FC_COUNT_OF(formats); format++) {
        if (import->format && strcasecmp(import->format, format->name) == 0) return format;
        for (size_t i = 0; !import->format && i < FC_COUNT_OF(format->extensions); i++)
            if (format->extensions[i] && fc_path_has_extension(import->path, format->extensions[i]))
                return format;
    }
    return NULL;
}

static fc_status check_choices(const fc_import *import, const import_format *format,
                               fc_error *err) {
    if (import->key_column && !format->has_columns)
        return fc_fail(err, FC_ERR_INPUT, "a matrix has no --key-column: its keys are row numbers");
    if (import->tensor && format->import != fc_import_safetensors)
        return fc_fail(err, FC_ERR_INPUT, "--tensor is for safetensors files");
    const fc_bytes table = fc_bytes_of(import->table);
    if (!table.size || !fc_text_is_utf8(table) || strcasecmp(import->table, FC_DB_CATALOG) == 0)
        return fc_fail(err, FC_ERR_INPUT, "a table cannot be called %s", fc_quote(table).text);
    return FC_OK;
}

fc_status fc_db_import(const fc_import *import, fc_import_report *report, fc_error *err) {
    *report = (fc_import_report){0};
    const import_format *format = find_format(import);
    if (!format)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s: unknown format; pass --format csv, jsonl, safetensors or npy",
                       import->format ? import->format : import->path);
    fc_status status = check_choices(import, format, err);
    if (status != FC_OK) return status;

    fc_import_table *table = fc_import_table_new(import, report);
    status = format->import(import, table, err);
    if (status == FC_OK) status = fc_import_table_commit(table, err);
    fc_import_table_free(table);
    return status;
}
