/* Against the answers of TFF's own type system. */
#include "base/random.h"
#include "support/support.h"

#include <fedcast/type.h>
#include <jansson.h>

#define FIXTURES FC_SOURCE_DIR "/tests/fixtures/types/"

static void for_each_row(const char *path, size_t count, void (*check)(const json_t *row)) {
    char *text = fc_test_read_file(path);
    size_t seen = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line; seen++) {
        json_t *row = json_loads(line, 0, NULL);
        assert_non_null(row);
        check(row);
        json_decref(row);
    }
    assert_int_equal(seen, count);
    free(text);
}

static const char *text_of(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static fc_type *parse(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    return type;
}

static void check_description(const json_t *row) {
    fc_type *type = parse(text_of(row, "compact"));
    assert_string_equal(fc_type_compact(type), text_of(row, "compact"));
    assert_string_equal(fc_type_formatted(type), text_of(row, "formatted"));
    const json_t *children = json_object_get(row, "children");
    assert_int_equal(fc_type_child_count(type), json_array_size(children));
    for (size_t i = 0; i < json_array_size(children); i++)
        assert_string_equal(fc_type_compact(fc_type_child(type, i)),
                            json_string_value(json_array_get(children, i)));
    for (fc_type_kind kind = FC_TYPE_TENSOR; kind <= FC_TYPE_ABSTRACT; kind++) {
        fc_error err;
        const bool wanted = strcmp(fc_type_kind_name(kind), text_of(row, "kind")) == 0;
        assert_int_equal(fc_type_kind_of(type) == kind, wanted);
        assert_int_equal(fc_type_check_kind(type, kind, &err) == FC_OK, wanted);
    }
    fc_type *formatted = parse(text_of(row, "formatted"));
    assert_true(fc_type_is_identical(type, formatted));
    fc_type_free(formatted);
    fc_type_free(type);
}

static void check_relations(const json_t *row) {
    static const struct {
        const char *name;
        bool (*holds)(const fc_type *, const fc_type *);
        fc_status (*check)(const fc_type *, const fc_type *, fc_error *);
    } relations[] = {
        {"assignable", fc_type_is_assignable, fc_type_check_assignable},
        {"equivalent", fc_type_is_equivalent, fc_type_check_equivalent},
        {"identical", fc_type_is_identical, fc_type_check_identical},
    };
    fc_type *a = parse(text_of(row, "a"));
    fc_type *b = parse(text_of(row, "b"));
    for (size_t i = 0; i < FC_COUNT_OF(relations); i++) {
        fc_error err;
        const bool wanted = json_is_true(json_object_get(row, relations[i].name));
        if (relations[i].holds(a, b) != wanted ||
            (relations[i].check(a, b, &err) == FC_OK) != wanted)
            fail_with("%s: %s and %s", relations[i].name, text_of(row, "a"), text_of(row, "b"));
    }
    fc_type_free(a);
    fc_type_free(b);
}

static void check_mutants(const json_t *row) {
    static const char alphabet[] = "<>(){}[],=*@?'- a1";
    const size_t size = strlen(text_of(row, "compact"));
    fc_random random = {size};
    for (int turn = 0; turn < 20; turn++) {
        char *text = fc_strdup(text_of(row, "compact"));
        const size_t at = fc_random_below(&random, size);
        text[at] = alphabet[fc_random_below(&random, sizeof alphabet)];
        fc_error err;
        fc_type *type;
        if (fc_type_parse(text, &type, &err) == FC_OK) {
            fc_type *again = parse(fc_type_compact(type));
            assert_ok(fc_type_check_identical(type, again, &err));
            fc_type_free(again);
        } else {
            assert_null(type);
        }
        fc_type_free(type);
        free(text);
    }
}

static void descriptions_agree(void **state) {
    (void)state;
    for_each_row(FIXTURES "types.jsonl", 400, check_description);
}

static void relations_agree(void **state) {
    (void)state;
    for_each_row(FIXTURES "relations.jsonl", 1500, check_relations);
}

static void a_damaged_type_is_refused_or_reads_back(void **state) {
    (void)state;
    for_each_row(FIXTURES "types.jsonl", 400, check_mutants);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptions_agree),
        cmocka_unit_test(relations_agree),
        cmocka_unit_test(a_damaged_type_is_refused_or_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
