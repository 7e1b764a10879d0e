/* An Arrow schema as a tree of parsed types, and the layout of the arrays that go with it. A
 * producer is trusted to give valid arrays: the interface does not tell their buffers' sizes. */
#ifndef FC_FORMATS_ARROW_FIELD_H
#define FC_FORMATS_ARROW_FIELD_H

#include "formats/arrow/abi.h"
#include "values/column.h"

#define FC_ARROW_MAX_DEPTH 256

typedef enum fc_arrow_kind {
    FC_ARROW_OTHER, /* Cannot be read. */
    FC_ARROW_NULL,
    FC_ARROW_BOOL,
    FC_ARROW_NUMBER,
    FC_ARROW_DECIMAL,
    FC_ARROW_DATE,
    FC_ARROW_TIME,
    FC_ARROW_TIMESTAMP,
    FC_ARROW_TEXT,
    FC_ARROW_BINARY,
    FC_ARROW_UUID,
    FC_ARROW_LIST, /* A map is a list of the structs <key,value>. */
    FC_ARROW_STRUCT,
    FC_ARROW_DICTIONARY, /* Its child is the values, which have no children. */
} fc_arrow_kind;

/* How the items of a text, a binary or a list are delimited. */
typedef enum fc_arrow_layout {
    FC_ARROW_FIXED,
    FC_ARROW_OFFSETS,
    FC_ARROW_VIEWS,
} fc_arrow_layout;

typedef struct fc_arrow_field fc_arrow_field;
struct fc_arrow_field {
    const char *name, *format; /* Borrowed from the schema. */
    fc_arrow_kind kind;
    fc_arrow_layout layout;
    fc_dtype dtype; /* Of a number, a moment's count, a dictionary's indices, or offsets. */
    int places;     /* Of a decimal, or of a moment's seconds. */
    size_t width;   /* Of a fixed item, in bytes or in children. */
    bool is_utc;
    bool is_escaped; /* A text as in escaped_text.h. */
    bool is_read;    /* Set by whoever means to read it or a part of it. */

    fc_arrow_field *children;
    size_t child_count;
    size_t position; /* Among the children of the parent's array. */
};

/* Accepts any schema, which must outlive the result. */
fc_arrow_field *fc_arrow_field_new(const struct ArrowSchema *schema);
void fc_arrow_field_free(fc_arrow_field *root); /* Accepts NULL. */

/* For a producer that leaves out what is not read. Lists the leaves that are needed, as ints that
 * count all leaves depth first, and sets each position to what it is without the others. */
void fc_arrow_field_narrow(fc_arrow_field *root, fc_buffer *leaves);

/* Whether a schema has the names and formats, or an array the buffers, of all that is read. */
bool fc_arrow_field_agrees(const fc_arrow_field *field, const struct ArrowSchema *schema);
bool fc_arrow_field_fits(const fc_arrow_field *field, const struct ArrowArray *array);

/* FC_ERR_INPUT: "a list of text cannot be read as int32". */
fc_status fc_arrow_field_fail_mismatch(const fc_arrow_field *field, const fc_type *wanted,
                                       fc_error *err);

/* What the items are, whether or not a dictionary holds them. */
static inline const fc_arrow_field *fc_arrow_field_values(const fc_arrow_field *field) {
    return field->kind == FC_ARROW_DICTIONARY ? field->children : field;
}

/* An index here counts from the array's own offset. */

static inline const struct ArrowArray *fc_arrow_child(const struct ArrowArray *parent,
                                                      const fc_arrow_field *child) {
    return parent->children[child->position];
}

/* Whether fc_arrow_is_null may be true for any item. */
bool fc_arrow_may_have_null(const fc_arrow_field *field, const struct ArrowArray *array);
bool fc_arrow_is_null(const fc_arrow_field *field, const struct ArrowArray *array, size_t index);

/* An item that is not null: its index in the dictionary, its items in a list's child, or the bytes
 * of a text, binary, UUID, decimal, number or moment. */
size_t fc_arrow_entry(const fc_arrow_field *field, const struct ArrowArray *array, size_t index);
fc_span fc_arrow_span(const fc_arrow_field *field, const struct ArrowArray *array, size_t index);
fc_bytes fc_arrow_bytes(const fc_arrow_field *field, const struct ArrowArray *array, size_t index);

static inline bool fc_arrow_bit(const void *bits, size_t index) {
    return ((const uint8_t *)bits)[index / 8] >> (index % 8) & 1;
}

#endif
