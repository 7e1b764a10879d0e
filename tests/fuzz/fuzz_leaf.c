/* Clients from a .json file, which is LEAF, JSON Lines or one array, whole and as rows. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "json", NULL);
    fc_fuzz_clients((fc_bytes){data, size}, "json", "user");
    return 0;
}
