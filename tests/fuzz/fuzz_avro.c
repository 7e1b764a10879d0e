/* Clients from an Avro container, as records and as rows to be grouped. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_clients((fc_bytes){data, size}, "avro", NULL);
    fc_fuzz_clients((fc_bytes){data, size}, "avro", "user");
    return 0;
}
