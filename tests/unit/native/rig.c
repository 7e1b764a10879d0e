#include "rig.h"

#include "formats/json/value.h"

static fc_type *parse(const char *text) {
    fc_error err;
    fc_type *type;
    assert_ok(fc_type_parse(text, &type, &err));
    return type;
}

fc_status rig_try_open(rig *self, const char *type, const char *symbol, fc_error *err) {
    fc_type_free(self->spec.type);
    self->spec.type = parse(type);
    self->spec.symbol = (char *)symbol;
    return fc_computation_open(&self->spec, &self->policy, self->calls.pulse, &self->computation,
                               err);
}

void rig_open(rig *self, const char *type, const char *symbol) {
    fc_error err;
    if (!self->spec.library && !self->spec.library_path) self->spec.library_path = PLUGIN;
    self->spec.engine = FC_ENGINE_NATIVE;
    self->calls.count = 1;
    assert_ok(rig_try_open(self, type, symbol, &err));
}

void rig_close(rig *self) {
    fc_computation_close(self->computation);
    for (size_t i = 0; i < FC_MAX_ARGUMENTS; i++)
        fc_column_free(self->arguments[i]);
    fc_column_free(self->results);
    fc_failures_free(&self->failures);
    fc_buffer_free(&self->text);
    fc_type_free(self->spec.type);
}

/* The array is split here because there is no type for a sequence of sequences. */
static void read_rows(const char *array, fc_column *column) {
    fc_error err;
    const char *row = array + 1;
    int depth = 0;
    for (const char *at = row; depth >= 0; at++) {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (depth > 0 || (depth == 0 && *at != ',')) continue;
        assert_ok(
            fc_json_read_value((fc_bytes){(const uint8_t *)row, (size_t)(at - row)}, column, &err));
        row = at + 1;
    }
}

void rig_argument(rig *self, size_t index, const char *type, const char *rows, bool shared) {
    fc_type *parsed = parse(type);
    fc_column_free(self->arguments[index]);
    fc_column *column = self->arguments[index] = fc_column_new(parsed);
    fc_type_free(parsed);
    read_rows(rows, column);
    self->calls.arguments[index] = (fc_argument){.column = column, .shared = shared};
    self->calls.argument_count = FC_MAX(self->calls.argument_count, index + 1);
    if (!shared) self->calls.count = column->rows;
}

size_t rig_map(rig *self) {
    fc_error err;
    size_t done;
    if (!self->results) self->results = fc_column_new(fc_type_result(self->spec.type));
    fc_column_truncate(self->results, 0);
    fc_failures_clear(&self->failures);
    assert_ok(fc_computation_map(self->computation, &self->calls, self->results, &self->failures,
                                 &done, &err));
    assert_int_equal(self->results->rows + self->failures.count, done);
    return done;
}

const char *rig_outcomes(rig *self) {
    const size_t done = rig_map(self);
    self->text.size = 0;
    for (size_t call = 0, failed = 0; call < done; call++) {
        if (call) fc_buffer_append_text(&self->text, " | ");
        if (failed < self->failures.count && fc_failures_position(&self->failures, failed) == call)
            fc_buffer_printf(&self->text, "!%s", fc_failures_cause(&self->failures, failed++));
        else
            fc_json_write_value(self->results, call - failed, &self->text);
    }
    return fc_buffer_text(&self->text);
}
