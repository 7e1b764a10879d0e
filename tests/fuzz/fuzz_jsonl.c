/* Clients from JSON Lines, whole and as rows to be grouped. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "jsonl", NULL);
    fc_fuzz_clients((fc_bytes){data, size}, "jsonl", "user");
    return 0;
}
