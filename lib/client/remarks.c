#include "client/remarks.h"

#include <stdarg.h>
#include <stdio.h>

void fc_remark(fc_remarks to, const char *format, ...) {
    if (!to.hear) return;
    char text[sizeof(fc_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    to.hear(to.context, text);
}
