/* Writing errors. */
#ifndef FC_BASE_FAIL_H
#define FC_BASE_FAIL_H

#include <fedcast/error.h>

#define FC_PRINTF(format_index, first_index)                                                       \
    __attribute__((format(printf, format_index, first_index)))

void fc_error_set(fc_error *err, const char *format, ...) FC_PRINTF(2, 3);
void fc_error_set_errno(fc_error *err, const char *format, ...) FC_PRINTF(2, 3);
void fc_error_prefix(fc_error *err, const char *format, ...) FC_PRINTF(2, 3);

/* These three are macros so that static analysis sees which status comes back. */

/* States a fact, and gives `status`. */
#define fc_fail(err, status, ...) (fc_error_set(err, __VA_ARGS__), (fc_status)(status))

/* As fc_fail, followed by ": " and the meaning of errno. */
#define fc_fail_errno(err, status, ...) (fc_error_set_errno(err, __VA_ARGS__), (fc_status)(status))

/* Puts "text: " before the message unless `status` is FC_OK, and gives `status`. */
#define fc_wrap(err, status, ...)                                                                  \
    __extension__({                                                                                \
        const fc_status fc_wrapped = (status);                                                     \
        if (fc_wrapped != FC_OK) fc_error_prefix(err, __VA_ARGS__);                                \
        fc_wrapped;                                                                                \
    })

#endif
