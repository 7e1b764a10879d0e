#include "messages/results.h"

#include "base/short_bytes.h"
#include "values/column_codec.h"

fc_results fc_results_new(const fc_type *type) {
    return (fc_results){.ids = fc_column_new_texts(), .values = fc_column_new(type)};
}

void fc_results_clear(fc_results *results) {
    fc_column_truncate(results->ids, 0);
    fc_failures_clear(&results->failures);
    fc_column_truncate(results->values, 0);
}

void fc_results_free(fc_results *results) {
    fc_column_free(results->ids);
    fc_failures_free(&results->failures);
    fc_column_free(results->values);
    *results = (fc_results){0};
}

size_t fc_results_bytes(const fc_results *results) {
    return fc_column_bytes(results->ids) + results->failures.causes.size +
           fc_column_bytes(results->values);
}

static void put_ids(const fc_column *ids, fc_buffer *out) {
    fc_wire_begin_array(out, ids->rows);
    const fc_column from = *ids; /* No byte written can change a copy, so it stays in registers. */
    fc_buffer_reserve(out, from.data.size + (from.rows + 1) * FC_WIRE_MAX_LONG_BYTES);
    uint8_t *at = out->data + out->size;
    for (size_t row = 0; row < from.rows; row++) {
        const fc_bytes id = fc_column_text(&from, row);
        at = fc_wire_write_long(at, (int64_t)id.size);
        fc_copy_short(at, id.data, id.size);
        at += id.size;
    }
    out->size = (size_t)(at - out->data);
    fc_wire_end_array(out);
}

static void get_ids(fc_wire *wire, fc_column *ids) {
    fc_wire in = *wire;
    for (size_t block; (block = fc_wire_get_block(&in)) > 0; ids->rows += block) {
        size_t *ends = fc_buffer_extend(&ids->text_ends, block * sizeof *ends);
        for (size_t i = 0; i < block; i++) {
            const fc_bytes id = fc_wire_get_bytes(&in);
            uint8_t *to = fc_buffer_extend(&ids->data, id.size);
            ends[i] = ids->data.size;
            fc_copy_short(to, id.data, id.size);
        }
    }
    *wire = in;
}

void fc_results_encode(const fc_results *results, fc_buffer *out) {
    const fc_failures *failures = &results->failures;
    put_ids(results->ids, out);
    fc_wire_begin_array(out, failures->count);
    for (size_t i = 0; i < failures->count; i++) {
        fc_wire_put_long(out, (int64_t)fc_failures_position(failures, i));
        fc_wire_put_bytes(out, fc_bytes_of(fc_failures_cause(failures, i)));
    }
    fc_wire_end_array(out);
    fc_column_encode(results->values, 0, results->values->rows, out);
}

/* Gives one more than the last position. */
static size_t get_failures(fc_wire *in, fc_failures *failures) {
    int64_t next = 0;
    for (size_t block; (block = fc_wire_get_block(in)) > 0;) {
        for (; block > 0 && !in->broken; block--) {
            const int64_t position = fc_wire_get_long(in);
            const fc_bytes text = fc_wire_get_bytes(in);
            if (position < next || position > INT32_MAX) {
                fc_wire_break(in);
                break;
            }
            char *cause = fc_strndup((const char *)text.data, text.size);
            fc_failures_add(failures, (size_t)position, cause);
            free(cause);
            next = position + 1;
        }
    }
    return (size_t)next;
}

fc_status fc_results_decode(fc_bytes bytes, fc_results *results, fc_error *err) {
    fc_results_clear(results);
    fc_wire in = fc_wire_over(bytes);
    get_ids(&in, results->ids);
    const size_t failures_end = get_failures(&in, &results->failures);
    fc_status status = fc_column_decode(&in, results->values, err);
    if (status != FC_OK) return status;
    const size_t members = results->failures.count + results->values->rows;
    const bool ids_match = results->ids->rows == 0 || results->ids->rows == members;
    if (fc_wire_finished(&in) && failures_end <= members && ids_match) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "damaged results");
}

void fc_page_encode(const fc_column *ids, const fc_column *data, fc_buffer *out) {
    put_ids(ids, out);
    fc_column_encode(data, 0, data->rows, out);
}

fc_status fc_page_decode(fc_bytes bytes, size_t clients, fc_column *ids, fc_column *data,
                         fc_error *err) {
    const size_t rows = ids->rows + clients;
    fc_wire in = fc_wire_over(bytes);
    get_ids(&in, ids);
    fc_status status = fc_column_decode(&in, data, err);
    if (status != FC_OK) return status;
    if (fc_wire_finished(&in) && ids->rows == rows && data->rows == rows) return FC_OK;
    return fc_fail(err, FC_ERR_CORRUPT, "a damaged page of clients");
}
