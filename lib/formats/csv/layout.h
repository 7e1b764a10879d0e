/* How a row's type maps to CSV columns: structs are flattened, and each other node is one cell. */
#ifndef FC_FORMATS_CSV_LAYOUT_H
#define FC_FORMATS_CSV_LAYOUT_H

#include "values/column.h"

/* Starts as {0}. */
typedef struct fc_csv_names {
    size_t count;
    fc_buffer items;
} fc_csv_names;

/* Adds the name of each cell: `field`, `outer.inner`, `_0` for an unnamed field, or `lone_name` if
 * `row_type` is not a struct. */
void fc_csv_names_add_cells(fc_csv_names *names, const fc_type *row_type, const char *lone_name);
void fc_csv_names_add(fc_csv_names *names, const char *name);
void fc_csv_names_free(fc_csv_names *names);

static inline const char *fc_csv_name(const fc_csv_names *names, size_t index) {
    return FC_ITEMS(char *, &names->items)[index];
}

/* Whether a cell of this type is a bare bool, real number or text. All others are JSON. */
bool fc_csv_is_plain(const fc_type *cell_type);

#endif
