#include "formats/guessed_table.h"

#include "base/memory.h"
#include "formats/column_names.h"
#include "formats/guess.h"

fc_status fc_guessed_table_read(const fc_parts *parts, fc_guessed_table *table, fc_error *err) {
    fc_status status = fc_guess_fields(parts, &table->guesses, err);
    if (status != FC_OK) return status;
    const fc_field_guess *guesses = FC_ITEMS(fc_field_guess, &table->guesses);
    const size_t width = FC_ITEM_COUNT(fc_field_guess, &table->guesses);
    table->has_rows = width > 0;
    table->names = fc_field_guesses_names(&table->guesses);
    table->columns = fc_alloc(width, sizeof *table->columns);

    size_t id = FC_NO_COLUMN;
    if (parts->source.client_column)
        status =
            fc_wrap(err, fc_column_names_match(table->names, parts->source.client_column, &id, err),
                    "%s", fc_source_name(&parts->source));
    for (size_t i = 0; status == FC_OK && i < width; i++) {
        const fc_field_guess *guess = &guesses[i];
        if (i == id) table->id_type = guess->type;
        if (i == id || (!*guess->name && (guess->is_row_numbers || guess->has_no_value))) continue;
        fc_guessed_column *column = &table->columns[table->count++];
        *column =
            (fc_guessed_column){fc_column_names_field(table->names, i), fc_type_copy(guess->type),
                                guess->has_no_value, guess->remark};
        if (!column->type && guess->has_no_value)
            status = fc_type_parse("str?", &column->type, err);
    }
    return status;
}

void fc_guessed_table_free(fc_guessed_table *table) {
    for (size_t i = 0; i < table->count; i++)
        fc_type_free(table->columns[i].type);
    free(table->columns);
    fc_column_names_free(table->names);
    fc_field_guesses_free(&table->guesses);
    *table = (fc_guessed_table){0};
}
