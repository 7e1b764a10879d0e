/* What the parts of one source have shown of each field that is read, so that together they read as
 * one table. It is a tree like the type's, in which sequences do not count. Every function accepts
 * NULL, which notes nothing and lets no field be absent. */
#ifndef FC_FORMATS_FIELD_NOTES_H
#define FC_FORMATS_FIELD_NOTES_H

#include "formats/column_names.h"
#include "formats/source.h"
#include "values/column.h"

/* Of a column of numbers in CSV. */
typedef struct fc_decimal_marks {
    char latest;       /* '.', ',' or 0. */
    uint8_t separator; /* Of the part that `latest` is from. */
    bool is_assumed;   /* 1.234 was read as a fraction without proof. */
    bool has_comma;
} fc_decimal_marks;

typedef struct fc_field_notes fc_field_notes;
struct fc_field_notes {
    char *name;
    fc_field_notes *parent;
    fc_buffer fields; /* fc_field_notes *, in order of first mention. */
    void *by_name;

    bool is_found;
    char *refusal;       /* From the first header or schema that lacks it. */
    bool is_absent_key;  /* Some JSON objects lack it. */
    char *similar_key;   /* One of theirs that is not read, and is spelled nearly so. */
    bool has_other_keys; /* Of a struct: its objects have keys that are not read. */
    fc_decimal_marks marks;

    const char *part; /* The root's: the name of the part being read. Borrowed. */
    bool has_more_parts;
};

fc_field_notes *fc_field_notes_new(void);
void fc_field_notes_free(fc_field_notes *root);
void fc_field_notes_begin_part(fc_field_notes *root, const char *name, bool has_more_parts);

/* A field's own notes, by its name or by its position in a struct. They belong to `parent`. */
fc_field_notes *fc_field_notes_named(fc_field_notes *parent, const char *name);
fc_field_notes *fc_field_notes_at(fc_field_notes *parent, const fc_type *structure, size_t index);

void fc_field_notes_mark_found(fc_field_notes *field);

/* Takes the outcome of looking for `name` in a header or schema. Gives FC_OK in place of "no such
 * column" if `column` can be missing and another part has it or may have; the reader must then add
 * missing values. */
fc_status fc_field_notes_settle(fc_field_notes *field, fc_column_names *header, const char *name,
                                const fc_column *column, fc_status outcome, fc_error *err);

/* No object of a JSON part had the field. `unread` are the keys that no field reads. */
void fc_field_notes_mark_absent_key(fc_field_notes *field, fc_texts unread);

/* After the last part. FC_ERR_INPUT: no part has some field, and that is not just how JSON leaves
 * out nulls. Where it may be, the source hears a remark. */
fc_status fc_field_notes_check(const fc_field_notes *root, const fc_client_source *source,
                               fc_error *err);

#endif
