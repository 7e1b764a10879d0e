#include "base/digest.h"

#include "base/memory.h"

#include <stdio.h>
#include <xxhash.h>

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* The same digests, from the CPU's widest vectors. */
#endif

uint64_t fc_digest(fc_bytes bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}

fc_digester *fc_digester_new(void) {
    XXH3_state_t *state = XXH3_createState();
    if (!state) fc_out_of_memory("a digest", 0);
    XXH3_64bits_reset(state);
    return (fc_digester *)state;
}

void fc_digester_add(fc_digester *digester, fc_bytes bytes) {
    XXH3_64bits_update((XXH3_state_t *)digester, bytes.data, bytes.size);
}

uint64_t fc_digester_finish(fc_digester *digester) {
    const uint64_t digest = XXH3_64bits_digest((XXH3_state_t *)digester);
    XXH3_freeState((XXH3_state_t *)digester);
    return digest;
}

fc_status fc_digest_file(const char *path, uint64_t *digest, fc_error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file) return fc_fail_errno(err, FC_ERR_INPUT, "%s", path);
    const size_t block_size = 256 * FC_KIB;
    uint8_t *block = fc_alloc(block_size, 1);
    fc_digester *digester = fc_digester_new();
    for (size_t size; (size = fread(block, 1, block_size, file)) > 0;)
        fc_digester_add(digester, (fc_bytes){block, size});
    fc_status status = ferror(file) ? fc_fail_errno(err, FC_ERR_INPUT, "%s", path) : FC_OK;

    *digest = fc_digester_finish(digester);
    free(block);
    fclose(file);
    return status;
}
