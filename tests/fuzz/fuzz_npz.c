/* One value from a .npz file. */
#include "fuzz.h"

#include "formats/tensors/npz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_value((fc_bytes){data, size}, fc_npz_read);
    return 0;
}
