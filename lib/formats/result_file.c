#include "formats/result_file.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/csv/layout.h"
#include "formats/csv/writer.h"
#include "formats/file_name.h"
#include "formats/format.h"
#include "formats/json/value.h"
#include "formats/number.h"
#include "formats/result_json.h"
#include "formats/round_row.h"

#include <inttypes.h>
#include <strings.h>

#define FLUSH_BYTES (64 * FC_KIB)
#define STREAM_BYTES (256 * FC_KIB)

struct fc_result_file {
    fc_draft draft;
    char *stream_buffer;
    const fc_result_writer *writer; /* NULL for text. */
    void *written;                  /* The writer's own. */
    fc_result_text style;
    fc_buffer text;       /* Not yet written. */
    fc_csv_writer csv;    /* Its separator is 0 for JSON. */
    size_t cell_count;    /* Of a result in CSV. */
    fc_column *round_row; /* If steps may be absent, and the format has one schema. */
    bool by_round, holds_states, checks_ids, has_entries;
};

typedef fc_result_entry entry;

static fc_status choose_format(const fc_result_target *target, const fc_file_format **format,
                               fc_error *err) {
    const char *name = target->format ? target->format : "jsonl";
    *format = fc_file_format_named(name, FC_WRITES_RESULTS);
    if (!*format)
        return fc_fail(err, FC_ERR_INPUT, "%s is not a format of results: use %s",
                       fc_quote(fc_bytes_of(name)).text,
                       fc_file_format_names(FC_WRITES_RESULTS).text);
    const char *extension = fc_file_name_format(target->path);
    if (!extension) return FC_OK;
    const fc_file_format *named = fc_file_format_of_path(target->path, FC_WRITES_RESULTS);
    if (!named)
        return fc_fail(err, FC_ERR_INPUT, "%s: results cannot be written as %s; use %s",
                       target->path, extension, fc_file_format_extensions(FC_WRITES_RESULTS).text);
    const fc_result_text asked = (*format)->result_text, promised = named->result_text;
    if (!target->format || (asked == FC_RESULT_TEXT_CSV && promised == FC_RESULT_TEXT_TSV))
        *format = named;
    /* Spark and BigQuery call JSON Lines .json. */
    if (*format == named ||
        (asked == FC_RESULT_TEXT_JSON_LINES && promised == FC_RESULT_TEXT_JSON_ARRAY))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s: its name says %s, but --out-format says %s",
                   target->path, extension + 1, target->format);
}

static bool has_error_column(const fc_result_file *file) {
    return !file->by_round && !file->holds_states;
}

static fc_status begin_csv(fc_result_file *file, const fc_result_target *target,
                           const fc_type *type, fc_error *err) {
    file->csv = (fc_csv_writer){.out = &file->text,
                                .separator = file->style == FC_RESULT_TEXT_TSV ? '\t' : ',',
                                .is_exact = target->csv_text == FC_CSV_TEXT_EXACT};
    file->checks_ids = !file->by_round && target->csv_text == FC_CSV_TEXT_DEFAULT;
    const char *label = file->by_round ? "round" : "client_id";
    const char *whole = file->by_round ? "output" : file->holds_states ? "value" : "result";
    fc_csv_names cells = {0}, header = {0};
    fc_csv_names_add_cells(
        &cells, fc_type_kind_of(type) == FC_TYPE_SEQUENCE ? fc_type_child(type, 0) : type, whole);
    file->cell_count = cells.count;
    fc_csv_names_add(&header, label);
    for (size_t i = 0; i < cells.count; i++) {
        const char *name = fc_csv_name(&cells, i);
        const bool taken = strcasecmp(name, label) == 0 ||
                           (has_error_column(file) && strcasecmp(name, "error") == 0) ||
                           (target->has_epsilon && strcasecmp(name, "epsilon") == 0);
        char *heading = taken ? fc_format("%s.%s", whole, name) : fc_strdup(name);
        fc_csv_names_add(&header, heading);
        free(heading);
    }
    if (has_error_column(file)) fc_csv_names_add(&header, "error");
    if (target->has_epsilon) fc_csv_names_add(&header, "epsilon");
    const fc_status status = fc_csv_write_header(&file->csv, &header, err);
    fc_csv_names_free(&header);
    fc_csv_names_free(&cells);
    return status;
}

static fc_status make_round_row(fc_result_file *file, const fc_result_target *target,
                                fc_error *err) {
    fc_type *type;
    const fc_status status =
        fc_round_row_type(target->type, target->has_steps, target->may_lack, &type, err);
    if (status == FC_OK) file->round_row = fc_column_new(type);
    fc_type_free(type);
    return status;
}

static fc_status begin(fc_result_file *file, const fc_result_target *target, fc_error *err) {
    const fc_file_format *format;
    fc_status status = choose_format(target, &format, err);
    if (status == FC_OK) status = fc_draft_open(target->path, &file->draft, err);
    if (status != FC_OK) return status;
    if (file->draft.draft_path) {
        /* The system takes far less time for writes that are large and aligned. */
        file->stream_buffer = fc_realloc(NULL, STREAM_BYTES, 1);
        setvbuf(file->draft.stream, file->stream_buffer, _IOFBF, STREAM_BYTES);
    }
    file->style = format->result_text;
    file->writer = format->result_writer;
    const bool is_table = file->style == FC_RESULT_TEXT_CSV || file->style == FC_RESULT_TEXT_TSV;
    if (target->may_lack && (is_table || file->writer)) status = make_round_row(file, target, err);
    if (status != FC_OK) return status;
    const fc_type *type = file->round_row ? file->round_row->type : target->type;
    if (file->writer)
        return file->writer->open(&file->draft, type, file->by_round, target->has_epsilon,
                                  &file->written, err);
    return is_table ? begin_csv(file, target, type, err) : FC_OK;
}

fc_status fc_result_file_open(const fc_result_target *target, fc_result_file **out, fc_error *err) {
    fc_result_file *file = fc_alloc(1, sizeof *file);
    file->by_round = target->by_round;
    file->holds_states = target->holds_states;
    const fc_status status = begin(file, target, err);
    if (status != FC_OK) fc_result_file_close(file);
    *out = status == FC_OK ? file : NULL;
    return status;
}

bool fc_result_file_is_draft(const fc_result_file *file) {
    return file->draft.draft_path != NULL;
}

bool fc_result_file_checks_ids(const fc_result_file *file) {
    return file->checks_ids;
}

fc_status fc_result_file_check_id(const fc_result_file *file, fc_bytes id, fc_error *err) {
    if (!file->checks_ids || !fc_csv_is_formula(id)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "a spreadsheet would run the client id %s in CSV as a formula: add "
                   "--csv-text exact to keep it as it is, or %s",
                   fc_quote(id).text,
                   file->holds_states ? "save the states in another format"
                                      : "--csv-text guarded to put an apostrophe in front");
}

fc_status fc_result_file_check_ids(const fc_result_file *file, const fc_column *ids,
                                   fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; file->checks_ids && i < ids->rows && status == FC_OK; i++)
        status = fc_result_file_check_id(file, fc_column_text(ids, i), err);
    return status;
}

int64_t fc_result_file_guarded_cells(const fc_result_file *file) {
    return file->csv.guarded_cells;
}

static void write_json_state(const entry *item, fc_buffer *out) {
    fc_buffer_append_text(out, "{\"client_id\":");
    fc_json_write_string(item->label, out);
    fc_buffer_append_text(out, ",\"data\":");
    fc_json_write_state(item->values, item->row, out);
    *FC_PUSH(char, out) = '}';
}

static void write_json_object(fc_result_file *file, const entry *item) {
    fc_buffer *out = &file->text;
    if (file->style == FC_RESULT_TEXT_JSON_ARRAY)
        fc_buffer_append_text(out, file->has_entries ? ",\n" : "[\n");
    file->has_entries = true;
    if (file->holds_states)
        write_json_state(item, out);
    else
        fc_result_entry_write_json(item, file->by_round, out);
    if (file->style == FC_RESULT_TEXT_JSON_LINES) *FC_PUSH(char, out) = '\n';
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
        fc_csv_write_blanks(&file->csv, has_error_column(file));
    if (item->epsilon) {
        *FC_PUSH(char, &file->text) = file->csv.separator;
        fc_number_write(FC_FLOAT64, item->epsilon, false, &file->text);
    }
    fc_csv_end_row(&file->csv);
}

static void write_entry(fc_result_file *file, const entry *item) {
    if (!file->csv.separator) {
        write_json_object(file, item);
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
    if (file->writer) return file->writer->add_clients(file->written, ids, results, failures, err);
    fc_status status = fc_result_file_check_ids(file, ids, err);
    if (status != FC_OK) return status;
    fc_json_template prepared = fc_json_template_of(results);
    for (size_t i = 0, failed = 0; status == FC_OK && i < ids->rows; i++) {
        entry item = {fc_column_text(ids, i), results, i - failed, .prepared = &prepared};
        if (failed < failures->count && fc_failures_position(failures, failed) == i)
            item.error = fc_failures_cause(failures, failed++);
        write_entry(file, &item);
        if (file->text.size >= FLUSH_BYTES) status = write_text(file, err);
    }
    fc_json_template_free(&prepared);
    return status == FC_OK ? write_text(file, err) : status;
}

fc_status fc_result_file_add_round(fc_result_file *file, int64_t round, const fc_column *output,
                                   const double *epsilon, fc_error *err) {
    if (file->round_row) {
        fc_round_row_fill(file->round_row, output);
        output = file->round_row;
    }
    fc_status status;
    if (file->writer) {
        status = file->writer->add_round(file->written, round, output, epsilon, err);
    } else {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, round);
        write_entry(file, &(entry){fc_bytes_of(number), output, .epsilon = epsilon});
        status = write_text(file, err);
    }
    if (status == FC_OK && !file->draft.draft_path && fflush(file->draft.stream) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", file->draft.path);
    return status;
}

fc_status fc_result_file_commit(fc_result_file *file, fc_error *err) {
    if (file->style == FC_RESULT_TEXT_JSON_ARRAY)
        fc_buffer_append_text(&file->text, file->has_entries ? "\n]\n" : "[]\n");
    const fc_status status =
        file->writer ? file->writer->finish(file->written, err) : write_text(file, err);
    return status == FC_OK ? fc_draft_commit(&file->draft, err) : status;
}

void fc_result_file_close(fc_result_file *file) {
    if (!file) return;
    if (file->writer) file->writer->free(file->written);
    fc_column_free(file->round_row);
    fc_csv_writer_free(&file->csv);
    fc_buffer_free(&file->text);
    fc_draft_close(&file->draft);
    free(file->stream_buffer);
    free(file);
}
