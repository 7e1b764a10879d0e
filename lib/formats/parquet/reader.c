#include "formats/parquet/reader.h"

#include "base/text.h"
#include "formats/arrow/table.h"
#include "formats/parquet/module.h"

#include <sys/stat.h>
#include <unistd.h>

/* Starts as {0}. */
typedef struct parquet_file {
    const fc_parquet_module *module;
    FILE *stream;
    fc_parquet_reader *reader;
    struct ArrowSchema schema;
    fc_arrow_table table;
} parquet_file;

static fc_status fail_library(const fc_error *cause, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "cannot be read as Parquet: %s",
                   fc_quote(fc_bytes_of(cause->message)).text);
}

/* The list of a file's columns is at its end, so a pipe is copied first. */
static fc_status open_stream(const fc_client_source *file, FILE **stream, fc_error *err) {
    struct stat about;
    const bool is_named = strcmp(file->path, "-") != 0;
    if (is_named && stat(file->path, &about) != 0)
        return fc_fail_errno(err, FC_ERR_INPUT, "cannot be opened");
    if (!is_named || !S_ISREG(about.st_mode))
        return fc_input_copy(file->path, file->pulse, stream, err);
    *stream = fopen(file->path, "rbe");
    return *stream ? FC_OK : fc_fail_errno(err, FC_ERR_INPUT, "cannot be opened");
}

static bool has_mark(int descriptor, off_t offset, const char *mark) {
    char found[sizeof FC_PARQUET_MAGIC] = "";
    return pread(descriptor, found, sizeof found - 1, offset) > 0 && strcmp(found, mark) == 0;
}

static fc_status check_marks(int descriptor, fc_error *err) {
    const off_t size = lseek(descriptor, 0, SEEK_END), mark_size = sizeof FC_PARQUET_MAGIC - 1;
    if (size == 0) return fc_fail(err, FC_ERR_INPUT, "the file is empty");
    if (has_mark(descriptor, 0, "PARE"))
        return fc_fail(err, FC_ERR_INPUT, "encrypted Parquet cannot be read");
    if (!has_mark(descriptor, 0, FC_PARQUET_MAGIC))
        return fc_fail(err, FC_ERR_INPUT,
                       "not a Parquet file, which begins with " FC_PARQUET_MAGIC
                       "; if it was compressed as a whole, unpack it");
    if (size == mark_size || !has_mark(descriptor, size - mark_size, FC_PARQUET_MAGIC))
        return fc_fail(err, FC_ERR_INPUT, "the file is cut short: it has no Parquet footer");
    return FC_OK;
}

static fc_status open_batches(void *context, fc_arrow_field *root, struct ArrowArrayStream *out,
                              fc_error *err) {
    const parquet_file *self = context;
    fc_buffer leaves = {0};
    fc_arrow_field_narrow(root, &leaves);
    fc_error cause;
    const bool opened = self->module->read(self->reader, FC_ITEMS(const int, &leaves),
                                           FC_ITEM_COUNT(int, &leaves), out, &cause);
    fc_buffer_free(&leaves);
    return opened ? FC_OK : fail_library(&cause, err);
}

static fc_status open_reader(const fc_client_source *file, parquet_file *self, fc_error *err) {
    fc_status status = fc_parquet_module_load(&self->module, err);
    if (status != FC_OK) return status;
    status = open_stream(file, &self->stream, err);
    if (status != FC_OK) return status;
    status = check_marks(fileno(self->stream), err);
    if (status != FC_OK) return status;
    fc_error cause;
    if (!self->module->open_reader(fileno(self->stream), &self->reader, &self->schema, &cause))
        return fail_library(&cause, err);
    return FC_OK;
}

static fc_status open_file(const fc_client_source *file, parquet_file *self, fc_error *err) {
    self->table = (fc_arrow_table){fc_source_name(file), &self->schema, open_batches,          self,
                                   file->pulse,          file->notes,   .may_read_ahead = true};
    return fc_wrap(err, open_reader(file, self, err), "%s", self->table.name);
}

static void close_file(parquet_file *self) {
    if (self->schema.release) self->schema.release(&self->schema);
    if (self->reader) self->module->free_reader(self->reader);
    if (self->stream) fclose(self->stream);
}

fc_status fc_parquet_clients_read(const fc_client_source *file, const fc_client_sink *sink,
                                  fc_error *err) {
    parquet_file self = {0};
    fc_status status = open_file(file, &self, err);
    if (status == FC_OK) status = fc_arrow_clients_read(&self.table, sink, err);
    close_file(&self);
    return status;
}

fc_status fc_parquet_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                       fc_error *err) {
    parquet_file self = {0};
    fc_status status = open_file(file, &self, err);
    if (status == FC_OK) status = fc_arrow_client_type_guess(&self.table, out, err);
    close_file(&self);
    return status;
}

fc_status fc_parquet_rows_read(const fc_client_source *file, fc_row_sink *sink, fc_error *err) {
    parquet_file self = {0};
    fc_status status = open_file(file, &self, err);
    if (status == FC_OK) status = fc_arrow_rows_read(&self.table, file->client_column, sink, err);
    close_file(&self);
    return status;
}

fc_status fc_parquet_fields_guess(const fc_client_source *file, fc_buffer *guesses, fc_error *err) {
    parquet_file self = {0};
    fc_status status = open_file(file, &self, err);
    if (status == FC_OK) status = fc_arrow_fields_guess(&self.table, guesses, err);
    close_file(&self);
    return status;
}
