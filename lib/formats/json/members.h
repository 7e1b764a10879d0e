/* Finding the wanted members of JSON objects, by the rule of formats/column_names.h. Other keys are
 * skipped, whatever they hold. A key that differs from a member's name, as "ID" from id, stands for
 * it unless an object has both. */
#ifndef FC_FORMATS_JSON_MEMBERS_H
#define FC_FORMATS_JSON_MEMBERS_H

#include "formats/field_notes.h"
#include "formats/json/scanner.h"

typedef struct fc_json_members fc_json_members;

/* Both copy their names. `extra`, if given, names a last member, whose key may be a field's too. */
fc_json_members *fc_json_members_new(const char *const *names, size_t count, const char *extra);

/* For a struct's fields, with `_N` for an unnamed one; any other type is the member `value`. */
fc_json_members *fc_json_members_of(const fc_type *type, const char *extra);
void fc_json_members_free(fc_json_members *members); /* Accepts NULL. */

typedef fc_status fc_json_member_scan(void *context, size_t index, fc_json_scanner *scanner,
                                      fc_error *err);

/* Reads an object, and calls `scan` once at the value of each member that it has. */
fc_status fc_json_members_scan(fc_json_members *members, fc_json_scanner *scanner,
                               fc_json_member_scan *scan, void *context, size_t *found,
                               fc_error *err);

/* Notes whether any object so far had the member. Gives its own notes within `parent`. */
fc_field_notes *fc_json_members_note(const fc_json_members *members, size_t index,
                                     fc_field_notes *parent);

/* The rest are about the object last read. */

bool fc_json_members_has(const fc_json_members *members, size_t index);

/* Whether it had a key that is no member. */
bool fc_json_members_had_others(const fc_json_members *members);

/* Whether it, or one before it, had this key. */
bool fc_json_members_met(fc_json_members *members, const char *key);

fc_status fc_json_members_refuse_absent(const fc_json_members *members, size_t index,
                                        fc_error *err);

/* If the member was absent, adds a missing row to its column, or fails if that is not allowed. */
fc_status fc_json_members_fill(const fc_json_members *members, size_t index, fc_column *column,
                               fc_error *err);

#endif
