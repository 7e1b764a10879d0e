#include "formats/json/members.h"

#include "base/text.h"
#include "formats/column_names.h"
#include "formats/json/keys.h"
#include "formats/missing.h"

/* Objects that are maps have any number of keys. Those past these limits are matched anew. */
enum { MOST_OTHER_KEYS = 4096, LONGEST_KEPT_KEY = 1024 };

typedef struct member {
    char *name;
    uint64_t read_in, held_in; /* The numbers of objects. */

    /* Whether a key that only resembles the name stands for the member. The first such value is
     * held until its object ends, since the name itself may yet come. */
    enum { UNSETTLED, TAKES_SIMILAR, TAKES_EXACT_ONLY } spelling;
    bool was_read_exactly, has_rival;
    fc_json_copy held;
} member;

typedef struct match {
    member *member; /* NULL if the key is for none. */
    bool is_exact;
} match;

typedef struct key_use {
    match field, extra;
} key_use;

struct fc_json_members {
    member *items;
    size_t count;
    fc_column_names *field_names, *extra_name;
    fc_json_keys keys;
    fc_buffer uses;   /* A key_use for each of `keys`. */
    fc_buffer unread; /* const char *: those of `keys` that are no member. */
    uint64_t object, others_in;
    fc_json_copy shared; /* A value that is both a field and the extra member. */
};

typedef struct object_scan {
    fc_json_members *members;
    fc_json_scanner *scanner;
    fc_json_member_scan *scan;
    void *context;
    size_t found;
} object_scan;

fc_json_members *fc_json_members_new(const char *const *names, size_t count, const char *extra) {
    fc_json_members *members = fc_alloc(1, sizeof *members);
    members->count = count + (extra != NULL);
    members->items = fc_alloc(members->count, sizeof *members->items);
    fc_bytes *spelled = fc_alloc(members->count, sizeof *spelled);
    for (size_t i = 0; i < members->count; i++) {
        members->items[i].name = fc_strdup(i < count ? names[i] : extra);
        spelled[i] = fc_bytes_of(members->items[i].name);
    }
    members->field_names = fc_column_names_new(spelled, count);
    if (extra) members->extra_name = fc_column_names_new(spelled + count, 1);
    free(spelled);
    return members;
}

fc_json_members *fc_json_members_of(const fc_type *type, const char *extra) {
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT)
        return fc_json_members_new((const char *[]){"value"}, 1, extra);
    const size_t count = fc_type_child_count(type);
    char **names = (char **)fc_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        const char *own = fc_type_field_name(type, i);
        names[i] = own ? fc_strdup(own) : fc_format("_%zu", i);
    }
    fc_json_members *members = fc_json_members_new((const char *const *)names, count, extra);
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free((void *)names);
    return members;
}

void fc_json_members_free(fc_json_members *members) {
    if (!members) return;
    for (size_t i = 0; i < members->count; i++) {
        free(members->items[i].name);
        fc_buffer_free(&members->items[i].held.text);
    }
    free(members->items);
    fc_column_names_free(members->field_names);
    fc_column_names_free(members->extra_name);
    fc_json_keys_free(&members->keys);
    fc_buffer_free(&members->uses);
    fc_buffer_free(&members->unread);
    fc_buffer_free(&members->shared.text);
    free(members);
}

static match match_key(fc_column_names *names, member *first, fc_bytes key) {
    const size_t index = names ? fc_column_names_match_key(names, key) : FC_NO_COLUMN;
    if (index == FC_NO_COLUMN) return (match){0};
    return (match){first + index, fc_bytes_equal(key, fc_column_names_at(names, index))};
}

static key_use learn_key(fc_json_members *members, fc_bytes key) {
    const size_t fields = fc_column_names_count(members->field_names);
    key_use use = {match_key(members->field_names, members->items, key),
                   match_key(members->extra_name, members->items + fields, key)};
    if (!use.field.member) use = (key_use){.field = use.extra};
    if (use.field.is_exact ||
        (members->keys.count < members->count + MOST_OTHER_KEYS && key.size <= LONGEST_KEPT_KEY)) {
        const fc_json_key *kept = fc_json_keys_add(&members->keys, key);
        if (!use.field.member)
            *FC_PUSH(const char *, &members->unread) = (const char *)kept->text.data;
        *FC_PUSH(key_use, &members->uses) = use;
    }
    return use;
}

static inline fc_status read_member(object_scan *object, match wanted, fc_error *err) {
    member *item = wanted.member;
    item->read_in = object->members->object;
    item->was_read_exactly = wanted.is_exact;
    object->found++;
    const fc_status status = object->scan(object->context, (size_t)(item - object->members->items),
                                          object->scanner, err);
    return status == FC_OK ? FC_OK : fc_json_in_field(object->scanner, status, item->name);
}

static fc_status refuse_several(const member *item, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT,
                   "more than one key could be %s, if letter case and punctuation are ignored",
                   fc_quote(fc_bytes_of(item->name)).text);
}

static fc_status take_exact(object_scan *object, match wanted, fc_error *err) {
    member *item = wanted.member;
    const uint64_t now = object->members->object;
    if (item->read_in == now && !item->was_read_exactly) return refuse_several(item, err);
    if (item->read_in == now)
        return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is repeated", item->name);
    if (item->held_in == now) item->spelling = TAKES_EXACT_ONLY;
    return read_member(object, wanted, err);
}

static fc_status take_similar(object_scan *object, match wanted, fc_error *err) {
    member *item = wanted.member;
    const uint64_t now = object->members->object;
    if (item->spelling == TAKES_SIMILAR)
        return item->read_in == now ? refuse_several(item, err) : read_member(object, wanted, err);
    if (item->read_in == now) item->spelling = TAKES_EXACT_ONLY;
    if (item->spelling == TAKES_EXACT_ONLY) return fc_json_skip_value(object->scanner, err);
    item->has_rival = item->held_in == now;
    item->held_in = now;
    return fc_json_copy_value(object->scanner, &item->held, err);
}

static fc_status take(object_scan *object, match wanted, fc_error *err) {
    return wanted.is_exact ? take_exact(object, wanted, err) : take_similar(object, wanted, err);
}

static fc_status take_from_copy(object_scan *object, match wanted, const fc_json_copy *copy,
                                fc_error *err) {
    fc_json_scanner *scanner = object->scanner;
    fc_input *outer = scanner->input, inner;
    const size_t line = scanner->line;
    fc_input_borrow(fc_buffer_bytes(&copy->text), &inner);
    scanner->input = &inner;
    scanner->line = copy->line;
    fc_status status = take(object, wanted, err);
    if (status == FC_OK)
        status = fc_json_in_field(scanner, fc_json_expect_end(scanner, err), wanted.member->name);
    scanner->input = outer;
    if (status == FC_OK) scanner->line = line;
    return status;
}

static fc_status take_twice(object_scan *object, key_use use, fc_error *err) {
    fc_json_copy *copy = &object->members->shared;
    fc_status status = fc_json_copy_value(object->scanner, copy, err);
    if (status == FC_OK) status = take_from_copy(object, use.extra, copy, err);
    return status == FC_OK ? take_from_copy(object, use.field, copy, err) : status;
}

static fc_status read_held(object_scan *object, fc_error *err) {
    const fc_json_members *members = object->members;
    for (member *item = members->items; item < members->items + members->count; item++) {
        if (item->held_in != members->object || item->read_in == members->object) continue;
        if (item->has_rival) return refuse_several(item, err);
        item->spelling = TAKES_SIMILAR;
        const fc_status status = take_from_copy(object, (match){item, false}, &item->held, err);
        fc_buffer_free(&item->held.text);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

fc_status fc_json_members_scan(fc_json_members *members, fc_json_scanner *scanner,
                               fc_json_member_scan *scan, void *context, size_t *found,
                               fc_error *err) {
    object_scan object = {members, scanner, scan, context, 0};
    members->object++;
    fc_json_keys_begin(&members->keys);
    fc_status status = FC_OK;
    for (size_t index = 0; status == FC_OK; index++) {
        bool more;
        fc_bytes key;
        status = fc_json_next_member(scanner, index, &key, &more, err);
        if (!more) break;
        const fc_json_key *known = fc_json_keys_find(&members->keys, key);
        const key_use use =
            known ? FC_ITEMS(const key_use, &members->uses)[known->index] : learn_key(members, key);
        if (!use.field.member) {
            members->others_in = members->object;
            status = fc_json_skip_value(scanner, err);
        } else {
            status =
                use.extra.member ? take_twice(&object, use, err) : take(&object, use.field, err);
        }
    }
    if (status == FC_OK && object.found < members->count) status = read_held(&object, err);
    *found = object.found;
    return status;
}

fc_field_notes *fc_json_members_note(const fc_json_members *members, size_t index,
                                     fc_field_notes *parent) {
    const member *item = &members->items[index];
    const fc_texts unread = {FC_ITEMS(const char *, &members->unread),
                             FC_ITEM_COUNT(const char *, &members->unread)};
    fc_field_notes *own = fc_field_notes_named(parent, item->name);
    if (item->read_in)
        fc_field_notes_mark_found(own);
    else if (members->object)
        fc_field_notes_mark_absent_key(own, unread);
    return own;
}

bool fc_json_members_has(const fc_json_members *members, size_t index) {
    return members->items[index].read_in == members->object;
}

bool fc_json_members_had_others(const fc_json_members *members) {
    return members->others_in == members->object;
}

bool fc_json_members_met(fc_json_members *members, const char *key) {
    return fc_json_keys_search(&members->keys, fc_bytes_of(key)) != NULL;
}

fc_status fc_json_members_refuse_absent(const fc_json_members *members, size_t index,
                                        fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "the key \"%s\" is missing", members->items[index].name);
}

fc_status fc_json_members_fill(const fc_json_members *members, size_t index, fc_column *column,
                               fc_error *err) {
    if (fc_json_members_has(members, index)) return FC_OK;
    if (fc_missing_is_allowed(column)) return fc_missing_add(column, err);
    if (column->kind != FC_TYPE_TENSOR) return fc_json_members_refuse_absent(members, index, err);
    return fc_fail(err, FC_ERR_INPUT,
                   "the key \"%s\" is missing; declare its type as %s? to allow that",
                   members->items[index].name, fc_type_compact(column->type));
}
