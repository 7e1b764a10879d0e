/* One tf.train.Example message. */
#include "fuzz.h"

#include "formats/tff/example.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_bytes input = {data, size};
    fc_column *column = fc_fuzz_take_column(&input);
    if (!column) return 0;
    fc_error err = {0};
    fc_example_parser *parser = NULL;
    if (fc_fuzz_accepted(fc_example_parser_new(column, &parser, &err), &err) &&
        fc_fuzz_accepted(fc_example_parse(parser, input, &err), &err)) {
        assert(column->rows == 1);
        fc_fuzz_check_column(column);
    }
    fc_example_parser_free(parser);
    fc_column_free(column);
    return 0;
}
