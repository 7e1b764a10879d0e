#include "job/members.h"

#include "base/memory.h"
#include "base/text.h"
#include "types/dtype.h"

fc_status fc_members_parse(fc_bytes text, json_t **out, fc_error *err) {
    json_error_t fault;
    *out = json_loadb(text.size ? (const char *)text.data : "", text.size, JSON_REJECT_DUPLICATES,
                      &fault);
    if (!*out)
        return fc_fail(err, FC_ERR_INPUT, "line %d, column %d: %s", fault.line, fault.column,
                       fault.text);
    if (json_is_object(*out)) return FC_OK;
    json_decref(*out);
    *out = NULL;
    return fc_fail(err, FC_ERR_INPUT, "a job must be a JSON object");
}

static size_t find_word(const char *word, const char *const *known, size_t count) {
    size_t index = 0;
    while (index < count && strcmp(word, known[index]) != 0)
        index++;
    return index;
}

static fc_status refuse_word(const char *noun, const char *word, const char *const *known,
                             size_t count, fc_error *err) {
    fc_buffer advice = {0};
    const char *closest = fc_text_closest(word, known, count);
    if (closest) fc_buffer_printf(&advice, "did you mean \"%s\"?", closest);
    for (size_t i = 0; !closest && i < count; i++)
        fc_buffer_printf(&advice, "%s%s", i ? ", " : "expected one of ", known[i]);
    fc_error_set(err, "unknown %s %s; %s", noun, fc_quote(fc_bytes_of(word)).text,
                 fc_buffer_text(&advice));
    fc_buffer_free(&advice);
    return FC_ERR_INPUT;
}

fc_status fc_members_check_only(json_t *object, const char *const *keys, size_t count,
                                fc_error *err) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (find_word(key, keys, count) == count) return refuse_word("key", key, keys, count, err);
    }
    return FC_OK;
}

fc_status fc_members_check(json_t *object, const char *const *keys, size_t count, fc_error *err) {
    if (!json_is_object(object)) return fc_fail(err, FC_ERR_INPUT, "expected an object");
    const char **known = fc_alloc(count + 1, sizeof *known);
    memcpy(known, keys, count * sizeof *known);
    known[count++] = "description";
    const fc_status status = fc_members_check_only(object, known, count, err);
    free(known);
    const json_t *description = json_object_get(object, "description");
    if (status == FC_OK && description && !json_is_string(description))
        return fc_fail(err, FC_ERR_INPUT, "\"description\" must be a string");
    return status;
}

fc_status fc_member_text(json_t *object, const char *key, const char **out, fc_error *err) {
    const json_t *member = json_object_get(object, key);
    *out = json_string_value(member);
    if (!member) return fc_fail(err, FC_ERR_INPUT, "\"%s\" is missing", key);
    if (!*out) return fc_fail(err, FC_ERR_INPUT, "\"%s\" must be a string", key);
    if (!**out) return fc_fail(err, FC_ERR_INPUT, "\"%s\" is empty", key);
    return FC_OK;
}

fc_status fc_member_optional_text(json_t *object, const char *key, char **copy, fc_error *err) {
    const json_t *member = json_object_get(object, key);
    if (!member || json_is_null(member)) return FC_OK;
    const char *text;
    const fc_status status = fc_member_text(object, key, &text, err);
    if (status == FC_OK) *copy = fc_strdup(text);
    return status;
}

fc_status fc_member_flag(json_t *object, const char *key, bool *out, fc_error *err) {
    const json_t *member = json_object_get(object, key);
    *out = json_is_true(member);
    if (!member || json_is_boolean(member)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "\"%s\" must be true or false", key);
}

fc_status fc_member_choice(json_t *object, const char *key, const char *const *choices,
                           size_t count, size_t *index, fc_error *err) {
    const char *word;
    const fc_status status = fc_member_text(object, key, &word, err);
    if (status != FC_OK) return status;
    *index = find_word(word, choices, count);
    return *index < count ? FC_OK : refuse_word(key, word, choices, count, err);
}

/* The notation reads any unknown word as an abstract type; in a job it is a mistyped dtype. */
static fc_status refuse_abstract(const fc_type *type, fc_error *err) {
    if (fc_type_kind_of(type) == FC_TYPE_ABSTRACT) {
        const fc_quoted label = fc_quote(fc_bytes_of(fc_type_label(type)));
        const char *closest = fc_dtype_closest_name(fc_type_label(type));
        if (!closest) return fc_fail(err, FC_ERR_INPUT, "%s is not a dtype", label.text);
        return fc_fail(err, FC_ERR_INPUT, "%s is not a dtype; did you mean %s?", label.text,
                       closest);
    }
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_type_child_count(type); i++)
        status = refuse_abstract(fc_type_child(type, i), err);
    return status;
}

fc_status fc_member_type(json_t *object, fc_type **out, fc_error *err) {
    const char *text;
    fc_status status = fc_member_text(object, "type", &text, err);
    if (status == FC_OK) status = fc_type_parse(text, out, err);
    if (status != FC_OK) return status;
    return fc_wrap(err, refuse_abstract(*out, err), "type");
}
