/* An encoded column, decoded twice so that the second lands after other rows. */
#include "fuzz.h"

#include "values/column_codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_bytes input = {data, size};
    fc_column *column = fc_fuzz_take_column(&input);
    for (int pass = 0; column && pass < 2; pass++) {
        fc_error err = {0};
        fc_wire in = fc_wire_over(input);
        const size_t rows = column->rows;
        if (!fc_fuzz_accepted(fc_column_decode(&in, column, &err), &err))
            assert(column->rows == rows);
        fc_fuzz_check_column(column);
    }
    fc_column_free(column);
    return 0;
}
