/* One value from a safetensors file. */
#include "fuzz.h"

#include "formats/tensors/safetensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_value((fc_bytes){data, size}, fc_safetensors_read);
    return 0;
}
