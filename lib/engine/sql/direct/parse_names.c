/* What a name in an expression stands for. SQLite has refused those that are ambiguous. */
#include "engine/sql/direct/parser.h"

int fc_direct_find_result(const fc_direct_results *results, fc_bytes name) {
    for (int i = 0; i < results->terms.count; i++)
        if (fc_direct_names_match(results->names[i], name)) return i;
    return -1;
}

int fc_direct_source_width(const fc_direct_scope *scope, const fc_direct_source *source) {
    return source->table ? (int)source->table->form.column_count : scope->subquery.terms.count;
}

static fc_bytes column_name(const fc_direct_scope *scope, const fc_direct_source *source,
                            int column) {
    return source->table ? fc_bytes_of(source->table->columns[column].name)
                         : scope->subquery.names[column];
}

static int read_from_table(fc_direct_parser *parser, fc_direct_expression read) {
    return fc_direct_add_at(parser->query, fc_direct_add_expression(parser->query, read),
                            parser->scope->stage);
}

int fc_direct_source_column(fc_direct_parser *parser, const fc_direct_source *source, int column,
                            fc_bytes *name) {
    *name = column_name(parser->scope, source, column);
    if (!source->table) return parser->scope->subquery.terms.expressions[column];
    return read_from_table(
        parser,
        (fc_direct_expression){.op = FC_DIRECT_COLUMN, .table = source->table, .number = column});
}

static bool names_rowid(fc_bytes name) {
    return fc_direct_names_match(name, fc_bytes_of("rowid")) ||
           fc_direct_names_match(name, fc_bytes_of("_rowid_")) ||
           fc_direct_names_match(name, fc_bytes_of("oid"));
}

/* A column comes before the rowid, and that before an alias. */
int fc_direct_resolve(fc_direct_parser *parser, fc_bytes source, fc_bytes name) {
    const fc_direct_scope *scope = parser->scope;
    const fc_direct_source *last = NULL;
    int searched = 0;
    for (const fc_direct_source *in = scope->sources; in < scope->sources + scope->source_count;
         in++) {
        if (source.size && !fc_direct_names_match(in->name, source)) continue;
        for (int i = 0; i < fc_direct_source_width(scope, in); i++) {
            if (fc_direct_names_match(column_name(scope, in, i), name))
                return fc_direct_source_column(parser, in, i, &name);
        }
        last = in;
        searched++;
    }
    if (names_rowid(name)) {
        if (searched != 1 || !last->table || last->table->form.rows == FC_SQL_ONE_ROW)
            return fc_direct_refuse(parser);
        return read_from_table(parser, (fc_direct_expression){.op = FC_DIRECT_ROWID});
    }
    const int alias =
        scope->aliases && !source.size ? fc_direct_find_result(scope->aliases, name) : -1;
    return alias < 0 ? fc_direct_refuse(parser) : scope->aliases->terms.expressions[alias];
}
