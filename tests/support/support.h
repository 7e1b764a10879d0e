/* cmocka, and what most tests need beside it. */
#ifndef FC_TESTS_SUPPORT_H
#define FC_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/memory.h"

/* Fails the test. Unlike cmocka's fail_msg, static analysis knows that it does not return. */
_Noreturn void fc_test_fail(const char *file, int line, const char *format, ...) FC_PRINTF(3, 4);
#define fail_with(...) fc_test_fail(__FILE__, __LINE__, __VA_ARGS__)

/* Both expect an `fc_error err` in scope. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != FC_OK) fail_with("%s: %s", #call, err.message);                              \
    } while (0)
#define assert_fails(call, status, words)                                                          \
    fc_test_check_failure(__FILE__, __LINE__, call, status, &err, words)

void fc_test_check_failure(const char *file, int line, fc_status got, fc_status wanted,
                           const fc_error *err, const char *words);

/* A cmocka setup and teardown that make *state a new folder, and the working directory. */
int fc_test_enter_folder(void **state);
int fc_test_leave_folder(void **state);
#define folder_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, fc_test_enter_folder, fc_test_leave_folder)

void fc_test_write_file(const char *path, const char *text);
void fc_test_write_bytes(const char *path, fc_bytes bytes);
char *fc_test_read_file(const char *path); /* The caller frees it. */

#endif
