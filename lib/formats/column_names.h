/* The one rule, in every format, by which a type's field finds a file's column. The first of these
 * steps that matches any column decides:
 *
 * 1. The same bytes.
 * 2. Letter case is ignored. `_`, a space, `-` and whatever a field's name cannot hold (`<>=,`,
 *    control characters and bytes that are not UTF-8) all match each other.
 * 3. So too, and `_` in the field matches any other ASCII punctuation: `sepal_length` finds
 *    `Sepal.Length`.
 *
 * If no column matches, the field may still be one that fc_column_names_field gives:
 * `_0` for an unnamed first column, or `price_3` for a repeated `price` at position 3. */
#ifndef FC_FORMATS_COLUMN_NAMES_H
#define FC_FORMATS_COLUMN_NAMES_H

#include "base/buffer.h"

#define FC_NO_COLUMN SIZE_MAX

/* Look-ups fill its indexes on demand, so it belongs to one thread. */
typedef struct fc_column_names fc_column_names;

/* Copies `names`, which may be any bytes, empty or repeated. */
fc_column_names *fc_column_names_new(const fc_bytes *names, size_t count);
void fc_column_names_free(fc_column_names *columns); /* Accepts NULL. */

size_t fc_column_names_count(const fc_column_names *columns);
fc_bytes fc_column_names_at(const fc_column_names *columns, size_t index); /* A NUL follows it. */

/* *index is FC_NO_COLUMN if no column matches. FC_ERR_INPUT: several do; it names two. */
fc_status fc_column_names_match(fc_column_names *columns, const char *field, size_t *index,
                                fc_error *err);

/* As fc_column_names_match, but no match is FC_ERR_INPUT too, which lists the columns. */
fc_status fc_column_names_find(fc_column_names *columns, const char *field, size_t *index,
                               fc_error *err);

/* Whether some column matches by steps 1 to 3, however many do. */
bool fc_column_names_has(fc_column_names *columns, const char *field);

/* The rule from the other side, for the keys of JSON, which no header lists: which of `fields`
 * finds `key` by steps 1 to 3. FC_NO_COLUMN unless just one does. */
size_t fc_column_names_match_key(fc_column_names *fields, fc_bytes key);

/* For two files of one table: pairs[i] becomes the column of `b` that is the same as column i of
 * `a`, or FC_NO_COLUMN. Two are the same if either name, as a field, finds the other. Repeated and
 * empty names go by position. No column is paired twice. */
void fc_column_names_pair(fc_column_names *a, fc_column_names *b, size_t *pairs);

/* A field name that finds this column, borrowed from `columns`. It is the column's own, with `_`
 * for what a field's name cannot hold; `_N` is added, after the position, if it would be empty or
 * like another's. No two differ only in letter case, which SQL could not tell apart. */
const char *fc_column_names_field(fc_column_names *columns, size_t index);

#endif
