#include "base/file.h"
#include "contract/contract.h"

int main(void) {
    fc_error err;
    char *folder;
    assert_ok(fc_temp_folder(&folder, &err));
    const fc_queue_options options = {.folder = folder, .name_space = "contract"};
    const int failed = contract_run_on("embedded", options, true);
    fc_folder_remove(folder);
    free(folder);
    return failed;
}
