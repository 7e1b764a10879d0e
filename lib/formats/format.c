#include "formats/format.h"

#include "base/memory.h"
#include "formats/avro/clients.h"
#include "formats/avro/guess.h"
#include "formats/avro/result_writer.h"
#include "formats/csv/row_reader.h"
#include "formats/csv/value_file.h"
#include "formats/json/file.h"
#include "formats/json/guess.h"
#include "formats/json/rows.h"
#include "formats/json/value_file.h"
#include "formats/parquet/reader.h"
#include "formats/parquet/result_writer.h"
#include "formats/sqlite/table.h"
#include "formats/tensors/npy.h"
#include "formats/tensors/npz.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/shards.h"
#include "formats/tff/client_data.h"
#include "formats/tff/guess.h"

#include <strings.h>

#define JSON_FUNCTIONS                                                                             \
    .read_rows = fc_json_rows_read, .guess_fields = fc_json_fields_guess,                          \
    .name_place = fc_json_file_name_place, .reads_absent_as_missing = true, .has_lines = true,     \
    .read_value = fc_json_value_read, .write_state = fc_json_value_write

#define CSV_FUNCTIONS                                                                              \
    .read_rows = fc_csv_rows_read, .guess_fields = fc_csv_fields_guess, .has_lines = true,         \
    .takes_csv = true, .reads_cells_as_text = true, .read_value = fc_csv_value_read,               \
    .check_state = fc_csv_value_check, .write_state = fc_csv_value_write

static void name_row(const fc_client_source *file, size_t place, char *text, size_t size) {
    (void)file;
    snprintf(text, size, "row %zu", place);
}

static const fc_file_format formats[] = {
    /* A value is one line of JSON, which is JSON Lines too. */
    {.names = {"jsonl", "ndjson"},
     .extensions = {".jsonl", ".ndjson"},
     .read_text_clients = fc_jsonl_clients_read,
     .guess_client_type = fc_jsonl_client_type_guess,
     JSON_FUNCTIONS,
     .result_text = FC_RESULT_TEXT_JSON_LINES},
    {.names = {"json"},
     .extensions = {".json"},
     .read_text_clients = fc_json_clients_read,
     .guess_client_type = fc_json_client_type_guess,
     JSON_FUNCTIONS,
     .result_text = FC_RESULT_TEXT_JSON_ARRAY},
    {.names = {"csv"}, .extensions = {".csv"}, CSV_FUNCTIONS, .result_text = FC_RESULT_TEXT_CSV},
    {.names = {"tsv"}, .extensions = {".tsv"}, CSV_FUNCTIONS, .result_text = FC_RESULT_TEXT_TSV},
    {.names = {"avro"},
     .extensions = {".avro"},
     .magic = "Obj\x01",
     .read_clients = fc_avro_clients_read,
     .guess_client_type = fc_avro_client_type_guess,
     .read_rows = fc_avro_rows_read,
     .guess_fields = fc_avro_fields_guess,
     .result_writer = &fc_avro_result_writer},
    {.names = {"parquet"},
     .extensions = {".parquet", ".parq", ".pq"},
     .magic = FC_PARQUET_MAGIC "\x15", /* The byte tells it from a header of CSV. */
     .read_clients = fc_parquet_clients_read,
     .guess_client_type = fc_parquet_client_type_guess,
     .read_rows = fc_parquet_rows_read,
     .guess_fields = fc_parquet_fields_guess,
     .name_place = name_row,
     .result_writer = &fc_parquet_result_writer},
    {.names = {"leaf"},
     .read_text_clients = fc_leaf_clients_read,
     .guess_client_type = fc_leaf_client_type_guess,
     .has_lines = true},
    {.names = {"tff"},
     .extensions = {".sqlite", ".sqlite3", ".db"},
     .magic = "SQLite format 3",
     .read_clients = fc_tff_clients_read,
     .guess_client_type = fc_tff_client_type_guess,
     .takes_split = true},
    {.names = {"sqlite"},
     .extensions = {".sqlite", ".sqlite3", ".db"},
     .magic = "SQLite format 3",
     .read_rows = fc_sqlite_rows_read,
     .guess_fields = fc_sqlite_fields_guess,
     .name_place = name_row,
     .reads_cells_as_text = true,
     .takes_table = true},
    {.names = {"safetensors"},
     .extensions = {".safetensors"},
     .read_value = fc_safetensors_read,
     .find_tensor = fc_safetensors_find,
     .check_state = fc_safetensors_check,
     .write_state = fc_safetensors_write,
     .write_placed_state = fc_safetensors_write_placed,
     .read_place = fc_safetensors_read_place},
    {.names = {"safetensors-index"},
     .extensions = {FC_SHARDS_EXTENSION},
     .read_value = fc_shards_read,
     .find_tensor = fc_shards_find},
    {.names = {"npy"},
     .extensions = {".npy"},
     .read_value = fc_npy_read,
     .find_tensor = fc_npy_find},
    {.names = {"npz"},
     .extensions = {".npz"},
     .read_value = fc_npz_read,
     .find_tensor = fc_npz_find,
     .check_state = fc_npz_check,
     .write_state = fc_npz_write},
};

static bool has_use(const fc_file_format *format, fc_format_use use) {
    switch (use) {
    case FC_READS_CLIENTS: return format->read_text_clients || format->read_clients;
    case FC_READS_ROWS: return format->read_rows != NULL;
    case FC_READS_CLIENTS_OR_ROWS:
        return has_use(format, FC_READS_CLIENTS) || has_use(format, FC_READS_ROWS);
    case FC_READS_VALUE: return format->read_value != NULL;
    case FC_WRITES_STATE: return format->write_state != NULL;
    case FC_WRITES_RESULTS: return format->result_text || format->result_writer;
    }
    return false;
}

const fc_file_format *fc_file_format_named(const char *name, fc_format_use use) {
    for (size_t i = 0; i < FC_COUNT_OF(formats); i++) {
        for (const char *const *known = formats[i].names; *known; known++)
            if (strcasecmp(name, *known) == 0 && has_use(&formats[i], use)) return &formats[i];
    }
    return NULL;
}

static const char *extension_in(const fc_file_format *format, const char *path) {
    const char *const *known = format->extensions;
    while (*known && !fc_path_has_extension(path, *known))
        known++;
    return *known;
}

const fc_file_format *fc_file_format_of_path(const char *path, fc_format_use use) {
    /* From the end, since an index of safetensors also ends in .json. */
    for (size_t i = FC_COUNT_OF(formats); i-- > 0;)
        if (has_use(&formats[i], use) && extension_in(&formats[i], path)) return &formats[i];
    return NULL;
}

const fc_file_format *fc_file_format_of_content(fc_bytes start, fc_format_use use) {
    for (size_t i = 0; i < FC_COUNT_OF(formats); i++) {
        const char *magic = formats[i].magic;
        if (magic && has_use(&formats[i], use) && start.size >= strlen(magic) &&
            memcmp(start.data, magic, strlen(magic)) == 0)
            return &formats[i];
    }
    return NULL;
}

const char *fc_file_format_extension(const char *path) {
    const char *extension = NULL;
    for (size_t i = 0; !extension && i < FC_COUNT_OF(formats); i++)
        extension = extension_in(&formats[i], path);
    return extension;
}

static fc_format_list list_formats(fc_format_use use, bool by_extension) {
    const char *words[FC_COUNT_OF(formats)];
    size_t count = 0;
    for (size_t i = 0; i < FC_COUNT_OF(formats); i++) {
        const char *word = by_extension ? formats[i].extensions[0] : formats[i].names[0];
        if (word && has_use(&formats[i], use)) words[count++] = word;
    }
    fc_format_list list = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(list.text);
        const char *joint = i + 1 == count ? " or " : ", ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", i ? joint : "", words[i]);
    }
    return list;
}

fc_format_list fc_file_format_names(fc_format_use use) {
    return list_formats(use, false);
}

fc_format_list fc_file_format_extensions(fc_format_use use) {
    return list_formats(use, true);
}
