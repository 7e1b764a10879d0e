#include "support/support.h"

#include "base/file.h"

#include <unistd.h>

void fc_test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void fc_test_check_failure(const char *file, int line, fc_status got, fc_status wanted,
                           const fc_error *err, const char *words) {
    if (got != wanted || !strstr(err->message, words))
        fc_test_fail(file, line, "wanted status %d and \"%s\", got %d and \"%s\"", (int)wanted,
                     words, (int)got, got == FC_OK ? "" : err->message);
}

int fc_test_enter_folder(void **state) {
    fc_error err;
    char *path;
    assert_ok(fc_temp_folder(&path, &err));
    *state = path;
    return chdir(path);
}

int fc_test_leave_folder(void **state) {
    int result = chdir("/");
    fc_folder_remove(*state);
    free(*state);
    return result;
}

void fc_test_write_bytes(const char *path, fc_bytes bytes) {
    FILE *file = fopen(path, "wb");
    if (!file) fail_with("cannot write %s", path);
    if (bytes.size) assert_int_equal(fwrite(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(fclose(file), 0);
}

void fc_test_write_file(const char *path, const char *text) {
    fc_test_write_bytes(path, fc_bytes_of(text));
}

char *fc_test_read_file(const char *path) {
    fc_error err;
    fc_buffer content = {0};
    assert_ok(fc_file_read(path, FC_GIB, &content, &err));
    fc_buffer_text(&content);
    return (char *)content.data;
}
