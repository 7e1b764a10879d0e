#include "formats/json/observer.h"

#include "formats/json/keys.h"

#include <math.h>

enum {
    HAS_BOOL = 1 << 0,
    HAS_INTEGER = 1 << 1,
    HAS_REAL = 1 << 2,
    HAS_NAN = 1 << 3, /* Not in quotes. */
    HAS_TEXT = 1 << 4,
    HAS_QUOTED_BOOL = 1 << 5,
    HAS_QUOTED_INTEGER = 1 << 6,
    HAS_QUOTED_REAL = 1 << 7,
    HAS_NEGATIVE = 1 << 8,
    HAS_ABOVE_INT64 = 1 << 9,
    HAS_BEYOND_64_BITS = 1 << 10,
    HAS_BEYOND_FLOAT64 = 1 << 11,

    NUMBERS = HAS_INTEGER | HAS_REAL,
    STRINGS = HAS_TEXT | HAS_QUOTED_BOOL | HAS_QUOTED_INTEGER | HAS_QUOTED_REAL,
};

typedef struct node {
    fc_survey survey; /* First, so that it leads here. */
    unsigned seen;
    size_t mixed_line; /* Where the last new kind of scalar came. */
    size_t huge_line;  /* Of an integer that float64 would change, or 0. */
    fc_json_keys keys;
    uint64_t objects;              /* Of a struct. */
    uint64_t last_object, present; /* Of a field: where it last came, and how often. */
} node;

struct fc_json_observer {
    node root;
    size_t nodes;
    uint64_t clock;
    fc_json_scanner *scanner;
};

static node *child_of(const node *parent, size_t index) {
    return (node *)fc_survey_child(&parent->survey, index);
}

static node *add_child(fc_json_observer *observer, node *parent) {
    node *child = fc_alloc(1, sizeof *child);
    fc_survey_add_child(&parent->survey, &child->survey);
    observer->nodes++;
    return child;
}

static void free_children(fc_json_observer *observer, node *parent) {
    for (size_t i = 0; i < fc_survey_child_count(&parent->survey); i++) {
        free_children(observer, child_of(parent, i));
        free(child_of(parent, i));
        observer->nodes--;
    }
    fc_buffer_free(&parent->survey.children);
    fc_json_keys_free(&parent->keys);
}

fc_json_observer *fc_json_observer_new(const char *name) {
    fc_json_observer *observer = fc_alloc(1, sizeof *observer);
    observer->root.survey.name = fc_bytes_of(name);
    return observer;
}

void fc_json_observer_free(fc_json_observer *observer) {
    free_children(observer, &observer->root);
    free(observer);
}

static void give_up(node *place, const char *fault, size_t line) {
    if (place->survey.fault) return;
    place->survey.fault = fault;
    place->survey.fault_line = line;
}

static unsigned kind_of_number(node *place, const fc_decimal *number, size_t line) {
    const fc_bytes text = number->text;
    double real;
    if (number->exponent > 280 && !fc_decimal_store(number, FC_FLOAT64, &real))
        place->seen |= HAS_BEYOND_FLOAT64;
    if (number->has_point || memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))
        return HAS_REAL;
    const uint64_t digits = number->digits;
    if (number->exponent || (number->negative && digits > (uint64_t)INT64_MAX + 1))
        place->seen |= HAS_BEYOND_64_BITS;
    else if (digits > (number->negative ? 0 : INT64_MAX))
        place->seen |= number->negative ? HAS_NEGATIVE : HAS_ABOVE_INT64;
    const bool is_exact =
        !number->exponent && (!digits || digits >> __builtin_ctzll(digits) >> 53 == 0);
    if (!is_exact && !place->huge_line) place->huge_line = line;
    return HAS_INTEGER;
}

static bool is_truth(fc_bytes word) {
    return fc_bytes_equal(word, fc_bytes_of("true")) || fc_bytes_equal(word, fc_bytes_of("false"));
}

static unsigned kind_of_string(node *place, fc_bytes text, size_t line) {
    fc_decimal number;
    double special;
    if (place->seen & HAS_TEXT) return HAS_TEXT;
    if (is_truth(text)) return HAS_QUOTED_BOOL;
    if (fc_number_from_word(text, &special)) {
        place->survey.has_nan |= isnan(special);
        return HAS_QUOTED_REAL;
    }
    if (!fc_decimal_scan_whole(text, &number)) return HAS_TEXT;
    /* A code such as 007 or +49 would change as a number. */
    const uint8_t *digits = text.data + number.negative;
    if (*digits == '+' ||
        (*digits == '0' && digits + 1 < text.data + text.size && digits[1] != '.'))
        return HAS_TEXT;
    return kind_of_number(place, &number, line) == HAS_REAL ? HAS_QUOTED_REAL : HAS_QUOTED_INTEGER;
}

static fc_status observe_scalar(node *place, fc_json_scanner *scanner, fc_error *err) {
    const size_t line = scanner->line;
    fc_status status = FC_OK;
    fc_decimal number;
    double special;
    unsigned kind = 0;
    if (fc_json_peek(scanner) == '"') {
        fc_bytes text;
        bool is_sound;
        status = fc_json_scan_any_string(scanner, &text, &is_sound, err);
        if (!is_sound)
            give_up(place, "has a string that is not UTF-8, or is wrongly escaped", line);
        kind = kind_of_string(place, text, line);
    } else {
        const fc_bytes word = fc_json_peek_word(scanner);
        if (fc_json_take_number(scanner, &number) && number.text.size == word.size) {
            kind = kind_of_number(place, &number, line);
        } else {
            scanner->input->at = word.data;
            kind = is_truth(word) ? HAS_BOOL : fc_number_from_word(word, &special) ? HAS_REAL : 0;
            place->survey.has_nan |= kind == HAS_REAL && isnan(special);
            if (!kind) give_up(place, "has a word or number that is not JSON, or too long", line);
            status = fc_json_skip_value(scanner, err);
        }
    }
    if (!(place->seen & kind)) place->mixed_line = line;
    place->seen |= kind;
    return status;
}

static fc_status observe(fc_json_observer *observer, node *place, size_t depth, fc_error *err);

static fc_status observe_array(fc_json_observer *observer, node *place, size_t depth,
                               fc_error *err) {
    node *items = place->survey.children.size ? child_of(place, 0) : add_child(observer, place);
    fc_survey_begin_array(&place->survey, &observer->clock);
    for (size_t count = 0;; count++) {
        bool more;
        fc_status status = fc_json_next_item(observer->scanner, count, &more, err);
        if (more) status = observe(observer, items, depth + 1, err);
        if (status != FC_OK) return status;
        if (more) continue;
        fc_survey_end_array(&place->survey, count, &observer->clock);
        return FC_OK;
    }
}

static void begin_object(node *place) {
    place->objects++;
    fc_json_keys_begin(&place->keys);
}

static fc_status observe_member(fc_json_observer *observer, node *place, fc_bytes name,
                                size_t depth, fc_error *err) {
    fc_json_scanner *scanner = observer->scanner;
    if (place->survey.fault) return fc_json_skip_value(scanner, err);
    const fc_json_key *key = fc_json_keys_find(&place->keys, name);
    if (!key && (place->keys.count == FC_MAX_GUESSED_KEYS ||
                 (depth > 0 && observer->nodes >= FC_MAX_SURVEY_NODES))) {
        give_up(place, "has too many different keys", scanner->line);
        free_children(observer, place);
        return fc_json_skip_value(scanner, err);
    }
    if (!key) {
        key = fc_json_keys_add(&place->keys, name);
        add_child(observer, place)->survey.name = key->text;
    }
    node *field = child_of(place, key->index);
    if (field->last_object == place->objects) give_up(field, "is repeated", scanner->line);
    field->last_object = place->objects;
    field->present++;
    return observe(observer, field, depth + 1, err);
}

static fc_status observe_object(fc_json_observer *observer, node *place, size_t depth,
                                fc_error *err) {
    begin_object(place);
    for (size_t index = 0;; index++) {
        bool more;
        fc_bytes name;
        fc_status status = fc_json_next_member(observer->scanner, index, &name, &more, err);
        if (more) status = observe_member(observer, place, name, depth, err);
        if (status != FC_OK || !more) return status;
    }
}

static const char *name_mixture(fc_survey_kind a, fc_survey_kind b) {
    if (a != FC_SURVEY_SCALAR && b != FC_SURVEY_SCALAR) return "holds both arrays and objects";
    return a == FC_SURVEY_ARRAY || b == FC_SURVEY_ARRAY ? "holds both arrays and single values"
                                                        : "holds both objects and single values";
}

static fc_status observe(fc_json_observer *observer, node *place, size_t depth, fc_error *err) {
    fc_json_scanner *scanner = observer->scanner;
    fc_survey *survey = &place->survey;
    const int first = fc_json_peek(scanner);
    if (first == 'n' && fc_json_take_word(scanner, "null")) {
        survey->has_missing = true;
        return FC_OK;
    }
    if (first == 'N' && fc_json_take_word(scanner, "NaN")) {
        place->seen |= HAS_NAN;
        return FC_OK;
    }
    const fc_survey_kind kind = first == '['   ? FC_SURVEY_ARRAY
                                : first == '{' ? FC_SURVEY_STRUCT
                                               : FC_SURVEY_SCALAR;
    if (survey->kind && survey->kind != kind)
        give_up(place, name_mixture(survey->kind, kind), scanner->line);
    if (depth == FC_MAX_TYPE_DEPTH - 4) give_up(place, "is nested too deeply", scanner->line);
    if (survey->fault) return fc_json_skip_value(scanner, err);
    survey->kind = kind;
    if (kind == FC_SURVEY_SCALAR) return observe_scalar(place, scanner, err);
    return kind == FC_SURVEY_ARRAY ? observe_array(observer, place, depth, err)
                                   : observe_object(observer, place, depth, err);
}

fc_status fc_json_observe(fc_json_observer *observer, fc_json_scanner *scanner, fc_error *err) {
    observer->scanner = scanner;
    return observe(observer, &observer->root, 0, err);
}

fc_status fc_json_observe_row(fc_json_observer *observer, fc_json_scanner *scanner, fc_error *err) {
    node *root = &observer->root;
    observer->scanner = scanner;
    root->survey.kind = FC_SURVEY_STRUCT;
    if (fc_json_peek(scanner) == '{') return observe_object(observer, root, 0, err);
    begin_object(root);
    return observe_member(observer, root, fc_bytes_of("value"), 0, err);
}

static void choose_number(node *place) {
    const unsigned seen = place->seen;
    fc_survey *survey = &place->survey;
    if (seen & (HAS_REAL | HAS_QUOTED_REAL)) {
        survey->dtype = FC_FLOAT64;
        if (seen & HAS_BEYOND_FLOAT64) give_up(place, "has a number too large for float64", 0);
        if (place->huge_line)
            give_up(place, "has an integer that float64 would round, and other values need a float",
                    place->huge_line);
        return;
    }
    survey->has_long_integer = place->huge_line != 0;
    survey->dtype = seen & HAS_ABOVE_INT64 ? FC_UINT64 : FC_INT64;
    if (seen & HAS_BEYOND_64_BITS || (seen & HAS_ABOVE_INT64 && seen & HAS_NEGATIVE))
        give_up(place, "has integers that do not fit 64 bits", 0);
}

/* What is in quotes stays text, unless other values show that the quotes mean nothing. */
static void choose_dtype(node *place) {
    const unsigned seen = place->seen;
    if (seen & NUMBERS && !(seen & (HAS_BOOL | HAS_QUOTED_BOOL | HAS_TEXT)))
        choose_number(place);
    else if (seen & NUMBERS)
        give_up(place,
                seen & HAS_BOOL ? "holds both numbers and true or false"
                                : "holds both numbers and text",
                place->mixed_line);
    else if (seen & HAS_BOOL && seen & (STRINGS & ~HAS_QUOTED_BOOL))
        give_up(place, "holds both text and true or false", place->mixed_line);
    else
        place->survey.dtype = seen & HAS_BOOL ? FC_BOOL : FC_STR;
}

/* Among the numbers of an array it is a float. Elsewhere it is how pandas marks a missing value. */
static void settle_nan(node *place) {
    fc_survey *survey = &place->survey;
    const bool is_item = survey->parent && survey->parent->kind == FC_SURVEY_ARRAY;
    if (is_item && (survey->kind == FC_SURVEY_NOTHING || place->seen & NUMBERS)) {
        survey->kind = FC_SURVEY_SCALAR;
        survey->has_nan = true;
        place->seen |= HAS_REAL;
    } else {
        survey->has_missing = true;
    }
}

static void settle(node *place) {
    fc_survey *survey = &place->survey;
    if (place->seen & HAS_NAN) settle_nan(place);
    if (survey->kind == FC_SURVEY_SCALAR) choose_dtype(place);
    for (size_t i = 0; i < fc_survey_child_count(survey); i++) {
        node *child = child_of(place, i);
        child->survey.has_missing |= child->present < place->objects;
        settle(child);
    }
}

const fc_survey *fc_json_observer_finish(fc_json_observer *observer) {
    settle(&observer->root);
    return &observer->root.survey;
}

const fc_survey *fc_json_observer_so_far(const fc_json_observer *observer) {
    return &observer->root.survey;
}
