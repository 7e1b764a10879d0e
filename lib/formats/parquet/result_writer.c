#include "formats/parquet/result_writer.h"

#include "base/text.h"
#include "formats/arrow/builder.h"
#include "formats/escaped_text.h"
#include "formats/parquet/module.h"

#define FORMAT_VERSION "1"

/* Only the rows decide where a group ends, so the bytes do not depend on how results arrive. */
#define GROUP_BYTES (4 * FC_MIB)
enum { GROUP_ROWS = 1 << 17 };

enum { LABEL_COLUMN, VALUE_COLUMN, ERROR_COLUMN, EPSILON_COLUMN = ERROR_COLUMN };

typedef struct results {
    const fc_parquet_module *module;
    fc_parquet_writer *writer;
    fc_arrow_builder *rows;
    fc_draft *draft;
    fc_status fault; /* The draft's. */
    fc_error cause;
} results;

static bool write_bytes(void *context, const void *data, size_t size) {
    results *self = context;
    if (self->fault == FC_OK)
        self->fault = fc_draft_write(self->draft, (fc_bytes){data, size}, &self->cause);
    return self->fault == FC_OK;
}

/* The status of a call to the module that left its words in `err`. */
static fc_status outcome(const results *self, bool succeeded, fc_error *err) {
    if (self->fault != FC_OK) return fc_fail(err, self->fault, "%s", self->cause.message);
    if (succeeded) return FC_OK;
    const fc_quoted words = fc_quote(fc_bytes_of(err->message));
    return fc_fail(err, FC_ERR_SYSTEM, "%s: cannot write Parquet: %s", self->draft->path,
                   words.text);
}

static fc_arrow_builder *new_builder(const fc_type *type, bool by_round, bool has_epsilon) {
    fc_type *label, *number;
    fc_error unused;
    if (fc_type_new_tensor(by_round ? FC_INT64 : FC_STR, NULL, 0, &label, &unused) != FC_OK ||
        fc_type_new_tensor(FC_FLOAT64, NULL, 0, &number, &unused) != FC_OK)
        abort();
    const fc_arrow_column rounds[] = {
        {"round", label, false}, {"output", type, false}, {"epsilon", number, false}};
    const fc_arrow_column clients[] = {
        {"client_id", label, false}, {"result", type, true}, {"error", label, true}};
    fc_arrow_builder *builder =
        by_round ? fc_arrow_builder_new(rounds, FC_COUNT_OF(rounds) - !has_epsilon)
                 : fc_arrow_builder_new(clients, FC_COUNT_OF(clients));
    fc_type_free(label);
    fc_type_free(number);
    return builder;
}

static void free_file(void *file) {
    results *self = file;
    if (!self) return;
    self->module->free_writer(self->writer);
    fc_arrow_builder_free(self->rows);
    free(self);
}

static fc_status open_file(fc_draft *draft, const fc_type *type, bool by_round, bool has_epsilon,
                           void **out, fc_error *err) {
    const fc_parquet_module *module;
    const fc_status status = fc_parquet_module_load(&module, err);
    if (status != FC_OK) return fc_wrap(err, status, "%s", draft->path);
    results *self = *out = fc_alloc(1, sizeof *self);
    *self = (results){
        .module = module, .rows = new_builder(type, by_round, has_epsilon), .draft = draft};
    const char *const notes[] = {"fedcast.format",
                                 FORMAT_VERSION,
                                 "fedcast.type",
                                 fc_type_compact(type),
                                 FC_ESCAPED_KEY,
                                 FC_ESCAPED_VALUE,
                                 NULL};
    struct ArrowSchema schema;
    fc_arrow_builder_schema(self->rows, notes, &schema);
    return outcome(self, module->open_writer(&schema, write_bytes, self, &self->writer, err), err);
}

static fc_status write_group(results *self, fc_error *err) {
    struct ArrowArray batch;
    fc_arrow_builder_take(self->rows, &batch);
    return outcome(self, self->module->write(self->writer, &batch, err), err);
}

static fc_status end_row(results *self, fc_error *err) {
    const bool is_full = fc_arrow_builder_rows(self->rows) == GROUP_ROWS ||
                         fc_arrow_builder_bytes(self->rows) >= GROUP_BYTES;
    return is_full ? write_group(self, err) : FC_OK;
}

static fc_status add_clients(void *file, const fc_column *ids, const fc_column *values,
                             const fc_failures *failures, fc_error *err) {
    results *self = file;
    fc_status status = FC_OK;
    for (size_t i = 0, failed = 0; i < ids->rows && status == FC_OK; i++) {
        fc_arrow_builder_add_text(self->rows, LABEL_COLUMN, fc_column_text(ids, i));
        if (failed < failures->count && fc_failures_position(failures, failed) == i) {
            fc_arrow_builder_add_null(self->rows, VALUE_COLUMN);
            fc_arrow_builder_add_text(self->rows, ERROR_COLUMN,
                                      fc_bytes_of(fc_failures_cause(failures, failed++)));
        } else {
            fc_arrow_builder_add(self->rows, VALUE_COLUMN, values, i - failed);
            fc_arrow_builder_add_null(self->rows, ERROR_COLUMN);
        }
        status = end_row(self, err);
    }
    return status;
}

static fc_status add_round(void *file, int64_t round, const fc_column *output,
                           const double *epsilon, fc_error *err) {
    results *self = file;
    fc_arrow_builder_add_int64(self->rows, LABEL_COLUMN, round);
    fc_arrow_builder_add(self->rows, VALUE_COLUMN, output, 0);
    if (epsilon) fc_arrow_builder_add_float64(self->rows, EPSILON_COLUMN, *epsilon);
    return end_row(self, err);
}

static fc_status finish(void *file, fc_error *err) {
    results *self = file;
    const fc_status status = fc_arrow_builder_rows(self->rows) ? write_group(self, err) : FC_OK;
    return status == FC_OK ? outcome(self, self->module->finish(self->writer, err), err) : status;
}

const fc_result_writer fc_parquet_result_writer = {open_file, add_clients, add_round, finish,
                                                   free_file};
