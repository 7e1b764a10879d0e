/* Clients from a .json file, which is LEAF or JSON Lines by its first key. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "json", NULL);
    return 0;
}
