/* What a type is made of. Private to this layer. */
#ifndef FC_TYPES_NODE_H
#define FC_TYPES_NODE_H

#include "base/buffer.h"

#include <fedcast/type.h>

#include <stdatomic.h>

struct fc_type {
    fc_type_kind kind;
    size_t child_count;
    fc_type **children;
    char **names; /* A struct's: one for each child, NULL if unnamed. */
    char *label;  /* An abstract type's label, or a struct's Python container. */

    fc_dtype dtype;
    size_t rank;
    int64_t *dims;
    bool optional;

    fc_placement placement;
    bool all_equal;

    /* Summaries of the whole tree, so that building on a type never walks it. */
    unsigned kinds; /* A bit for each fc_type_kind that occurs. */
    bool has_optional;
    size_t depth, compact_size;

    /* All that changes after construction. The texts are made when first asked for. */
    atomic_size_t references;
    _Atomic(char *) compact, formatted;
};

/* The length of the compact notation, given that of the children. */
size_t fc_type_measure(const fc_type *type);

/* How many leading bytes of `text` could be a dtype's name or an abstract type's label. */
size_t fc_type_word_size(const char *text);

/* The size of the name in "name=type...", spaces included; 0 if `text` begins with no name. */
size_t fc_type_name_size(const char *text);

#endif
