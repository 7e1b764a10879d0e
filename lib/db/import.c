#include "db/import.h"

#include "base/text.h"
#include "db/import_table.h"
#include "formats/format.h"
#include "formats/tensors/npy.h"
#include "formats/value_file.h"

#include <strings.h>

/* NULL unless it is a format of matrices. All others are read as rows. */
static const fc_file_format *find_format(const fc_client_source *source) {
    const fc_file_format *format = source->format
                                       ? fc_file_format_named(source->format, FC_READS_VALUE)
                                       : fc_value_file_format(source->path);
    return format && format->find_tensor ? format : NULL;
}

static fc_status check_choices(const fc_import *import, const fc_file_format *format,
                               fc_error *err) {
    const fc_client_source *source = &import->source;
    if (import->keys != FC_IMPORT_GUESSED_KEYS && !import->key_column)
        return fc_fail(err, FC_ERR_INPUT, "--key-type needs --key-column");
    if (format && (source->more_paths.count || source->csv.count || source->table))
        return fc_fail(err, FC_ERR_INPUT,
                       "a matrix is one file, and takes no --csv or --from-table");
    if (import->key_column && format)
        return fc_fail(err, FC_ERR_INPUT, "a matrix has no --key-column: its keys are row numbers");
    if (import->tensor && (!format || format->find_tensor == fc_npy_find))
        return fc_fail(err, FC_ERR_INPUT, "--tensor is for safetensors and .npz files");
    const fc_bytes table = fc_bytes_of(import->table);
    if (!table.size || !fc_text_is_utf8(table) || strcasecmp(import->table, FC_DB_CATALOG) == 0)
        return fc_fail(err, FC_ERR_INPUT, "a table cannot be called %s", fc_quote(table).text);
    return FC_OK;
}

fc_status fc_db_import(const fc_import *import, fc_import_report *report, fc_error *err) {
    *report = (fc_import_report){0};
    const fc_file_format *format = find_format(&import->source);
    const char *named = import->source.format;
    if (!format && named && !fc_file_format_named(named, FC_READS_ROWS))
        return fc_fail(
            err, FC_ERR_INPUT,
            "%s is not a format of tables: use %s, or for a matrix safetensors, npy or npz",
            fc_quote(fc_bytes_of(named)).text, fc_file_format_names(FC_READS_ROWS).text);
    fc_status status = check_choices(import, format, err);
    if (status != FC_OK) return status;

    fc_import_table *table = fc_import_table_new(import, report);
    status = format ? fc_import_matrix(import, format->find_tensor, table, err)
                    : fc_import_rows(import, table, err);
    if (status == FC_OK) status = fc_import_table_commit(table, err);
    fc_import_table_free(table);
    return status;
}
