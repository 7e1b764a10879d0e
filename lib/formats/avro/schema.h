/* Users' Avro schemas, laid out for quick walks over their data. Only what tells how the data is
 * encoded must be valid: Avro C's parser refuses the names and defaults of many real files. */
#ifndef FC_FORMATS_AVRO_SCHEMA_H
#define FC_FORMATS_AVRO_SCHEMA_H

#include "formats/column_names.h"
#include "values/wire.h"

#include <fedcast/type.h>

#define FC_AVRO_MAX_SCHEMA_DEPTH 256

/* Of a value that is skipped, which a recursive type lets be deeper than its schema. */
#define FC_AVRO_MAX_VALUE_DEPTH 4096

typedef enum fc_avro_kind {
    FC_AVRO_NULL,
    FC_AVRO_BOOLEAN,
    FC_AVRO_INT,
    FC_AVRO_LONG,
    FC_AVRO_FLOAT,
    FC_AVRO_DOUBLE,
    FC_AVRO_STRING,
    FC_AVRO_BYTES,
    FC_AVRO_FIXED,
    FC_AVRO_ENUM,
    FC_AVRO_ARRAY,
    FC_AVRO_MAP,
    FC_AVRO_RECORD,
    FC_AVRO_UNION,
} fc_avro_kind;

typedef enum fc_avro_meaning {
    FC_AVRO_DECIMAL,
    FC_AVRO_BIG_DECIMAL,
    FC_AVRO_UUID,
    FC_AVRO_DURATION,
    FC_AVRO_DATE,
    FC_AVRO_TIME,
    FC_AVRO_TIMESTAMP,
    FC_AVRO_LOCAL_TIMESTAMP,
} fc_avro_meaning;

/* A logical type; see avro_logical.h. */
typedef struct fc_avro_logical {
    const char *name;
    fc_avro_meaning meaning;
    fc_avro_kind kind;
    size_t size; /* Of the fixed, unless any will do. */
    int places;  /* Of a second's fraction. */
} fc_avro_logical;

typedef struct fc_avro_type fc_avro_type;
struct fc_avro_type {
    fc_avro_kind kind;
    size_t count;                  /* Of children, of an enum's symbols, or of a fixed's bytes. */
    const fc_avro_type **children; /* Fields, branches, or the one type of items or values. */
    fc_bytes *names;               /* Of fields or symbols. A NUL follows each. */
    bool takes_no_bytes;
    bool is_escaped;                /* A string as in escaped_text.h. */
    bool is_typed_tensor;           /* A record as in typed_tensor.h. */
    const fc_avro_logical *logical; /* Or NULL. */
    int64_t scale; /* As a "decimal" states it, on any kind; INT64_MAX if it is no integer. */
};

typedef struct fc_avro_schema fc_avro_schema;

/* FC_ERR_INPUT: it is not valid, or is nested too deeply. A record may contain itself. */
fc_status fc_avro_schema_parse(fc_bytes json, fc_avro_schema **out, fc_error *err);
void fc_avro_schema_free(fc_avro_schema *schema); /* With its types. Accepts NULL. */
const fc_avro_type *fc_avro_schema_root(const fc_avro_schema *schema);

const char *fc_avro_type_name(const fc_avro_type *type); /* Its logical type, or its kind. */

/* By its exact name. *index changes only if there is one. */
bool fc_avro_has_field(const fc_avro_type *record, const char *name, size_t *index);

/* For finding a record's fields by the rule that all formats share. The caller owns it. */
fc_column_names *fc_avro_field_index_new(const fc_avro_type *record);

/* FC_ERR_INPUT, listing the fields that there are, unless one matches. */
fc_status fc_avro_find_field(fc_column_names *fields, const char *name, size_t *index,
                             fc_error *err);

/* FC_ERR_INPUT, for a value that left its wire broken. */
fc_status fc_avro_fail_broken(const fc_avro_schema *schema, fc_error *err);

/* The other branch of a union of null and one type; for anything else, `type` itself. */
const fc_avro_type *fc_avro_without_null(const fc_avro_type *type);

/* The type of the value that comes next: a union's chosen branch, or else `type` itself. */
static inline const fc_avro_type *fc_avro_get_branch(const fc_avro_type *type, fc_wire *in) {
    if (type->kind != FC_AVRO_UNION) return type;
    const uint64_t index = (uint64_t)fc_wire_get_long(in);
    if (index < type->count) return type->children[index];
    fc_wire_break(in);
    return type->children[0];
}

static inline bool fc_avro_is_binary(const fc_avro_type *type) {
    return type->kind == FC_AVRO_BYTES || type->kind == FC_AVRO_FIXED;
}

/* A string, bytes or a fixed. */
static inline fc_bytes fc_avro_get_binary(const fc_avro_type *type, fc_wire *in) {
    return type->kind == FC_AVRO_FIXED ? fc_wire_get_fixed(in, type->count) : fc_wire_get_bytes(in);
}

void fc_avro_skip(const fc_avro_type *type, fc_wire *in);

/* Whether it is a struct without names, whose fields may be the items of a list. */
bool fc_avro_is_by_position(const fc_type *type);

/* Distinct, legal Avro names for a struct's fields, as an array that ends with NULL. A legal name
 * stays, other characters become "_", and unnamed fields are "_0", "_1" and so on. */
char **fc_avro_field_names_new(const fc_type *type);
void fc_avro_field_names_free(char **names);

#endif
