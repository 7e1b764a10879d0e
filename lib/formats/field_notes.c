#include "formats/field_notes.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/missing.h"

#include <ctype.h>
#include <search.h>
#include <strings.h>

enum { FIELDS_SHOWN = 10, FEWEST_LETTERS_TO_MISTYPE = 4 };

static size_t field_count(const fc_field_notes *notes) {
    return FC_ITEM_COUNT(fc_field_notes *, &notes->fields);
}

static fc_field_notes *field_at(const fc_field_notes *notes, size_t index) {
    return FC_ITEMS(fc_field_notes *, &notes->fields)[index];
}

fc_field_notes *fc_field_notes_new(void) {
    return fc_alloc(1, sizeof(fc_field_notes));
}

static void release(void *untyped) {
    fc_field_notes *notes = untyped;
    tdestroy(notes->by_name, release);
    fc_buffer_free(&notes->fields);
    free(notes->name);
    free(notes->refusal);
    free(notes->similar_key);
    free(notes);
}

void fc_field_notes_free(fc_field_notes *root) {
    if (root) release(root);
}

void fc_field_notes_begin_part(fc_field_notes *root, const char *name, bool has_more_parts) {
    if (!root) return;
    root->part = name;
    root->has_more_parts = has_more_parts;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const fc_field_notes *)a)->name, ((const fc_field_notes *)b)->name);
}

fc_field_notes *fc_field_notes_named(fc_field_notes *parent, const char *name) {
    if (!parent) return NULL;
    fc_field_notes *const *known = (fc_field_notes **)tfind(&(fc_field_notes){.name = (char *)name},
                                                            &parent->by_name, compare_names);
    if (known) return *known;
    fc_field_notes *field = fc_field_notes_new();
    field->name = fc_strdup(name);
    field->parent = parent;
    if (!tsearch(field, &parent->by_name, compare_names)) fc_out_of_memory("a field", 0);
    *FC_PUSH(fc_field_notes *, &parent->fields) = field;
    return field;
}

fc_field_notes *fc_field_notes_at(fc_field_notes *parent, const fc_type *structure, size_t index) {
    const char *own = fc_type_field_name(structure, index);
    if (own) return fc_field_notes_named(parent, own);
    char *name = fc_format("_%zu", index);
    fc_field_notes *field = fc_field_notes_named(parent, name);
    free(name);
    return field;
}

void fc_field_notes_mark_found(fc_field_notes *field) {
    for (; field; field = field->parent)
        field->is_found = true;
}

fc_status fc_field_notes_settle(fc_field_notes *field, fc_column_names *header, const char *name,
                                const fc_column *column, fc_status outcome, fc_error *err) {
    if (outcome == FC_OK || fc_column_names_has(header, name)) {
        fc_field_notes_mark_found(field);
        return outcome;
    }
    if (!field) return outcome;
    if (field->is_found && !fc_missing_is_allowed(column)) {
        const fc_error cause = *err;
        return fc_fail(err, outcome, "%s. Another part has it; with a ? it would be missing here",
                       cause.message);
    }
    const fc_field_notes *root = field;
    while (root->parent)
        root = root->parent;
    if (!fc_missing_is_allowed(column) || !(field->is_found || root->has_more_parts))
        return outcome;
    if (!field->refusal) field->refusal = fc_format("%s: %s", root->part, err->message);
    return FC_OK;
}

static bool is_letter(char c) {
    return isalpha((unsigned char)c);
}

static size_t letters_around(const char *name, size_t at) {
    size_t first = at, end = at;
    while (first > 0 && is_letter(name[first - 1]))
        first--;
    while (is_letter(name[end]))
        end++;
    return end - first;
}

/* One slip of the hand. Names such as x1 and x2, pos_x and pos_y, or k and v differ on purpose. */
static bool is_near_spelling(const char *a, const char *b) {
    size_t at = 0;
    while (a[at] && tolower((unsigned char)a[at]) == tolower((unsigned char)b[at]))
        at++;
    const char *left = a + at, *right = b + at;
    if (isdigit((unsigned char)*left) || isdigit((unsigned char)*right)) return false;
    if ((*left && strcasecmp(left + 1, right) == 0) || (*right && strcasecmp(left, right + 1) == 0))
        return true;
    if (!is_letter(*left) || !is_letter(*right)) return false;
    if (strcasecmp(left + 1, right + 1) == 0)
        return letters_around(a, at) >= FEWEST_LETTERS_TO_MISTYPE;
    return left[0] == right[1] && left[1] == right[0] && strcasecmp(left + 2, right + 2) == 0;
}

void fc_field_notes_mark_absent_key(fc_field_notes *field, fc_texts unread) {
    if (!field || field->is_found) return;
    field->is_absent_key = true;
    field->parent->has_other_keys |= unread.count > 0;
    for (size_t i = 0; !field->similar_key && i < unread.count; i++)
        if (is_near_spelling(field->name, unread.items[i]))
            field->similar_key = fc_strdup(unread.items[i]);
}

static void append_path(const fc_field_notes *field, fc_buffer *out) {
    if (field->parent->parent) {
        append_path(field->parent, out);
        fc_buffer_append_text(out, ".");
    }
    fc_buffer_append_text(out, field->name);
}

static fc_quoted quote_path(const fc_field_notes *field) {
    fc_buffer path = {0};
    append_path(field, &path);
    const fc_quoted quoted = fc_quote(fc_buffer_bytes(&path));
    fc_buffer_free(&path);
    return quoted;
}

/* The fields that no JSON object has. */
typedef struct absent_keys {
    const char *source;
    size_t count;
    fc_buffer list;
} absent_keys;

static fc_status check_fields(const fc_field_notes *notes, absent_keys *absent, fc_error *err) {
    for (size_t i = 0; i < field_count(notes); i++) {
        const fc_field_notes *field = field_at(notes, i);
        if (!field->is_found && field->refusal)
            return fc_fail(err, FC_ERR_INPUT, "%s. No other part has it either", field->refusal);
        if (!field->is_found && field->similar_key)
            return fc_fail(err, FC_ERR_INPUT,
                           "%s: no row has the key %s; did you mean %s? If that is another field, "
                           "add it to the type",
                           absent->source, quote_path(field).text,
                           fc_quote(fc_bytes_of(field->similar_key)).text);
        if (!field->is_found && field->is_absent_key && absent->count++ < FIELDS_SHOWN)
            fc_buffer_printf(&absent->list, "%s%s", absent->list.size ? ", " : "",
                             quote_path(field).text);
        const fc_status status = check_fields(field, absent, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

fc_status fc_field_notes_check(const fc_field_notes *root, const fc_client_source *source,
                               fc_error *err) {
    absent_keys absent = {.source = fc_source_name(source)};
    fc_status status = root ? check_fields(root, &absent, err) : FC_OK;
    if (status != FC_OK || absent.count == 0) goto done;
    if (absent.count > FIELDS_SHOWN) fc_buffer_append_text(&absent.list, " and more");
    if (!root->is_found && root->has_other_keys)
        status = fc_fail(err, FC_ERR_INPUT,
                         "%s: no row has any key that is read (%s), though the rows have others; "
                         "a key within an object needs a struct in the type",
                         absent.source, fc_buffer_text(&absent.list));
    else
        fc_source_remark(source, "%s: no row has the key%s %s, so every such value is missing",
                         absent.source, absent.count > 1 ? "s" : "", fc_buffer_text(&absent.list));
done:
    fc_buffer_free(&absent.list);
    return status;
}
