/* A CSV file whose rows go by position, and whose types are guessed. */
#include "fuzz.h"

#include "base/memory.h"
#include "formats/csv/table.h"

#include <stdlib.h>

static void read_first_column(fc_csv_table *table, fc_dtype dtype) {
    fc_error err;
    fc_type *type;
    if (fc_type_new_tensor(dtype, NULL, 0, &type, &err) != FC_OK) abort();
    fc_column *rows = fc_column_new(type);
    fc_csv_table_bind_at(table, rows, &(size_t){0});
    bool found = true;
    while (found && fc_fuzz_accepted(fc_csv_table_read(table, &found, &err), &err))
        continue;
    fc_fuzz_check_column(rows);
    fc_column_free(rows);
    fc_type_free(type);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fc_fuzz_file file = fc_fuzz_file_open((fc_bytes){data, size});
    fc_csv_table *table;
    fc_error err;
    if (fc_fuzz_accepted(fc_csv_table_open(file.path, NULL, NULL, (fc_pulse){0}, &table, &err),
                         &err)) {
        fc_csv_guess *guesses = fc_alloc(fc_csv_table_width(table), sizeof *guesses);
        if (fc_fuzz_accepted(fc_csv_table_guess(table, guesses, &err), &err))
            read_first_column(table, guesses[0].dtype);
        free(guesses);
    }
    fc_csv_table_close(table);
    fc_fuzz_file_close(&file);
    return 0;
}
