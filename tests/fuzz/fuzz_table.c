/* A CSV file whose rows go by position, read as the type that is guessed for its first column. The
 * input's first line holds the values of --csv, with spaces between. */
#include "fuzz.h"

#include "formats/column_names.h"
#include "formats/guess.h"
#include "formats/rows.h"

#include <stdlib.h>

enum { MOST_OPTIONS = 8 };

static fc_status check_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    (void)context, (void)err;
    fc_fuzz_check_column(batch->rows);
    return FC_OK;
}

static void read_first_column(const fc_parts *parts, const fc_field_guess *guesses, size_t count) {
    fc_bytes *names = fc_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = fc_bytes_of(guesses[i].name);
    fc_column_names *columns = fc_column_names_new(names, count);
    const char *field = fc_column_names_field(columns, 0);
    const fc_type *cell = guesses[0].type;
    fc_type *row;
    fc_error err;
    if (fc_type_new_struct(&field, &cell, 1, &row, &err) != FC_OK) abort();
    fc_fuzz_accepted(fc_rows_read(parts, row, check_rows, NULL, &err), &err);
    fc_type_free(row);
    fc_column_names_free(columns);
    free(names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = size ? memchr(data, '\n', size) : NULL;
    if (!line_end) return 0;
    const size_t line_size = (size_t)(line_end - data);
    char *line = fc_strndup((const char *)data, line_size), *rest = line;
    const char *options[MOST_OPTIONS];
    size_t count = 0;
    while (rest && *rest && count < MOST_OPTIONS)
        options[count++] = strsep(&rest, " ");

    const fc_fuzz_file file = fc_fuzz_file_open((fc_bytes){line_end + 1, size - line_size - 1});
    const fc_client_source source = {.path = file.path, .format = "csv", .csv = {options, count}};
    fc_parts parts = {0};
    fc_buffer guesses = {0};
    fc_error err;
    if (fc_parts_list(&source, &parts, &err) != FC_OK) abort();
    if (fc_fuzz_accepted(fc_guess_fields(&parts, &guesses, &err), &err) && guesses.size &&
        FC_ITEMS(fc_field_guess, &guesses)->type)
        read_first_column(&parts, FC_ITEMS(fc_field_guess, &guesses),
                          FC_ITEM_COUNT(fc_field_guess, &guesses));
    fc_field_guesses_free(&guesses);
    fc_parts_free(&parts);
    fc_fuzz_file_close(&file);
    free(line);
    return 0;
}
