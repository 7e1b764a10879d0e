#include "formats/csv/list_guess.h"

#include "formats/field_guess.h"

#include <ctype.h>
#include <float.h>

/* Whether the cell may be numbers, none of which is a code such as 007, or is a whole one that a
 * float beside it would round. */
static bool may_be_numbers(fc_bytes cell, bool *has_floats) {
    size_t digits = 0;
    bool has_huge = false, is_whole = true;
    *has_floats = false;
    for (size_t i = 0; i < cell.size; i++) {
        const uint8_t c = cell.data[i];
        if (c == '"' || c == '\'' || c == '(') return false;
        if (isdigit(c)) {
            if (is_whole && digits == 1 && cell.data[i - 1] == '0') return false;
            digits++;
        } else if (c == '.' || isalpha(c)) {
            *has_floats = true;
            is_whole = false;
        } else if (c != '-' && c != '+') {
            has_huge |= is_whole && digits > DBL_DIG;
            digits = 0;
            is_whole = true;
        }
    }
    return !(has_huge && *has_floats);
}

static void prepare(fc_csv_list_guesser *guesser, bool has_floats) {
    fc_type *any_shape = NULL;
    fc_error impossible;
    fc_type_new_tensor(has_floats ? FC_FLOAT64 : FC_INT64, NULL, FC_UNKNOWN_RANK, &any_shape,
                       &impossible);
    guesser->columns[has_floats] = fc_column_new(any_shape);
    guesser->readers[has_floats].json = fc_json_reader_new(guesser->columns[has_floats]);
    fc_type_free(any_shape);
}

bool fc_csv_list_guess(fc_csv_list_guesser *guesser, fc_bytes cell, fc_type **type,
                       bool *has_long_integer) {
    bool has_floats;
    fc_error unused;
    if (!may_be_numbers(cell, &has_floats)) return false;
    if (!guesser->columns[has_floats]) prepare(guesser, has_floats);
    fc_column *column = guesser->columns[has_floats];
    fc_column_truncate(column, 0);
    if (fc_csv_list_read(&guesser->readers[has_floats], cell, &unused) != FC_OK) return false;

    size_t rank;
    const int64_t *shape = fc_column_shape(column, 0, &rank);
    int64_t dims[FC_MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        dims[i] = shape[i] ? shape[i] : FC_UNKNOWN_DIM;
    fc_type *own = NULL;
    if (fc_type_new_tensor(column->dtype, dims, rank, &own, &unused) != FC_OK) return false;
    fc_type *wider = *type ? fc_type_widen(*type, own) : fc_type_copy(own);
    fc_type_free(own);
    for (size_t i = 0; !has_floats && i < FC_ITEM_COUNT(int64_t, &column->data); i++)
        *has_long_integer |= fc_is_long_integer(FC_ITEMS(const int64_t, &column->data)[i]);
    if (!wider || (*has_long_integer && fc_type_dtype(wider) != FC_INT64)) {
        fc_type_free(wider);
        return false;
    }
    fc_type_free(*type);
    *type = wider;
    return true;
}

void fc_csv_list_guesser_free(fc_csv_list_guesser *guesser) {
    for (size_t i = 0; i < FC_COUNT_OF(guesser->columns); i++) {
        fc_csv_list_reader_free(&guesser->readers[i]);
        fc_column_free(guesser->columns[i]);
    }
}
