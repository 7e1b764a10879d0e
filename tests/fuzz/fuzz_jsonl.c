/* Clients from JSON Lines. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "jsonl", NULL);
    return 0;
}
