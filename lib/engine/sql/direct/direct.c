#include "engine/sql/direct/direct.h"

#include "engine/sql/direct/columns.h"
#include "engine/sql/direct/parser.h"
#include "engine/sql/direct/run.h"

/* The first version that has not been compared with this code. */
enum { UNTESTED_SQLITE = 3055000 };

/* For the cells of one call, and again for their texts. It keeps a call to a few milliseconds. */
#define MOST_BYTES (8 * FC_MIB)

/* More than SQLite needs for an empty sorter and temporary table. */
#define SQLITE_STEP_BYTES (256 * FC_KIB)

struct fc_direct {
    fc_direct_query *query;
    fc_direct_plan plan;
    fc_direct_run run;
    fc_sql_guard *guard;
    size_t step_count;
    size_t width; /* At least as many as the cells in any record of SQLite's. */
    size_t most_array_bytes, ample_bytes;

    fc_sql_form form;
    int64_t row_count;              /* What the type demands, or FC_UNKNOWN_DIM. */
    int steps[FC_DIRECT_MAX_TERMS]; /* That give the form's columns. */
};

/* A search for `a = 1 OR b = 2`, for one, gives the rows in another order than a scan. */
static bool is_plain_line(const char *line) {
    static const char *const plain[] = {"SCAN ", "CO-ROUTINE ", "MATERIALIZE ", "USE TEMP B-TREE "};
    for (size_t i = 0; line && i < FC_COUNT_OF(plain); i++)
        if (strncmp(line, plain[i], strlen(plain[i])) == 0) return true;
    return false;
}

static bool has_plain_plan(sqlite3 *db, const char *sql) {
    enum { DETAIL_COLUMN = 3 };
    char *explain = fc_format("EXPLAIN QUERY PLAN %s", sql);
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v2(db, explain, -1, &statement, NULL);
    if (code == SQLITE_OK) code = sqlite3_step(statement);
    while (code == SQLITE_ROW &&
           is_plain_line((const char *)sqlite3_column_text(statement, DETAIL_COLUMN)))
        code = sqlite3_step(statement);
    sqlite3_finalize(statement);
    free(explain);
    return code == SQLITE_DONE;
}

static bool plan_result(fc_direct *self, const fc_sql_reader *reader) {
    if (self->form.column_count > FC_DIRECT_MAX_TERMS) return false;
    for (size_t i = 0; i < self->form.column_count; i++) {
        if (fc_sql_column_is_blob(&self->form, i) || fc_sql_column_is_json(&self->form, i))
            return false;
        self->steps[i] = self->plan.results[fc_sql_reader_position(reader, i)];
    }
    self->row_count = fc_sql_reader_row_count(reader);
    return true;
}

static void measure(fc_direct *self) {
    const fc_direct_query *query = self->query;
    self->step_count = FC_ITEM_COUNT(fc_direct_step, &self->plan.steps);
    self->width = self->step_count + FC_DIRECT_SPARE_ARRAYS + query->term_count;
    self->most_array_bytes = MOST_BYTES / self->width;
    self->ample_bytes = self->step_count * (SQLITE_STEP_BYTES + 4 * MOST_BYTES);
}

fc_direct *fc_direct_new(const char *sql, const fc_sql_form *form, const fc_sql_reader *reader,
                         const fc_sql_parameter *parameter, fc_sql_guard *guard) {
    if (sqlite3_libversion_number() >= UNTESTED_SQLITE) return NULL;
    fc_direct *self = fc_alloc(1, sizeof *self);
    self->query = fc_direct_parse(sql, parameter, guard->db);
    self->run = (fc_direct_run){.query = self->query, .plan = &self->plan};
    self->guard = guard;
    self->form = *form;
    if (self->query->is_refused || !fc_direct_plan_query(self->query, &self->plan) ||
        !plan_result(self, reader) || !has_plain_plan(guard->db, sql)) {
        fc_direct_free(self);
        return NULL;
    }
    measure(self);
    return self;
}

void fc_direct_free(fc_direct *direct) {
    if (!direct) return;
    fc_direct_query_free(direct->query);
    fc_buffer_free(&direct->plan.steps);
    free(direct);
}

/* What one array's cells may take, and its texts. It is so little that SQLite would not pass the
 * call's bounds either, even if each step held two copies of all cells and texts. */
static size_t find_array_bytes(const fc_direct *self) {
    const fc_budget *budget = &self->guard->budget;
    size_t left = budget->disk_bytes ? budget->disk_bytes : SIZE_MAX;
    if (budget->memory_bytes) {
        const size_t used = FC_MIN((size_t)FC_MAX(budget->memory, 0), budget->memory_bytes);
        left = FC_MIN(left, budget->memory_bytes - used);
    }
    if (left >= self->ample_bytes) return self->most_array_bytes;
    const size_t for_a_step = left / self->step_count;
    return (for_a_step - FC_MIN(for_a_step, SQLITE_STEP_BYTES)) / 4 / self->width;
}

/* Takes a step from *next for each tensor in `row`. */
static bool store_rows(const fc_direct *self, const int **next, size_t count, fc_column *row,
                       size_t *bytes) {
    if (row->kind == FC_TYPE_TENSOR) {
        const size_t step = (size_t) * (*next)++;
        return fc_direct_store(fc_direct_run_array(&self->run, step), count, row, bytes);
    }
    for (size_t i = 0; i < row->child_count; i++)
        if (!store_rows(self, next, count, &row->children[i], bytes)) return false;
    row->rows += count;
    return true;
}

static bool store_value(const fc_direct *self, fc_column *out, size_t *bytes) {
    const int64_t count = (int64_t)self->run.stages[self->query->stage_count - 1].count;
    if (self->row_count != FC_UNKNOWN_DIM && count != self->row_count) return false;
    const fc_sql_rows rows = self->form.rows;
    const int *next = self->steps;
    fc_column *row = rows == FC_SQL_SEQUENCE_ROWS ? &out->children[0] : out;
    if (!store_rows(self, &next, (size_t)count, row, bytes)) return false;
    if (rows == FC_SQL_TENSOR_ROWS) fc_column_end_tensor(out, &count, 1);
    if (rows == FC_SQL_SEQUENCE_ROWS) fc_column_end_row(out);
    return true;
}

bool fc_direct_compute(fc_direct *direct, fc_buffer *scratch, fc_column *out) {
    const fc_sql_table *table = direct->query->table;
    if (table && table->shared) return false; /* SQLite searches it by an index that lasts. */
    fc_direct_run *run = &direct->run;
    run->stages[0].count = table ? fc_sql_table_rows(table).count : 1;
    run->stride = run->stages[0].count + 1;
    run->most_text_bytes = find_array_bytes(direct);
    if (run->stride > run->most_text_bytes / sizeof *run->cells) return false;

    const size_t cell_count = (direct->step_count + FC_DIRECT_SPARE_ARRAYS) * run->stride;
    scratch->size = 0;
    run->cells = fc_buffer_extend(scratch, cell_count * sizeof *run->cells);
    const size_t rows = out->rows;
    size_t bytes = 0;
    if (!fc_direct_run_steps(run) || !store_value(direct, out, &bytes)) {
        fc_column_truncate(out, rows);
        return false;
    }
    direct->guard->unchecked_cells += cell_count;
    fc_budget_take_result(&direct->guard->budget, bytes);
    return true;
}
