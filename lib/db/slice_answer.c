#include "db/slice_answer.h"

#include "values/column_codec.h"

#include <assert.h>

/* The first byte. What follows is a cause with its terminator, a row's elements as they lie in
 * memory, or an encoded row. */
enum { FAILURE, ELEMENTS, ENCODED };

static bool has_only_elements(const fc_column *values) {
    return values->kind == FC_TYPE_TENSOR && !values->ragged && !values->optional &&
           values->dtype != FC_STR && values->row_elements > 0;
}

void fc_answer_encode_next(fc_answer_walk *walk, fc_buffer *out) {
    const fc_column *values = walk->values;
    if (walk->failure < walk->failures->count &&
        fc_failures_position(walk->failures, walk->failure) == walk->row + walk->failure) {
        const char *cause = fc_failures_cause(walk->failures, walk->failure++);
        *FC_PUSH(uint8_t, out) = FAILURE;
        fc_buffer_append(out, cause, strlen(cause) + 1);
    } else if (has_only_elements(values)) {
        *FC_PUSH(uint8_t, out) = ELEMENTS;
        fc_buffer_append(out, fc_column_elements(values, walk->row++),
                         values->row_elements * values->element_size);
    } else {
        *FC_PUSH(uint8_t, out) = ENCODED;
        fc_column_encode(values, walk->row++, 1, out);
    }
}

void fc_answer_decode(fc_bytes answer, size_t position, fc_column *values, fc_failures *failures) {
    const fc_bytes content = {answer.data + 1, answer.size - 1};
    if (answer.data[0] == FAILURE) {
        fc_failures_add(failures, position, (const char *)content.data);
    } else if (answer.data[0] == ELEMENTS) {
        assert(content.size == values->row_elements * values->element_size);
        fc_buffer_append(&values->data, content.data, content.size);
        fc_column_end_row(values);
    } else {
        fc_wire in = fc_wire_over(content);
        fc_error damage;
        const fc_status status = fc_column_decode(&in, values, &damage);
        assert(status == FC_OK);
        (void)status;
    }
}

bool fc_answer_names_a_flag(fc_bytes answer) {
    return answer.data[0] == FAILURE && strstr((const char *)answer.data + 1, "(--client-");
}
