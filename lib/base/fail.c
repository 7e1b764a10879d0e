#include "base/fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

/* Formats into a scratch copy first, because the arguments may point into the message itself. */
static void compose(fc_error *err, const char *suffix, const char *format, va_list arguments) {
    char text[sizeof err->message];
    vsnprintf(text, sizeof text, format, arguments);
    size_t size = strlen(text);
    if (*suffix) snprintf(text + size, sizeof text - size, ": %s", suffix);

    /* Messages travel as Avro and JSON strings, so they must stay UTF-8 even when cut. */
    size = strlen(text);
    uint8_t *bytes = (uint8_t *)text;
    for (const uint8_t *bad = bytes; (bad = u8_check(bad, size - (size_t)(bad - bytes)));)
        bytes[bad - bytes] = '?';
    memcpy(err->message, text, size + 1);
}

void fc_error_set(fc_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, "", format, arguments);
    va_end(arguments);
}

void fc_error_set_errno(fc_error *err, const char *format, ...) {
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    va_list arguments;
    va_start(arguments, format);
    compose(err, cause, format, arguments);
    va_end(arguments);
}

void fc_error_prefix(fc_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}
