/* One value from JSON. */
#include "fuzz.h"

#include "formats/value_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_value((fc_bytes){data, size}, fc_value_file_read);
    return 0;
}
