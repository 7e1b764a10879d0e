#include "formats/csv/table.h"

#include "base/file.h"
#include "base/short_bytes.h"
#include "base/text.h"
#include "formats/client_id.h"
#include "formats/csv/cells.h"
#include "formats/csv/guess.h"
#include "formats/csv/headerless.h"
#include "formats/csv/rows.h"
#include "formats/file_name.h"
#include "formats/vectors.h"

#include <strings.h>

struct fc_csv_table {
    fc_csv_options options;
    fc_input input;
    fc_csv_splitter splitter;
    fc_csv_header header;
    fc_csv_rows rows;
    fc_csv_cells cells;
    fc_csv_block block;
    fc_field_notes *notes;
};

static fc_status locate(const fc_csv_table *table, size_t line, fc_status status, fc_error *err) {
    return fc_input_verdict(&table->input,
                            fc_wrap(err, status, "%s: line %zu", table->input.name, line), err);
}

static bool is_tsv(const fc_client_source *file) {
    if (file->format) return strcasecmp(file->format, "tsv") == 0;
    const char *name = fc_source_name(file);
    char *plain = fc_strndup(name, fc_file_name_without_compression(name).size);
    const bool has_extension = fc_path_has_extension(plain, ".tsv");
    free(plain);
    return has_extension;
}

static fc_status read_header(fc_csv_table *table, const fc_client_source *file,
                             const fc_csv_names *wanted, fc_error *err) {
    const fc_csv_options *options = &table->options;
    const fc_csv_key key = file->client_column        ? FC_CSV_BY_COLUMN
                           : file->is_client_per_file ? FC_CSV_BY_FILE
                                                      : FC_CSV_BY_POSITION;
    fc_csv_header *header = &table->header;
    fc_status status =
        fc_csv_header_read(&table->splitter, options, is_tsv(file), wanted, header, err);
    if (status != FC_OK || (!header->columns && file->is_part)) return status;
    if (!header->columns) return fc_fail(err, FC_ERR_INPUT, "the file is empty, with no header");
    if (key != FC_CSV_BY_COLUMN && !options->columns && !options->header_line)
        status = fc_csv_refuse_headerless(&table->splitter, header, wanted, err);
    if (status != FC_OK) return status;
    return fc_csv_rows_begin(&table->splitter, header, options, key, &table->rows, err);
}

fc_status fc_csv_table_open(const fc_client_source *file, fc_csv_role role, const fc_type *row_type,
                            fc_csv_table **out, fc_error *err) {
    const char *key_name = file->client_column;
    fc_csv_table *table = fc_alloc(1, sizeof *table);
    table->splitter = (fc_csv_splitter){.input = &table->input, .next_line = 1, .line = 1};
    table->notes = file->notes;
    table->block.with_vectors = fc_has_vectors();
    fc_csv_names wanted = {0};
    if (key_name) fc_csv_names_add(&wanted, key_name);
    if (row_type) fc_csv_names_add_cells(&wanted, row_type, "value");

    fc_status status = fc_csv_options_parse(file->csv, role, &table->options, err);
    if (status == FC_OK) status = fc_source_open(file, &table->input, err);
    if (status == FC_OK) {
        status = read_header(table, file, &wanted, err);
        status = locate(table, table->splitter.line, status, err);
    }
    fc_csv_names_free(&wanted);
    *out = status == FC_OK && table->header.columns ? table : NULL;
    if (!*out) fc_csv_table_close(table);
    return status;
}

void fc_csv_table_close(fc_csv_table *table) {
    if (!table) return;
    fc_csv_cells_free(&table->cells);
    fc_csv_block_free(&table->block);
    fc_csv_header_free(&table->header);
    fc_csv_splitter_free(&table->splitter);
    fc_input_close(&table->input);
    free(table);
}

fc_status fc_csv_table_find(const fc_csv_table *table, const char *name, size_t *index,
                            fc_error *err) {
    return locate(table, FC_MAX(table->header.line, 1),
                  fc_csv_header_find(&table->header, name, index, err), err);
}

static inline fc_status next_row(fc_csv_table *table, bool *found, fc_error *err) {
    const fc_status status = fc_csv_rows_next(&table->rows, found, err);
    return *found && status == FC_OK ? FC_OK : locate(table, table->splitter.line, status, err);
}

static fc_status tally_rows(fc_csv_table *table, fc_csv_tally *tally, fc_error *err) {
    const fc_csv_options *options = &table->options;
    fc_csv_rows_expect(&table->rows, true, false);
    /* Among several columns, an empty row says nothing of their types. */
    if (fc_csv_header_width(&table->header) > 1 && !options->keeps_empty_rows)
        table->rows.empty_rows = FC_CSV_EMPTY_SKIPPED;
    for (;;) {
        bool found;
        const fc_status status = next_row(table, &found, err);
        if (status != FC_OK) return status;
        if (!found) break;
        fc_csv_tally_add(tally, &table->splitter);
    }
    const size_t names_line = fc_csv_tally_line_of_names(tally);
    if (!names_line || table->rows.key == FC_CSV_BY_COLUMN || options->header_line) return FC_OK;
    if (options->columns)
        fc_error_set(err, "the row has names above columns of numbers; if it is a header, leave "
                          "out --csv columns, or else give the type");
    else
        fc_error_set(err,
                     "the row has names above columns of numbers, so line %zu may be a title and "
                     "not the header; give the header's line with --csv header=%zu or header=%zu",
                     table->header.line, table->header.line, names_line);
    return locate(table, names_line, FC_ERR_INPUT, err);
}

fc_status fc_csv_table_guess(fc_csv_table *table, fc_buffer *guesses, fc_error *err) {
    fc_csv_tally *tally = fc_csv_tally_new(fc_csv_header_width(&table->header),
                                           table->splitter.separator, &table->options);
    const fc_status status = tally_rows(table, tally, err);
    if (status == FC_OK)
        fc_csv_tally_fields(tally, table->input.name, table->header.columns, guesses);
    fc_csv_tally_free(tally);
    return status;
}

static fc_status find_leaf(const fc_csv_table *table, const char *name, fc_csv_leaf *leaf,
                           fc_error *err) {
    const fc_csv_header *header = &table->header;
    fc_status status = fc_csv_header_find(header, name, &leaf->index, err);
    /* A first line with none of the wanted names may well be a row. */
    if (status == FC_OK || header->has_wanted)
        status =
            fc_field_notes_settle(leaf->notes, header->columns, name, leaf->column, status, err);
    return locate(table, FC_MAX(header->line, 1), status, err);
}

fc_status fc_csv_table_bind(fc_csv_table *table, fc_column *rows, fc_error *err) {
    fc_csv_names names = {0};
    fc_csv_names_add_cells(&names, rows->type, "value");
    fc_buffer leaves = {0};
    fc_csv_leaves_list(rows, table->notes, &leaves);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < names.count; i++)
        status = find_leaf(table, fc_csv_name(&names, i), &FC_ITEMS(fc_csv_leaf, &leaves)[i], err);
    if (status == FC_OK) {
        fc_csv_cells_bind(&table->splitter, &table->options, rows, &leaves, &table->cells);
        fc_csv_rows_expect(&table->rows, table->cells.takes_empty, table->cells.takes_missing);
    }
    fc_buffer_free(&leaves);
    fc_csv_names_free(&names);
    return status;
}

static fc_status locate_cell(const fc_csv_table *table, size_t index, fc_status status,
                             fc_error *err) {
    const fc_bytes name = fc_csv_header_name(&table->header, index);
    if (name.size)
        fc_error_prefix(err, "column %s", fc_quote(name).text);
    else
        fc_error_prefix(err, "column %zu", index + 1);
    return locate(table, table->splitter.line, status, err);
}

static inline fc_status read_row(fc_csv_table *table, bool *found, fc_error *err) {
    fc_status status = next_row(table, found, err);
    if (status != FC_OK || !*found) return status;
    size_t faulty;
    status = fc_csv_cells_read(&table->cells, &table->splitter, &faulty, err);
    return status == FC_OK ? FC_OK : locate_cell(table, faulty, status, err);
}

fc_status fc_csv_table_read(fc_csv_table *table, bool *found, fc_error *err) {
    return read_row(table, found, err);
}

static inline fc_status add_id(const fc_csv_table *table, fc_bytes id, bool is_bare, fc_column *ids,
                               fc_error *err) {
    if (table->options.null_count && fc_csv_is_missing_text(&table->options, id, is_bare))
        return fc_client_id_add_missing(ids, err);
    fc_copy_short(fc_buffer_extend(&ids->data, id.size), id.data, id.size);
    *FC_PUSH(size_t, &ids->text_ends) = ids->data.size;
    ids->rows++;
    return FC_OK;
}

static inline fc_status pass_row_on(const fc_csv_table *table, size_t id_index, fc_row_sink *sink,
                                    fc_error *err) {
    const fc_csv_splitter *record = &table->splitter;
    if (sink->ids) {
        if (record->misquoted.size && fc_csv_is_misquoted(record, id_index))
            return locate_cell(table, id_index, fc_csv_refuse_misquoted(err), err);
        const bool is_bare = !table->options.null_count || fc_csv_is_bare(record, id_index);
        const fc_status status =
            add_id(table, fc_csv_cell(record, id_index), is_bare, sink->ids, err);
        if (status != FC_OK) return status;
    }
    return fc_row_sink_add(sink, record->line, fc_csv_record_text(record).size, err);
}

static fc_status add_block_ids(const fc_csv_table *table, size_t index, fc_column *ids,
                               fc_error *err) {
    const fc_csv_block *block = &table->block;
    if (!table->options.null_count) {
        fc_csv_block_add_texts(block, index, block->rows, ids);
        return FC_OK;
    }
    fc_status status = FC_OK;
    for (size_t row = 0; status == FC_OK && row < block->rows; row++) {
        const fc_bytes id = fc_csv_block_text(block, row, index);
        status = add_id(table, id, fc_csv_block_is_bare(block, id), ids, err);
    }
    return status;
}

static fc_status read_block(fc_csv_table *table, size_t id_index, fc_row_sink *sink,
                            fc_error *err) {
    const fc_csv_block *block = &table->block;
    size_t row, faulty;
    fc_status status = fc_csv_cells_read_block(&table->cells, block, &row, &faulty, err);
    table->splitter.line = block->first_line + FC_MIN(row, block->rows - 1);
    if (status != FC_OK) return locate_cell(table, faulty, status, err);
    if (sink->ids) status = add_block_ids(table, id_index, sink->ids, err);
    return status == FC_OK ? fc_row_sink_add_many(sink, block->first_line, err) : status;
}

fc_status fc_csv_table_read_all(fc_csv_table *table, size_t id_index, fc_row_sink *sink,
                                fc_error *err) {
    fc_status status = FC_OK;
    for (bool found = true; status == FC_OK && found;) {
        if (fc_csv_block_take(&table->block, &table->rows)) {
            status = read_block(table, id_index, sink, err);
            continue;
        }
        status = read_row(table, &found, err);
        if (status == FC_OK && found) status = pass_row_on(table, id_index, sink, err);
    }
    if (status != FC_OK) return status;
    return fc_wrap(err, fc_csv_cells_note_marks(&table->cells, err), "%s", table->input.name);
}
