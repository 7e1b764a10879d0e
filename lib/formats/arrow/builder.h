/* Making Arrow batches of values, a row at a time. Structs are structs, and sequences and tensors
 * are lists; a tensor of unknown rank is <shape,values>, a complex number <real,imag>, a 16-bit
 * float a float32, and `<>` a null. */
#ifndef FC_FORMATS_ARROW_BUILDER_H
#define FC_FORMATS_ARROW_BUILDER_H

#include "formats/arrow/abi.h"
#include "values/column.h"

typedef struct fc_arrow_builder fc_arrow_builder;

typedef struct fc_arrow_column {
    const char *name;
    const fc_type *type;
    bool is_nullable; /* Even without `?`. */
} fc_arrow_column;

fc_arrow_builder *fc_arrow_builder_new(const fc_arrow_column *columns, size_t count);
void fc_arrow_builder_free(fc_arrow_builder *builder); /* Accepts NULL. */

/* `notes` are keys and values by turns, and end with NULL. The caller releases *out. */
void fc_arrow_builder_schema(const fc_arrow_builder *builder, const char *const *notes,
                             struct ArrowSchema *out);

/* A row has one item in each column. Texts are escaped as in escaped_text.h. */
void fc_arrow_builder_add(fc_arrow_builder *builder, size_t column, const fc_column *values,
                          size_t row);
void fc_arrow_builder_add_text(fc_arrow_builder *builder, size_t column, fc_bytes text);
void fc_arrow_builder_add_int64(fc_arrow_builder *builder, size_t column, int64_t number);
void fc_arrow_builder_add_float64(fc_arrow_builder *builder, size_t column, double number);
void fc_arrow_builder_add_null(fc_arrow_builder *builder, size_t column);

size_t fc_arrow_builder_rows(const fc_arrow_builder *builder);
size_t fc_arrow_builder_bytes(const fc_arrow_builder *builder); /* Costs a step for each node. */

/* Moves the rows so far into a batch, which the caller releases. */
void fc_arrow_builder_take(fc_arrow_builder *builder, struct ArrowArray *out);

#endif
