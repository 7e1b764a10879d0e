#include "formats/ledger_file.h"

#include "base/file.h"
#include "formats/value_file.h"

#include <errno.h>
#include <unistd.h>

#define MOST_BYTES FC_MIB

/* NULL for a stream. */
static char *beside_target(const char *path) {
    char *target = fc_path_is_stream(path) ? NULL : fc_path_of_output(path);
    char *beside = target ? fc_format("%s" FC_LEDGER_EXTENSION, target) : NULL;
    free(target);
    return beside;
}

/* Stores of data, such as git-annex, turn both files into links to other names. */
fc_status fc_ledger_file_read(const char *path, fc_buffer *ledger, fc_error *err) {
    char *beside = beside_target(path);
    if (!beside || access(beside, F_OK) != 0) {
        free(beside);
        beside = fc_format("%s" FC_LEDGER_EXTENSION, path);
    }
    const bool exists = access(beside, F_OK) == 0;
    const size_t size = ledger->size;
    fc_status status = exists ? fc_file_read(beside, MOST_BYTES, ledger, err) : FC_OK;
    if (status == FC_OK && exists && ledger->size == size)
        status = fc_fail(err, FC_ERR_INPUT, "%s: the record of spent privacy is empty", beside);
    free(beside);
    return status;
}

fc_status fc_ledger_file_begin(const char *path, fc_bytes ledger, fc_error *err) {
    char *beside = ledger.size > 0 ? beside_target(path) : NULL;
    const fc_status status = beside ? fc_value_file_save_text(beside, ledger, err) : FC_OK;
    free(beside);
    return status;
}

fc_status fc_ledger_file_finish(const char *path, fc_bytes ledger, fc_error *err) {
    char *beside = ledger.size == 0 ? beside_target(path) : NULL;
    fc_status status = FC_OK;
    if (beside && access(beside, F_OK) == 0 && unlink(beside) != 0)
        status = fc_fail(err, FC_ERR_INPUT, "%s is of an earlier run, and cannot be removed: %s",
                         beside, strerror(errno));
    free(beside);
    return status;
}
