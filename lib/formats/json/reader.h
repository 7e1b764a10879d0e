/* JSON into a column, directed by the column's type. */
#ifndef FC_FORMATS_JSON_READER_H
#define FC_FORMATS_JSON_READER_H

#include "formats/field_notes.h"
#include "formats/json/scanner.h"

/* What is worked out once for a column, so that reading a value allocates nothing. */
typedef struct fc_json_reader fc_json_reader;

fc_json_reader *fc_json_reader_new(fc_column *column); /* Borrows `column`. */
void fc_json_reader_free(fc_json_reader *reader);      /* Accepts NULL. */

/* Adds the scanner's next value as a row; or fails, adding nothing, for fc_json_locate. */
fc_status fc_json_reader_scan(fc_json_reader *reader, fc_json_scanner *scanner, fc_error *err);

/* Notes which fields the values so far had. */
void fc_json_reader_note(const fc_json_reader *reader, fc_field_notes *notes);

/* As fc_json_read_value. */
fc_status fc_json_reader_parse(fc_json_reader *reader, fc_bytes text, fc_error *err);

/* Whether values of this struct are objects: it has fields, and all have names. */
bool fc_json_is_object(const fc_type *type);

/* The dtype of a complex number's parts, or else `dtype` itself. */
static inline fc_dtype fc_json_part_dtype(fc_dtype dtype) {
    return dtype == FC_COMPLEX64 ? FC_FLOAT32 : dtype == FC_COMPLEX128 ? FC_FLOAT64 : dtype;
}

#endif
