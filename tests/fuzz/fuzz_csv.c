/* Clients from CSV, grouped by the column "id". */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "csv", "id");
    return 0;
}
