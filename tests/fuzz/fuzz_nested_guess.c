/* The types guessed from a JSON or Avro file, which must then read that file. */
#include "fuzz.h"

#include "formats/guess.h"
#include "formats/rows.h"

static fc_status check_rows(void *context, const fc_row_batch *batch, fc_error *err) {
    (void)context, (void)err;
    fc_fuzz_check_column(batch->rows);
    return FC_OK;
}

static bool is_small(const fc_type *type) {
    fc_error err;
    bool is_exact;
    return fc_column_check_type(type, &err) == FC_OK &&
           fc_column_least_bytes(type, &is_exact) <= 4 * FC_KIB;
}

/* The reader may still refuse a row for its form, such as a bare value, but not for its type. */
static void read_field(const fc_parts *parts, const fc_field_guess *guess) {
    fc_error err = {0};
    fc_type *row = NULL;
    if (guess->type && is_small(guess->type) &&
        fc_type_new_struct((const char *[]){guess->name}, (const fc_type *[]){guess->type}, 1, &row,
                           &err) == FC_OK &&
        !fc_fuzz_accepted(fc_rows_read(parts, row, check_rows, NULL, &err), &err)) {
        assert(!strstr(err.message, "does not fit"));
        assert(!strstr(err.message, "items for"));
        assert(!strstr(err.message, "declare"));
    }
    fc_type_free(row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const fc_fuzz_file file = fc_fuzz_file_open((fc_bytes){data, size});
    const fc_client_source source = {.path = file.path,
                                     .format = size && data[0] == 'O' ? "avro" : "json",
                                     .is_client_per_file = true};
    fc_error err = {0};
    fc_parts parts = {0};
    fc_buffer guesses = {0};
    fc_type *whole = NULL;
    if (fc_fuzz_accepted(fc_parts_list(&source, &parts, &err), &err)) {
        const bool has_fields = fc_fuzz_accepted(fc_guess_fields(&parts, &guesses, &err), &err);
        for (size_t i = 0; has_fields && i < FC_ITEM_COUNT(fc_field_guess, &guesses); i++)
            read_field(&parts, &FC_ITEMS(fc_field_guess, &guesses)[i]);
        fc_fuzz_accepted(fc_guess_client_type(&parts, &whole, &err), &err);
    }
    fc_type_free(whole);
    fc_field_guesses_free(&guesses);
    fc_parts_free(&parts);
    fc_fuzz_file_close(&file);
    return 0;
}
