/* Reading the items of Arrow arrays as values of a type. */
#ifndef FC_FORMATS_ARROW_DECODER_H
#define FC_FORMATS_ARROW_DECODER_H

#include "formats/arrow/field.h"
#include "formats/field_notes.h"

typedef struct fc_arrow_decoder fc_arrow_decoder;

/* Marks what it will read of `field`, which it borrows. FC_ERR_INPUT names the part that cannot be
 * read as the column's type. Only the type of `like` matters. Where it may be missing, such a part
 * is refused only at its first value. */
fc_status fc_arrow_decoder_new(fc_arrow_field *field, const fc_column *like, fc_field_notes *notes,
                               fc_arrow_decoder **out, fc_error *err);

/* For a column of str, which then also takes whole numbers. */
fc_status fc_arrow_decoder_new_for_ids(fc_arrow_field *field, fc_arrow_decoder **out,
                                       fc_error *err);
void fc_arrow_decoder_free(fc_arrow_decoder *decoder); /* Accepts NULL. */

/* Adds a row to `column` for each of `items`. FC_ERR_INPUT names the place within an item, and
 * *failed says how many came before that one. The column is then left with half-written rows. */
fc_status fc_arrow_decode(const fc_arrow_decoder *decoder, const struct ArrowArray *array,
                          fc_span items, fc_column *column, size_t *failed, fc_error *err);

/* The child of a struct that a field's name finds, by the rule of column_names.h. */
fc_status fc_arrow_find_child(fc_arrow_field *parent, const char *name, fc_arrow_field **out,
                              fc_error *err);

#endif
