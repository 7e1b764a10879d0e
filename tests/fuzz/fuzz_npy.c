/* One tensor from a .npy file. */
#include "fuzz.h"

#include "formats/tensors/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_value((fc_bytes){data, size}, fc_npy_read);
    return 0;
}
