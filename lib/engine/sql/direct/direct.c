#include "engine/sql/direct/direct.h"

#include "engine/sql/direct/plan.h"
#include "values/scalar.h"

/* The first version that has not been compared with this code. */
enum { UNTESTED_SQLITE = 3055000 };

/* For the cells of one call, and again for their texts. It keeps a call to a few milliseconds. */
#define MOST_BYTES (8 * FC_MIB)

/* More than SQLite needs for an empty sorter and temporary table. */
#define SQLITE_STEP_BYTES (256 * FC_KIB)

struct fc_direct {
    fc_direct_plan plan;
    fc_direct_arrays arrays;
    fc_sql_guard *guard;
    fc_sql_form form;
    int steps[FC_DIRECT_MAX_RESULTS]; /* That give the form's columns. */
};

static bool plan_result(fc_direct *self, const fc_sql_reader *reader) {
    const fc_sql_form *form = &self->form;
    if (form->rows == FC_SQL_TENSOR_ROWS || form->is_nested ||
        form->column_count > FC_DIRECT_MAX_RESULTS)
        return false;
    for (size_t i = 0; i < form->column_count; i++) {
        const fc_type *type = fc_sql_column_type(form, i);
        self->steps[i] = self->plan.results.steps[fc_sql_reader_position(reader, i)];
        const bool is_text = self->plan.steps[self->steps[i]].type == SQLITE_TEXT;
        if (fc_type_rank(type) != 0 || is_text != (fc_type_dtype(type) == FC_STR)) return false;
    }
    return true;
}

fc_direct *fc_direct_new(const char *sql, const fc_sql_form *form, const fc_sql_reader *reader,
                         const fc_sql_parameter *parameter, fc_sql_guard *guard) {
    if (sqlite3_libversion_number() >= UNTESTED_SQLITE) return NULL;
    fc_direct *self = fc_alloc(1, sizeof *self);
    self->guard = guard;
    self->form = *form;
    if (fc_direct_parse(sql, parameter, guard->db, &self->plan) && plan_result(self, reader))
        return self;
    free(self);
    return NULL;
}

void fc_direct_free(fc_direct *direct) {
    free(direct);
}

/* What one array's cells may take, and its texts. It is so little that SQLite would not pass the
 * call's bounds either, even if each step held two copies of them in each of the most results. */
static size_t find_array_bytes(const fc_budget *budget, size_t array_count) {
    size_t left = budget->disk_bytes ? budget->disk_bytes : SIZE_MAX;
    const size_t used = FC_MIN((size_t)FC_MAX(budget->memory, 0), budget->memory_bytes);
    if (budget->memory_bytes) left = FC_MIN(left, budget->memory_bytes - used);
    left -= FC_MIN(left, array_count * SQLITE_STEP_BYTES);
    return FC_MIN(left / 4 / FC_DIRECT_MAX_RESULTS, MOST_BYTES) / array_count;
}

/* Adds to *bytes what the reader would count. False if a cell does not fit. */
static bool store(const fc_direct_cell *cells, int type, size_t count, fc_column *out,
                  size_t *bytes) {
    const bool is_exact = out->dtype == (type == SQLITE_FLOAT ? FC_FLOAT64 : FC_INT64);
    for (const fc_direct_cell *value = cells; value < cells + count; value++) {
        if (!value->is_present) {
            if (!out->optional) return false;
            fc_column_add_missing(out);
            *bytes += fc_column_least_bytes(out->type, NULL);
            continue;
        }
        out->rows++;
        *bytes += type == SQLITE_TEXT ? value->size + sizeof(size_t) : out->element_size;
        if (type == SQLITE_TEXT) {
            fc_column_add_text(out, (fc_bytes){value->text, value->size});
        } else if (is_exact) {
            *FC_PUSH(int64_t, &out->data) = value->integer;
        } else {
            void *element = fc_column_add_elements(out, 1);
            if (type == SQLITE_FLOAT ? !fc_scalar_from_double(out->dtype, value->real, element)
                                     : !fc_scalar_from_int64(out->dtype, value->integer, element))
                return false;
        }
    }
    return true;
}

static bool store_value(const fc_direct *self, fc_column *out, size_t *bytes) {
    const size_t count = self->arrays.counts[self->plan.results.rows];
    const bool is_sequence = self->form.rows == FC_SQL_SEQUENCE_ROWS;
    if (!is_sequence && count != 1) return false;
    fc_column *row = is_sequence ? out->children : out;
    fc_column *fields = self->form.has_fields ? row->children : row;
    for (size_t i = 0; i < self->form.column_count; i++) {
        const fc_direct_cell *cells =
            self->arrays.cells + (size_t)self->steps[i] * self->arrays.stride;
        if (!store(cells, self->plan.steps[self->steps[i]].type, count, &fields[i], bytes))
            return false;
    }
    if (self->form.has_fields) row->rows += count;
    if (is_sequence) fc_column_end_row(out);
    return true;
}

bool fc_direct_compute(fc_direct *direct, fc_buffer *scratch, fc_column *out) {
    fc_direct_arrays *arrays = &direct->arrays;
    const size_t array_count = (size_t)direct->plan.step_count + FC_DIRECT_SPARE_ARRAYS;
    const size_t array_bytes = find_array_bytes(&direct->guard->budget, array_count);
    arrays->stride = fc_sql_table_rows(direct->plan.table).count + 1;
    if (arrays->stride > array_bytes / sizeof *arrays->cells) return false;

    scratch->size = 0;
    arrays->cells = fc_buffer_extend(scratch, array_count * arrays->stride * sizeof *arrays->cells);
    const size_t rows = out->rows;
    size_t bytes = 0;
    if (!fc_direct_run(&direct->plan, array_bytes, arrays) || !store_value(direct, out, &bytes)) {
        fc_column_truncate(out, rows);
        return false;
    }
    direct->guard->unchecked_cells += array_count * arrays->stride;
    fc_budget_take_result(&direct->guard->budget, bytes);
    return true;
}
