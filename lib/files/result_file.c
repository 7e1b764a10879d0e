#include "files/result_file.h"

#include "base/file.h"
#include "base/text.h"
#include "files/avro_results.h"
#include "files/csv_layout.h"
#include "files/csv_writer.h"
#include "files/json_value.h"

#include <inttypes.h>
#include <strings.h>

#define FLUSH_BYTES (64 * FC_KIB)

struct fc_result_file {
    fc_draft draft;
    fc_avro_results *avro; /* NULL for text. */
    fc_buffer text;        /* Not yet written. */
    fc_csv_writer csv;     /* Its separator is 0 for JSON Lines. */
    size_t cell_count;     /* Of a result in CSV. */
    bool by_round;
};

/* A client's result or error, or a round's output. */
typedef struct entry {
    fc_bytes label; /* The id, or the round's number. */
    const fc_column *values;
    size_t row;
    const char *error; /* If so, there is no value. */
} entry;

static const char *format_of(const fc_result_target *target) {
    if (target->format) return target->format;
    if (fc_path_has_extension(target->path, ".csv")) return "csv";
    if (fc_path_has_extension(target->path, ".tsv")) return "tsv";
    return fc_path_has_extension(target->path, ".avro") ? "avro" : "jsonl";
}

static void write_csv_header(fc_result_file *file, const fc_type *type) {
    const char *label = file->by_round ? "round" : "client_id";
    const char *whole = file->by_round ? "output" : "result";
    fc_csv_names names = {0};
    fc_csv_names_add_cells(
        &names, fc_type_kind_of(type) == FC_TYPE_SEQUENCE ? fc_type_child(type, 0) : type, whole);
    fc_csv_write_text(&file->csv, fc_bytes_of(label));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = fc_csv_name(&names, i);
        const bool taken =
            strcasecmp(name, label) == 0 || (!file->by_round && strcasecmp(name, "error") == 0);
        char *heading = taken ? fc_format("%s.%s", whole, name) : fc_strdup(name);
        fc_csv_write_text(&file->csv, fc_bytes_of(heading));
        free(heading);
    }
    if (!file->by_round) fc_csv_write_text(&file->csv, fc_bytes_of("error"));
    fc_csv_end_row(&file->csv);
    file->cell_count = names.count;
    fc_csv_names_free(&names);
}

fc_status fc_result_file_open(const fc_result_target *target, fc_result_file **out, fc_error *err) {
    *out = NULL;
    const char *format = format_of(target);
    const bool avro = strcasecmp(format, "avro") == 0, tsv = strcasecmp(format, "tsv") == 0;
    const bool csv = tsv || strcasecmp(format, "csv") == 0;
    if (!avro && !csv && strcasecmp(format, "jsonl") != 0 && strcasecmp(format, "ndjson") != 0)
        return fc_fail(err, FC_ERR_INPUT, "%s is not a format of results: use jsonl, csv or avro",
                       fc_quote(fc_bytes_of(format)).text);

    fc_result_file *file = fc_alloc(1, sizeof *file);
    file->by_round = target->by_round;
    fc_status status = fc_draft_open(target->path, &file->draft, err);
    if (status == FC_OK && avro)
        status = fc_avro_results_open(&file->draft, target->type, file->by_round, &file->avro, err);
    if (status != FC_OK) {
        fc_result_file_close(file);
        return status;
    }
    if (csv) {
        file->csv = (fc_csv_writer){.out = &file->text, .separator = tsv ? '\t' : ','};
        write_csv_header(file, target->type);
    }
    *out = file;
    return FC_OK;
}

static void write_json_line(fc_result_file *file, const entry *item) {
    fc_buffer *out = &file->text;
    if (file->by_round) {
        fc_buffer_append_text(out, "{\"round\":");
        fc_buffer_append(out, item->label.data, item->label.size);
        fc_buffer_append_text(out, ",\"output\":");
    } else {
        fc_buffer_append_text(out, "{\"client_id\":");
        fc_json_write_string(item->label, out);
        fc_buffer_append_text(out, item->error ? ",\"error\":" : ",\"result\":");
    }
    if (item->error)
        fc_json_write_string(fc_bytes_of(item->error), out);
    else
        fc_json_write_value(item->values, item->row, out);
    fc_buffer_append_text(out, "}\n");
}

/* With `cells` NULL, the value's cells stay blank. */
static void write_csv_row(fc_result_file *file, const entry *item, const fc_column *cells,
                          size_t row) {
    fc_csv_write_text(&file->csv, item->label);
    if (cells)
        fc_csv_write_cells(&file->csv, cells, row);
    else
        fc_csv_write_blanks(&file->csv, file->cell_count);
    if (item->error)
        fc_csv_write_text(&file->csv, fc_bytes_of(item->error));
    else
        fc_csv_write_blanks(&file->csv, !file->by_round);
    fc_csv_end_row(&file->csv);
}

static void write_entry(fc_result_file *file, const entry *item) {
    if (!file->csv.separator) {
        write_json_line(file, item);
    } else if (item->error || item->values->kind != FC_TYPE_SEQUENCE) {
        write_csv_row(file, item, item->error ? NULL : item->values, item->row);
    } else {
        const fc_span span = fc_column_span(item->values, item->row);
        for (size_t i = 0; i < span.count; i++)
            write_csv_row(file, item, item->values->children, span.first + i);
        if (span.count == 0) write_csv_row(file, item, NULL, 0);
    }
}

static fc_status write_text(fc_result_file *file, fc_error *err) {
    const fc_bytes text = fc_buffer_bytes(&file->text);
    file->text.size = 0;
    return fc_draft_write(&file->draft, text, err);
}

fc_status fc_result_file_add_clients(fc_result_file *file, const fc_column *ids,
                                     const fc_column *results, const fc_failures *failures,
                                     fc_error *err) {
    if (file->avro) return fc_avro_results_add_clients(file->avro, ids, results, failures, err);
    size_t failed = 0;
    for (size_t i = 0; i < ids->rows; i++) {
        entry item = {fc_column_text(ids, i), results, i - failed, NULL};
        if (failed < failures->count && fc_failures_position(failures, failed) == i)
            item.error = fc_failures_cause(failures, failed++);
        write_entry(file, &item);
        if (file->text.size < FLUSH_BYTES) continue;
        const fc_status status = write_text(file, err);
        if (status != FC_OK) return status;
    }
    return write_text(file, err);
}

fc_status fc_result_file_add_round(fc_result_file *file, int64_t round, const fc_column *output,
                                   fc_error *err) {
    fc_status status;
    if (file->avro) {
        status = fc_avro_results_add_round(file->avro, round, output, err);
    } else {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, round);
        write_entry(file, &(entry){fc_bytes_of(number), output, 0, NULL});
        status = write_text(file, err);
    }
    if (status == FC_OK && !file->draft.draft_path && fflush(file->draft.stream) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", file->draft.path);
    return status;
}

fc_status fc_result_file_commit(fc_result_file *file, fc_error *err) {
    const fc_status status =
        file->avro ? fc_avro_results_finish(file->avro, err) : write_text(file, err);
    return status == FC_OK ? fc_draft_commit(&file->draft, err) : status;
}

void fc_result_file_close(fc_result_file *file) {
    if (!file) return;
    fc_avro_results_free(file->avro);
    fc_csv_writer_free(&file->csv);
    fc_buffer_free(&file->text);
    fc_draft_close(&file->draft);
    free(file);
}
