#include "formats/source.h"

#include <stdarg.h>
#include <stdio.h>

void fc_source_remark(const fc_client_source *source, const char *format, ...) {
    if (!source->remark) return;
    char text[sizeof(fc_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    source->remark(source->remark_context, text);
}
