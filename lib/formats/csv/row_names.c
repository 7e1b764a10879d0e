#include "formats/csv/row_names.h"

#include "formats/number.h"

/* What holds for the first rows that have one cell more than the header. */
typedef struct evidence {
    fc_csv_names first_cells;
    bool all_quoted, all_counted, all_end_in_separator;
} evidence;

static void weigh_row(const fc_csv_splitter *record, evidence *seen) {
    const fc_bytes first = record->cells[0];
    char *text = fc_strndup((const char *)first.data, first.size);
    fc_csv_names_add(&seen->first_cells, text);
    free(text);

    uint64_t number;
    seen->all_quoted &= fc_csv_begins_with_quote(record);
    seen->all_counted &=
        fc_number_read(first, false, FC_UINT64, &number) && number == seen->first_cells.count;
    fc_bytes line = fc_csv_record_text(record);
    while (line.size && strchr(" \r\n", line.data[line.size - 1]))
        line.size--;
    seen->all_end_in_separator &= line.size && line.data[line.size - 1] == record->separator;
}

/* R's row names are never empty, and never repeated. */
static bool may_be_row_names(const fc_csv_names *names) {
    fc_name_index index = {0};
    for (size_t i = 0; i < names->count; i++)
        fc_name_index_add(&index, fc_bytes_of(fc_csv_name(names, i)), i);
    fc_name_index_sort(&index);
    bool possible = names->count > 0;
    for (size_t i = 0, position; possible && i < names->count; i++) {
        const fc_bytes name = fc_bytes_of(fc_csv_name(names, i));
        possible = name.size && fc_name_index_find(&index, name, &position) == 1;
    }
    fc_name_index_free(&index);
    return possible;
}

fc_status fc_csv_find_row_names(const fc_csv_splitter *splitter, const fc_csv_header *header,
                                bool *found, fc_error *err) {
    evidence seen = {.all_quoted = header->is_quoted,
                     /* With commas, 1,2,5 may as well be the id 1 and the number 2,5. */
                     .all_counted = splitter->separator != ',',
                     .all_end_in_separator = true};
    fc_csv_sample sample;
    fc_csv_sample_begin(splitter, &sample);
    while (fc_csv_sample_next(&sample) && sample.splitter.count == fc_csv_header_width(header) + 1)
        weigh_row(&sample.splitter, &seen);
    fc_csv_sample_end(&sample);
    const bool possible = may_be_row_names(&seen.first_cells);
    fc_csv_names_free(&seen.first_cells);

    *found = possible && !seen.all_end_in_separator && (seen.all_quoted || seen.all_counted);
    if (!possible || !seen.all_end_in_separator) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT,
                   "the rows have one cell more than the header. If they begin with R's row names, "
                   "add --csv row-names=yes; if they end in a spare separator, row-names=no");
}
