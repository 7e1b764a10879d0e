#include "engine/sql/parameter.h"

#include "base/text.h"
#include "engine/sql/module.h"

#include <assert.h>

static size_t table_count(const fc_sql_parameter *parameter) {
    return FC_ITEM_COUNT(fc_sql_table *, &parameter->tables);
}

static fc_sql_table *table_at(const fc_sql_parameter *parameter, size_t index) {
    return FC_ITEMS(fc_sql_table *, &parameter->tables)[index];
}

static fc_status add_table(fc_sql_parameter *parameter, fc_sql_guard *guard, const char *name,
                           const fc_type *type, fc_error *err) {
    if (table_count(parameter) == FC_SQL_MAX_TABLES)
        return fc_fail(err, FC_ERR_INPUT, "there are more than %d tables", FC_SQL_MAX_TABLES);
    if (fc_sql_is_reserved_table(name))
        return fc_fail(err, FC_ERR_INPUT, "SQLite reserves this name: rename the field");
    for (size_t i = 0; i < table_count(parameter); i++) {
        if (sqlite3_stricmp(table_at(parameter, i)->name, name) == 0)
            return fc_fail(err, FC_ERR_INPUT, "two fields give this name: rename one");
    }
    fc_sql_table *table = NULL;
    const fc_status status = fc_sql_table_new(name, type, &parameter->progress, &table, err);
    if (status != FC_OK) return status;
    *FC_PUSH(fc_sql_table *, &parameter->tables) = table;
    return fc_sql_module_add(guard, name, table, err);
}

static fc_status add_tables(fc_sql_parameter *parameter, fc_sql_guard *guard, const char *name,
                            const fc_type *type, fc_error *err) {
    if (fc_sql_is_table(type)) {
        if (!name) name = "input";
        return fc_wrap(err, add_table(parameter, guard, name, type, err),
                       "the parameter's table %s", fc_quote(fc_bytes_of(name)).text);
    }
    fc_status status = fc_sql_check_outer_name(name, err);
    for (size_t i = 0; status == FC_OK && i < fc_type_child_count(type); i++) {
        char *inner = fc_sql_table_name(name, type, i);
        status = add_tables(parameter, guard, inner, fc_type_child(type, i), err);
        free(inner);
    }
    return status;
}

fc_status fc_sql_parameter_declare(fc_sql_parameter *parameter, const fc_computation_spec *spec,
                                   fc_sql_guard *guard, fc_error *err) {
    parameter->type = fc_type_parameter(spec->type);
    if (!parameter->type) return FC_OK;
    const fc_status status = add_tables(parameter, guard, NULL, parameter->type, err);
    if (status != FC_OK) return status;

    bool collated = false;
    for (size_t i = 0; i < spec->query_count; i++)
        collated |= strcasestr(spec->queries[i].text, "collate") != NULL;
    for (size_t i = 0; i < table_count(parameter); i++)
        table_at(parameter, i)->collated = collated;

    if (table_count(parameter) != 1 || sqlite3_stricmp(table_at(parameter, 0)->name, "input") == 0)
        return FC_OK;
    return fc_sql_module_add(guard, "input", table_at(parameter, 0), err);
}

void fc_sql_parameter_free(fc_sql_parameter *parameter) {
    for (size_t i = 0; i < table_count(parameter); i++)
        fc_sql_table_free(table_at(parameter, i));
    fc_buffer_free(&parameter->tables);
}

static bool is_spelt(fc_bytes name, const char *as) {
    return name.size == strlen(as) &&
           sqlite3_strnicmp((const char *)name.data, as, (int)name.size) == 0;
}

const fc_sql_table *fc_sql_parameter_find_table(const fc_sql_parameter *parameter, fc_bytes name) {
    if (table_count(parameter) == 1 && is_spelt(name, "input")) return table_at(parameter, 0);
    for (size_t i = 0; i < table_count(parameter); i++)
        if (is_spelt(name, table_at(parameter, i)->name)) return table_at(parameter, i);
    return NULL;
}

static void bind_tables(fc_sql_parameter *parameter, const fc_type *type, const fc_column *column,
                        const fc_argument *argument, size_t *next_table) {
    if (fc_sql_is_table(type)) {
        fc_sql_table_bind(table_at(parameter, (*next_table)++), column, argument);
        return;
    }
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        bind_tables(parameter, fc_type_child(type, i), &column->children[i], argument, next_table);
}

void fc_sql_parameter_bind(fc_sql_parameter *parameter, const fc_calls *calls) {
    parameter->progress.batch++;
    if (table_count(parameter) == 0) return;
    const fc_type *type = parameter->type;
    const size_t count = calls->argument_count;
    assert(count == 1 || count == fc_type_child_count(type));

    size_t next_table = 0;
    for (size_t i = 0; i < count; i++) {
        const fc_argument *argument = &calls->arguments[i];
        if (count > 1 && fc_sql_is_table(type))
            fc_sql_table_bind_column(table_at(parameter, 0), i, argument->column, argument);
        else
            bind_tables(parameter, count > 1 ? fc_type_child(type, i) : type, argument->column,
                        argument, &next_table);
    }
}

void fc_sql_parameter_add_hint(const fc_sql_parameter *parameter, fc_error *err) {
    fc_buffer hint = {0};
    for (size_t i = 0; i < table_count(parameter) && hint.size < sizeof err->message; i++) {
        const fc_sql_table *table = table_at(parameter, i);
        fc_buffer_append_text(&hint, i ? ", " : "");
        fc_text_append_printable(&hint, fc_bytes_of(table->name));
        for (size_t j = 0; j < table->form.column_count; j++) {
            fc_buffer_append_text(&hint, j ? ", " : "(");
            fc_text_append_printable(&hint, fc_bytes_of(table->columns[j].name));
        }
        fc_buffer_append_text(&hint, ")");
    }
    fc_error_set(err, "%s; the parameter's tables are: %s", err->message,
                 hint.size ? fc_buffer_text(&hint) : "none");
    fc_buffer_free(&hint);
}
