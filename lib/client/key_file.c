#include "client/key_file.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#define MOST_BYTES (64 * FC_KIB)

static bool write_new_key(int file) {
    const fc_secret key = fc_secret_new();
    fc_buffer text = {0};
    for (size_t i = 0; i < sizeof key.bytes; i++)
        fc_buffer_printf(&text, "%02x", key.bytes[i]);
    fc_buffer_append_text(&text, "\n");
    const bool is_written = write(file, text.data, text.size) == (ssize_t)text.size;
    fc_buffer_free(&text);
    return is_written && fsync(file) == 0;
}

/* Unlike renaming, linking never replaces a key that a rival has made meanwhile. */
static fc_status create(const char *path, fc_error *err) {
    char *draft = fc_format("%s.XXXXXX", path);
    const int file = mkostemp(draft, O_CLOEXEC);
    fc_status status = FC_OK;
    if (file < 0 || !write_new_key(file) || (link(draft, path) != 0 && errno != EEXIST))
        status = fc_fail_errno(err, FC_ERR_INPUT, "cannot make %s", path);
    if (file >= 0) {
        close(file);
        unlink(draft);
    }
    if (status == FC_OK) status = fc_folder_sync(dirname(draft), err);
    free(draft);
    return status;
}

static bool is_space(uint8_t byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

fc_status fc_key_file_read(const char *path, fc_secret *key, fc_error *err) {
    fc_buffer content = {0};
    fc_status status = access(path, F_OK) != 0 && errno == ENOENT ? create(path, err) : FC_OK;
    if (status == FC_OK) status = fc_file_read(path, MOST_BYTES, &content, err);
    if (status == FC_OK && content.size < sizeof key->bytes)
        status = fc_fail(err, FC_ERR_INPUT,
                         "%s has %zu bytes, and a key needs %zu or more: name a file that does "
                         "not exist, and fedcast makes one",
                         path, content.size, sizeof key->bytes);
    while (content.size > 0 && is_space(content.data[content.size - 1]))
        content.size--;
    if (status == FC_OK) *key = fc_secret_of(fc_buffer_bytes(&content));
    fc_buffer_free(&content);
    return fc_wrap(err, status, "--key-file");
}
