#include "engine/sql/result.h"

#include "base/text.h"
#include "engine/sql/direct/direct.h"

/* A value that one query gives, or a struct whose fields are parts. */
typedef struct part {
    const fc_sql_query *query;
    sqlite3_stmt *statement;
    fc_sql_reader *reader;
    fc_direct *direct; /* Tried first, if it is set. */

    struct part *fields;
    size_t field_count;
} part;

struct fc_sql_result {
    const fc_computation_spec *spec;
    fc_sql_guard *guard;
    bool *used; /* For each of the spec's queries. */
    part root;

    const fc_sql_parameter *direct;
    fc_buffer scratch;
    size_t direct_count;
};

static fc_status name_query(const fc_sql_query *query, fc_status status, fc_error *err) {
    if (!query->table) return status;
    return fc_wrap(err, status, "query %s", fc_quote(fc_bytes_of(query->table)).text);
}

static const fc_sql_query *find_query(const fc_computation_spec *spec, const char *name,
                                      const fc_type *type) {
    for (size_t i = 0; i < spec->query_count; i++) {
        const char *table = spec->queries[i].table;
        if (table ? name && strcmp(table, name) == 0 : fc_sql_is_table(type))
            return &spec->queries[i];
    }
    return NULL;
}

static fc_status compile(fc_sql_result *result, const fc_type *type, part *self, fc_error *err) {
    bool *used = &result->used[self->query - result->spec->queries];
    if (*used) return fc_fail(err, FC_ERR_INPUT, "two fields of the result give this name");
    *used = true;
    if (!fc_sql_is_table(type))
        return fc_fail(err, FC_ERR_INPUT, "%s is not one table: give a query for each of its own",
                       fc_type_compact(type));

    fc_sql_form form;
    fc_status status = fc_wrap(err, fc_sql_table_form(type, &form, err), "the result");
    if (status != FC_OK) return status;
    status = fc_sql_guard_prepare(result->guard, self->query->text, &self->statement, err);
    if (self->query->file) status = fc_wrap(err, status, "%s", self->query->file);
    if (status != FC_OK) return status;
    if (sqlite3_bind_parameter_count(self->statement) > 0)
        return fc_fail(err, FC_ERR_INPUT, "a query has no variables: its parameter is in tables");
    status = fc_sql_reader_new(&form, self->statement, &self->reader, err);
    if (status == FC_OK && result->direct)
        self->direct =
            fc_direct_new(self->query->text, &form, self->reader, result->direct, result->guard);
    return status;
}

static fc_status plan_part(fc_sql_result *result, const char *name, const fc_type *type, part *self,
                           fc_error *err) {
    self->query = find_query(result->spec, name, type);
    if (self->query) return name_query(self->query, compile(result, type, self, err), err);
    if (fc_type_kind_of(type) != FC_TYPE_STRUCT) {
        if (!name) return fc_fail(err, FC_ERR_INPUT, "the result is one table: give one query");
        return fc_fail(err, FC_ERR_INPUT, "there is no query for the result's table %s",
                       fc_quote(fc_bytes_of(name)).text);
    }

    fc_status status = fc_sql_check_outer_name(name, err);
    if (status != FC_OK) return status;
    self->field_count = fc_type_child_count(type);
    self->fields = fc_alloc(self->field_count, sizeof *self->fields);
    for (size_t i = 0; status == FC_OK && i < self->field_count; i++) {
        char *inner = fc_sql_table_name(name, type, i);
        status = plan_part(result, inner, fc_type_child(type, i), &self->fields[i], err);
        free(inner);
    }
    return status;
}

static fc_status check_left_over(fc_sql_result *result, const fc_sql_query *query, fc_error *err) {
    if (query->table)
        return fc_fail(err, FC_ERR_INPUT, "query %s: the result %s has no such table",
                       fc_quote(fc_bytes_of(query->table)).text,
                       fc_type_compact(fc_type_result(result->spec->type)));
    /* A result of no tables needs no rows, so its lone query only has to be a valid one. */
    sqlite3_stmt *statement = NULL;
    const fc_status status = fc_sql_guard_prepare(result->guard, query->text, &statement, err);
    sqlite3_finalize(statement);
    return status;
}

fc_status fc_sql_result_new(const fc_computation_spec *spec, fc_sql_guard *guard,
                            const fc_sql_parameter *direct, fc_sql_result **out, fc_error *err) {
    *out = NULL;
    const fc_type *type = fc_type_result(spec->type);
    const size_t table_count = fc_sql_table_count(type);
    if (FC_MAX(table_count, spec->query_count) > FC_SQL_MAX_TABLES)
        return fc_fail(err, FC_ERR_INPUT, "the result has more than %d tables", FC_SQL_MAX_TABLES);
    if (table_count > 1 && spec->query_count == 1 && !spec->queries[0].table)
        return fc_fail(err, FC_ERR_INPUT,
                       "the result %s is %zu tables, so \"query\" must be an object with a query "
                       "for each field",
                       fc_type_compact(type), table_count);

    fc_sql_result *result = fc_alloc(1, sizeof *result);
    result->spec = spec;
    result->guard = guard;
    result->direct = direct;
    guard->compiled_bytes = 0;
    result->used = fc_alloc(spec->query_count, sizeof *result->used);
    fc_status status = plan_part(result, NULL, type, &result->root, err);
    for (size_t i = 0; status == FC_OK && i < spec->query_count; i++)
        if (!result->used[i]) status = check_left_over(result, &spec->queries[i], err);

    if (status == FC_OK)
        *out = result;
    else
        fc_sql_result_free(result);
    return status;
}

static void free_part(part *self) {
    for (size_t i = 0; i < self->field_count; i++)
        free_part(&self->fields[i]);
    free(self->fields);
    fc_direct_free(self->direct);
    fc_sql_reader_free(self->reader);
    sqlite3_finalize(self->statement);
}

void fc_sql_result_free(fc_sql_result *result) {
    if (!result) return;
    free_part(&result->root);
    fc_buffer_free(&result->scratch);
    free(result->used);
    free(result);
}

static fc_status run_query(fc_sql_result *result, const part *self, fc_column *out, fc_error *err) {
    if (!self->direct || !fc_direct_compute(self->direct, &result->scratch, out))
        return fc_sql_reader_read(self->reader, result->guard, self->statement, out, err);
    result->direct_count++;
    return fc_sql_guard_end_query(result->guard, FC_OK, err);
}

static fc_status compute_part(fc_sql_result *result, const part *self, fc_column *out,
                              fc_error *err) {
    if (self->query) return name_query(self->query, run_query(result, self, out, err), err);
    for (size_t i = 0; i < self->field_count; i++) {
        const fc_status status = compute_part(result, &self->fields[i], &out->children[i], err);
        if (status != FC_OK) return status;
    }
    fc_column_end_row(out);
    return FC_OK;
}

fc_status fc_sql_result_compute(fc_sql_result *result, fc_column *out, fc_error *err) {
    const size_t rows = out->rows;
    const fc_status status = compute_part(result, &result->root, out, err);
    if (status == FC_OK) return FC_OK;
    fc_column_truncate(out, rows);
    if (result->guard->budget.overrun) fc_budget_give_back(out);
    return status;
}

size_t fc_sql_result_direct_count(const fc_sql_result *result) {
    return result->direct_count;
}
