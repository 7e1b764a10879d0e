#include "engine/python/bundle.h"

#include "base/file.h"
#include "base/text.h"
#include "values/wire.h"

#include <assert.h>
#include <limits.h>

enum { BUNDLE_VERSION = 1 };

static int compare_names(const void *a, const void *b) {
    return strcmp(((const fc_bundle_file *)a)->name, ((const fc_bundle_file *)b)->name);
}

void fc_bundle_write(fc_bundle_file *files, size_t count, fc_buffer *out) {
    qsort(files, count, sizeof *files, compare_names);
    fc_wire_put_long(out, BUNDLE_VERSION);
    fc_wire_begin_array(out, count);
    for (size_t i = 0; i < count; i++) {
        fc_wire_put_bytes(out, fc_bytes_of(files[i].name));
        fc_wire_put_bytes(out, fc_buffer_bytes(&files[i].content));
    }
    fc_wire_end_array(out);
}

bool fc_bundle_admits_name(fc_bytes name) {
    if (name.size == 0 || name.size > PATH_MAX / 2 || memchr(name.data, '\0', name.size))
        return false;
    for (size_t start = 0, end; start <= name.size; start = end + 1) {
        for (end = start; end < name.size && name.data[end] != '/'; end++) {
        }
        const size_t size = end - start;
        if (size > NAME_MAX || (size <= 2 && memcmp(name.data + start, "..", size) == 0))
            return false;
    }
    return true;
}

/* Gives the number of files, which then follow. */
static size_t begin_reading(fc_wire *in) {
    if (fc_wire_get_long(in) != BUNDLE_VERSION) fc_wire_break(in);
    return fc_wire_get_block(in);
}

fc_status fc_bundle_check(fc_bytes bundle, const char *file, fc_error *err) {
    fc_wire in = fc_wire_over(bundle);
    const size_t count = begin_reading(&in);
    bool has_file = false;
    size_t bytes = 0;
    for (size_t i = 0; i < count && !in.broken; i++) {
        const fc_bytes name = fc_wire_get_bytes(&in);
        bytes += fc_wire_get_bytes(&in).size;
        if (!in.broken && !fc_bundle_admits_name(name))
            return fc_fail(err, FC_ERR_INPUT, "the bundle may not hold a file called %s",
                           fc_quote(name).text);
        has_file = has_file || fc_bytes_equal(name, fc_bytes_of(file));
    }
    if (fc_wire_get_block(&in) != 0 || !fc_wire_finished(&in) || count > FC_MAX_BUNDLE_FILES ||
        bytes > FC_MAX_BUNDLE_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "the bundle is damaged, or of a later version");
    if (has_file) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the bundle lacks %s", fc_quote(fc_bytes_of(file)).text);
}

static fc_status write_file(char *path, fc_bytes content, fc_error *err) {
    char *slash = strrchr(path, '/');
    *slash = '\0';
    const fc_status status = fc_folder_create(path, err);
    *slash = '/';
    if (status != FC_OK) return FC_ERR_UNEQUIPPED;
    FILE *file = fopen(path, "wxe");
    const bool is_written =
        file && (content.size == 0 || fwrite(content.data, content.size, 1, file) == 1);
    if (file && fclose(file) == 0 && is_written) return FC_OK;
    return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot write %s", path);
}

fc_status fc_bundle_unpack(fc_bytes bundle, const char *folder, fc_error *err) {
    fc_wire in = fc_wire_over(bundle);
    fc_status status = FC_OK;
    for (size_t left = begin_reading(&in); status == FC_OK && left > 0; left--) {
        const fc_bytes name = fc_wire_get_bytes(&in);
        assert(name.data);
        char *path = fc_format("%s/%.*s", folder, (int)name.size, (const char *)name.data);
        status = write_file(path, fc_wire_get_bytes(&in), err);
        free(path);
    }
    return status;
}
