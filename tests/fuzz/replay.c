/* Stands in for libFuzzer: gives the target each named file, and every beginning of it. */
#include "fuzz.h"

#include "base/file.h"

static void run_on_copy(const uint8_t *data, size_t size) {
    uint8_t *exact = fc_alloc(size, 1); /* So that a sanitizer sees any read past the end. */
    if (size) memcpy(exact, data, size);
    LLVMFuzzerTestOneInput(exact, size);
    free(exact);
}

int main(int count, char **paths) {
    for (int i = 1; i < count; i++) {
        fc_error err;
        fc_buffer input = {0};
        fprintf(stderr, "%s\n", paths[i]);
        if (fc_file_read(paths[i], FC_MIB, &input, &err) != FC_OK) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
        for (size_t size = 0; size <= input.size; size++)
            run_on_copy(input.data, size);
        fc_buffer_free(&input);
    }
    return count > 1 ? 0 : 1;
}
