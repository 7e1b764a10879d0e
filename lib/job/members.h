/* Reading the members of a job's JSON objects. Private to this layer. Errors are FC_ERR_INPUT. */
#ifndef FC_JOB_MEMBERS_H
#define FC_JOB_MEMBERS_H

#include "base/buffer.h"

#include <fedcast/type.h>
#include <jansson.h>

/* The caller owns *out, which is an object. */
fc_status fc_members_parse(fc_bytes text, json_t **out, fc_error *err);

/* `object` must be an object with no keys but these and "description". */
fc_status fc_members_check(json_t *object, const char *const *keys, size_t count, fc_error *err);
fc_status fc_members_check_only(json_t *object, const char *const *keys, size_t count,
                                fc_error *err); /* Not even that. */

/* A string that is not empty, borrowed from `object`. An optional one may be absent or null. */
fc_status fc_member_text(json_t *object, const char *key, const char **out, fc_error *err);
fc_status fc_member_optional_text(json_t *object, const char *key, char **copy, fc_error *err);

/* `true` or `false`; an absent one is false. */
fc_status fc_member_flag(json_t *object, const char *key, bool *out, fc_error *err);

/* The index of a string among `choices`. */
fc_status fc_member_choice(json_t *object, const char *key, const char *const *choices,
                           size_t count, size_t *index, fc_error *err);

/* The member "type". The caller owns *out, even on failure. It holds no abstract type. */
fc_status fc_member_type(json_t *object, fc_type **out, fc_error *err);

#endif
