/* The payloads that hold many clients: results, and pages of two clients. */
#include "fuzz.h"

#include "messages/results.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_bytes input = {data, size};
    fc_results results = {.values = fc_fuzz_take_column(&input)};
    if (!results.values) return 0;
    results.ids = fc_column_new_texts();

    fc_error err = {0};
    if (fc_fuzz_accepted(fc_results_decode(input, &results, &err), &err)) {
        const fc_failures *failures = &results.failures;
        for (size_t i = 0; i < failures->count; i++)
            assert(fc_failures_position(failures, i) < failures->count + results.values->rows);
        fc_fuzz_check_column(results.values);
    }
    fc_results_clear(&results);
    if (fc_fuzz_accepted(fc_page_decode(input, 2, results.ids, results.values, &err), &err)) {
        assert(results.ids->rows == 2 && results.values->rows == 2);
        fc_fuzz_check_column(results.values);
    }
    fc_results_free(&results);
    return 0;
}
