#include "formats/column_names.h"

#include "base/memory.h"
#include "base/text.h"
#include "formats/name_index.h"
#include "types/node.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* A longer name is found only by the same bytes, or by its position. */
enum { LONGEST_NAME = 4096, NAMES_SHOWN = 20 };

typedef enum spelling {
    EXACT,
    FOLDED,
    UNPUNCTUATED,
    CASELESS, /* What SQL makes of the name as a field. */
    FIELD,
    SPELLING_COUNT,
} spelling;

/* All the names in one spelling. */
typedef struct name_list {
    bool is_filled;
    fc_buffer text; /* A NUL follows each name. */
    size_t *ends;
    fc_name_index index; /* Without the empty ones. */
} name_list;

struct fc_column_names {
    size_t count;
    name_list lists[SPELLING_COUNT];
};

static fc_bytes name_in(const name_list *list, size_t index) {
    const size_t start = index ? list->ends[index - 1] + 1 : 0;
    return (fc_bytes){list->text.data + start, list->ends[index] - start};
}

static void end_name(name_list *list, size_t index) {
    list->ends[index] = list->text.size;
    *FC_PUSH(char, &list->text) = '\0';
}

static void index_list(name_list *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (name_in(list, i).size) fc_name_index_add(&list->index, name_in(list, i), i);
    }
    fc_name_index_sort(&list->index);
    list->is_filled = true;
}

fc_column_names *fc_column_names_new(const fc_bytes *names, size_t count) {
    fc_column_names *columns = fc_alloc(1, sizeof *columns);
    name_list *exact = &columns->lists[EXACT];
    columns->count = count;
    exact->ends = fc_alloc(count, sizeof *exact->ends);
    for (size_t i = 0; i < count; i++) {
        fc_buffer_append(&exact->text, names[i].data, names[i].size);
        end_name(exact, i);
    }
    index_list(exact, count);
    return columns;
}

void fc_column_names_free(fc_column_names *columns) {
    if (!columns) return;
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        fc_buffer_free(&columns->lists[i].text);
        free(columns->lists[i].ends);
        fc_name_index_free(&columns->lists[i].index);
    }
    free(columns);
}

size_t fc_column_names_count(const fc_column_names *columns) {
    return columns->count;
}

fc_bytes fc_column_names_at(const fc_column_names *columns, size_t index) {
    return name_in(&columns->lists[EXACT], index);
}

/* With `_` for each character or stray byte that a field's name cannot hold. */
static void append_as_field(fc_buffer *out, fc_bytes name) {
    for (size_t at = 0; name.size <= LONGEST_NAME && at < name.size;) {
        ucs4_t c = name.data[at];
        const int size = c < 0x80 ? 1 : u8_mbtoucr(&c, name.data + at, name.size - at);
        const bool is_padding = c == ' ' && (at == 0 || at + 1 == name.size);
        if (size < 0 || c < ' ' || c == 0x7F || is_padding || (c < 0x80 && strchr("<>=,", (int)c)))
            *FC_PUSH(char, out) = '_';
        else
            fc_buffer_append(out, name.data + at, (size_t)size);
        at += size < 0 ? 1 : (size_t)size;
    }
}

static void fold_case(fc_buffer *text, size_t start) {
    bool is_ascii = true;
    for (uint8_t *at = text->data + start; at < text->data + text->size; at++) {
        is_ascii &= *at < 0x80;
        if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
    }
    size_t size;
    uint8_t *folded = is_ascii ? NULL
                               : u8_casefold(text->data + start, text->size - start, NULL,
                                             UNINORM_NFC, NULL, &size);
    if (!folded) return;
    text->size = start;
    fc_buffer_append(text, folded, size);
    free(folded);
}

/* For FOLDED, UNPUNCTUATED and CASELESS. */
static void append_spelled(fc_buffer *out, fc_bytes name, spelling how) {
    const size_t start = out->size;
    append_as_field(out, name);
    if (out->size == start) return;
    fold_case(out, start);
    for (uint8_t *at = out->data + start; how != CASELESS && at < out->data + out->size; at++) {
        if (*at == ' ' || *at == '-' || (how == UNPUNCTUATED && *at < 0x80 && !uc_is_alnum(*at)))
            *at = '_';
    }
}

static const name_list *spelled_list(fc_column_names *columns, spelling how) {
    name_list *list = &columns->lists[how];
    if (list->is_filled) return list;
    list->ends = fc_alloc(columns->count, sizeof *list->ends);
    for (size_t i = 0; i < columns->count; i++) {
        append_spelled(&list->text, fc_column_names_at(columns, i), how);
        end_name(list, i);
    }
    index_list(list, columns->count);
    return list;
}

typedef struct matches {
    size_t count; /* 2 for any more than one. */
    size_t index;
    spelling how;
} matches;

static matches match_by_name(fc_column_names *columns, fc_bytes field) {
    matches found = {.how = EXACT};
    found.count = fc_name_index_find(&columns->lists[EXACT].index, field, &found.index);
    if (found.count) return found;
    fc_buffer folded = {0};
    append_spelled(&folded, field, FOLDED);
    while (!found.count && found.how < UNPUNCTUATED) {
        const name_list *list = spelled_list(columns, ++found.how);
        found.count = fc_name_index_find(&list->index, fc_buffer_bytes(&folded), &found.index);
    }
    fc_buffer_free(&folded);
    return found;
}

bool fc_column_names_has(fc_column_names *columns, const char *field) {
    return match_by_name(columns, fc_bytes_of(field)).count > 0;
}

size_t fc_column_names_match_key(fc_column_names *fields, fc_bytes key) {
    size_t index, count = fc_name_index_find(&fields->lists[EXACT].index, key, &index);
    fc_buffer spelled = {0};
    for (spelling how = FOLDED; !count && how <= UNPUNCTUATED; how++) {
        spelled.size = 0;
        append_spelled(&spelled, key, how);
        count = fc_name_index_find(&spelled_list(fields, FOLDED)->index, fc_buffer_bytes(&spelled),
                                   &index);
    }
    fc_buffer_free(&spelled);
    return count == 1 ? index : FC_NO_COLUMN;
}

/* Pairs what is still free, where a name of one side finds just one column of the other. */
static void pair_by_name(fc_column_names *from, fc_column_names *to, spelling loosest,
                         size_t *forth, size_t *back) {
    for (size_t i = 0; i < from->count; i++) {
        if (forth[i] != FC_NO_COLUMN) continue;
        const matches found = match_by_name(to, fc_column_names_at(from, i));
        if (found.count != 1 || found.how > loosest || back[found.index] != FC_NO_COLUMN) continue;
        forth[i] = found.index;
        back[found.index] = i;
    }
}

void fc_column_names_pair(fc_column_names *a, fc_column_names *b, size_t *pairs) {
    size_t *back = fc_alloc(b->count, sizeof *back);
    for (size_t i = 0; i < FC_MAX(a->count, b->count); i++) {
        const bool is_same = i < FC_MIN(a->count, b->count) &&
                             fc_bytes_equal(fc_column_names_at(a, i), fc_column_names_at(b, i));
        if (i < a->count) pairs[i] = is_same ? i : FC_NO_COLUMN;
        if (i < b->count) back[i] = is_same ? i : FC_NO_COLUMN;
    }
    pair_by_name(a, b, EXACT, pairs, back);
    pair_by_name(a, b, UNPUNCTUATED, pairs, back);
    pair_by_name(b, a, UNPUNCTUATED, back, pairs);
    free(back);
}

static bool is_own_name(fc_column_names *columns, size_t index, fc_buffer *field) {
    const name_list *caseless = spelled_list(columns, CASELESS);
    size_t unused;
    if (fc_name_index_find(&caseless->index, name_in(caseless, index), &unused) != 1) return false;
    const matches found = match_by_name(columns, fc_buffer_bytes(field));
    char *notation = fc_format("%s=", fc_buffer_text(field));
    const bool reads_back = fc_type_name_size(notation) == field->size;
    free(notation);
    return reads_back && found.count == 1 && found.index == index;
}

static void choose_field(fc_column_names *columns, size_t index, fc_buffer *field) {
    append_as_field(field, fc_column_names_at(columns, index));
    if (is_own_name(columns, index, field)) return;
    for (size_t stem = field->size;; stem++) {
        field->size = stem;
        fc_buffer_printf(field, "_%zu", index);
        if (!match_by_name(columns, fc_buffer_bytes(field)).count) return;
    }
}

static const name_list *field_list(fc_column_names *columns) {
    name_list *list = &columns->lists[FIELD];
    if (list->is_filled) return list;
    list->ends = fc_alloc(columns->count, sizeof *list->ends);
    fc_buffer field = {0};
    for (size_t i = 0; i < columns->count; i++) {
        field.size = 0;
        choose_field(columns, i, &field);
        fc_buffer_append(&list->text, field.data, field.size);
        end_name(list, i);
    }
    fc_buffer_free(&field);
    index_list(list, columns->count);
    return list;
}

const char *fc_column_names_field(fc_column_names *columns, size_t index) {
    return (const char *)name_in(field_list(columns), index).data;
}

static fc_status refuse_several(fc_column_names *columns, const char *field, matches found,
                                fc_error *err) {
    const name_list *list = &columns->lists[found.how];
    size_t both[2] = {0}, count = 0;
    for (size_t i = 0; count < 2 && i < columns->count; i++) {
        if (fc_bytes_equal(name_in(list, i), name_in(list, found.index))) both[count++] = i;
    }
    return fc_fail(err, FC_ERR_INPUT,
                   "more than one column is called %s: column %zu, %s, and column %zu, %s; choose "
                   "one by the name %s or %s",
                   fc_quote(fc_bytes_of(field)).text, both[0] + 1,
                   fc_quote(fc_column_names_at(columns, both[0])).text, both[1] + 1,
                   fc_quote(fc_column_names_at(columns, both[1])).text,
                   fc_quote(name_in(field_list(columns), both[0])).text,
                   fc_quote(name_in(field_list(columns), both[1])).text);
}

fc_status fc_column_names_match(fc_column_names *columns, const char *field, size_t *index,
                                fc_error *err) {
    const matches found = match_by_name(columns, fc_bytes_of(field));
    *index = found.count == 1 ? found.index : FC_NO_COLUMN;
    if (found.count > 1) return refuse_several(columns, field, found, err);
    if (found.count == 0)
        fc_name_index_find(&field_list(columns)->index, fc_bytes_of(field), index);
    return FC_OK;
}

fc_status fc_column_names_find(fc_column_names *columns, const char *field, size_t *index,
                               fc_error *err) {
    const fc_status status = fc_column_names_match(columns, field, index, err);
    if (status != FC_OK || *index != FC_NO_COLUMN) return status;
    fc_buffer list = {0};
    for (size_t i = 0; i < FC_MIN(columns->count, NAMES_SHOWN); i++)
        fc_buffer_printf(&list, "%s%s", i ? ", " : "",
                         fc_quote(fc_column_names_at(columns, i)).text);
    fc_error_set(err, "no column is called %s; the header has %s%s",
                 fc_quote(fc_bytes_of(field)).text, list.size ? fc_buffer_text(&list) : "none",
                 columns->count > NAMES_SHOWN ? " and more" : "");
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}
