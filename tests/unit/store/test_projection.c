#include "support/random_values.h"
#include "support/support.h"

#include "store/projection.h"

static fc_status project(const fc_type *wanted, const fc_type *stored, fc_projection **out,
                         fc_error *err) {
    return fc_projection_new(wanted, fc_bytes_of(fc_type_compact(stored)), out, err);
}

static void a_type_fits_if_each_of_its_fields_is_stored(void **state) {
    static const struct {
        const char *wanted, *stored, *refusal;
    } cases[] = {
        {"<b=str,a=int32>*", "<a=int32,x=bool,b=str>*", NULL},
        {"<a=int32?,v=float32[?]>", "<v=float32[3],a=int32>", NULL},
        {"<>", "<>", NULL},
        {"<int32,str>", "<a=int32,b=str>", NULL},
        {"<a=int32,b=str>", "<int32,str>", NULL},
        {"<int32>", "<a=int32,b=str>",
         "it is stored as <a=int32,b=str>, but the job takes <int32>"},
        {"<a=int32>", "<int32,str>", "there is no field \"a\" in <int32,str>"},
        {"<a=int32,c=str?>", "<a=int32,b=str>", "there is no field \"c\""},
        {"<a=int32>", "<a=int32?>", "field \"a\": it is stored as int32?, but the job takes int32"},
        {"<p=<q=int64>*>", "<p=<q=int32>*>", "field \"p\": field \"q\": it is stored as int32"},
        {"<v=float32[3]>", "<v=float32[?]>", "field \"v\": it is stored as float32[?]"},
        {"<a=int32>", "<a=int32>*", "it is stored as <a=int32>*"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_error err;
        fc_type *wanted;
        fc_projection *projection;
        assert_ok(fc_type_parse(cases[i].wanted, &wanted, &err));
        const fc_status status =
            fc_projection_new(wanted, fc_bytes_of(cases[i].stored), &projection, &err);
        if (cases[i].refusal)
            assert_fails(status, FC_ERR_INPUT, cases[i].refusal);
        else
            assert_ok(status);
        fc_projection_free(projection);
        fc_type_free(wanted);
    }
}

/* A sequence of structs, of the fields whose numbers are in `order`. */
static fc_column *new_table(fc_type *const *fields, const size_t *order, size_t count) {
    static const char *const all_names[] = {"a", "b", "c"};
    const char *names[3];
    const fc_type *chosen[3];
    for (size_t i = 0; i < count; i++) {
        names[i] = all_names[order[i]];
        chosen[i] = fields[order[i]];
    }
    fc_error err;
    fc_type *row, *table;
    assert_ok(fc_type_new_struct(names, chosen, count, &row, &err));
    assert_ok(fc_type_new_sequence(row, &table, &err));
    fc_column *column = fc_column_new(table);
    fc_type_free(row);
    fc_type_free(table);
    return column;
}

static void assert_same_fields(const fc_column *picked, size_t row, const fc_column *stored,
                               size_t stored_row, const size_t *order) {
    const fc_span ours = fc_column_span(picked, row), theirs = fc_column_span(stored, stored_row);
    assert_int_equal(ours.count, theirs.count);
    for (size_t field = 0; field < picked->children->child_count; field++)
        for (size_t i = 0; i < ours.count; i++)
            assert_true(fc_column_rows_equal(&picked->children->children[field], ours.first + i,
                                             &stored->children->children[order[field]],
                                             theirs.first + i));
}

/* A sequence may not hold another. */
static fc_type *new_field_type(fc_random *random) {
    for (;;) {
        fc_type *type = fc_random_type_with_optional(random);
        if (!strchr(fc_type_compact(type), '*')) return type;
        fc_type_free(type);
    }
}

static void picked_fields_keep_their_values(void **state) {
    (void)state;
    enum { ROWS = 9, CUT = 4 };
    for (uint64_t seed = 0; seed < 300; seed++) {
        fc_random random = {seed};
        fc_type *fields[3];
        for (size_t i = 0; i < 3; i++)
            fields[i] = new_field_type(&random);
        const size_t order[] = {(seed + 2) % 3, seed % 3};
        fc_column *stored = new_table(fields, (size_t[]){0, 1, 2}, 3);
        fc_column *picked = new_table(fields, order, 2);
        fc_random_rows(&random, stored, ROWS);

        fc_error err;
        fc_projection *projection;
        assert_ok(project(picked->type, stored->type, &projection, &err));
        fc_projection_append(projection, picked, stored, CUT, ROWS - CUT);
        fc_projection_append(projection, picked, stored, 0, CUT);
        assert_int_equal(picked->rows, ROWS);
        for (size_t row = 0; row < ROWS; row++)
            assert_same_fields(picked, row, stored, (row + CUT) % ROWS, order);

        fc_projection_free(projection);
        fc_column_free(picked);
        fc_column_free(stored);
        for (size_t i = 0; i < 3; i++)
            fc_type_free(fields[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_type_fits_if_each_of_its_fields_is_stored),
        cmocka_unit_test(picked_fields_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
