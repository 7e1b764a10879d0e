/* One value through an index of safetensors, whose shards are the tests' fixtures. */
#include "fuzz.h"

#include "base/file.h"
#include "formats/tensors/shards.h"

#include <unistd.h>

static void add_link(const char *folder, const char *name, const char *target) {
    char *path = fc_format("%s/%s", folder, name);
    if (symlink(target, path) != 0) abort();
    free(path);
}

static fc_status read_beside_shards(const char *index, fc_column *value, fc_error *err) {
    char *folder;
    if (fc_temp_folder(&folder, err) != FC_OK) abort();
    add_link(folder, "model" FC_SHARDS_EXTENSION, index);
    add_link(folder, "1", FC_FUZZ_JOBS "/../../fixtures/binary/model.safetensors");
    add_link(folder, "2", FC_FUZZ_JOBS "/../../fixtures/binary/lone.safetensors");
    const fc_status status = fc_shards_read(folder, value, err);
    fc_folder_remove(folder);
    free(folder);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_fuzz_value((fc_bytes){data, size}, read_beside_shards);
    return 0;
}
