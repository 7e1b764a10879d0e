/* The value of one option. */
#ifndef FC_TOOL_OPTION_VALUE_H
#define FC_TOOL_OPTION_VALUE_H

#include "cli.h"

/* Reads `text` into `member`, whose type follows from the option's kind. A flag ignores `text`. */
fc_status fc_option_store(const fc_option *option, const char *text, void *member, fc_error *err);

/* Appends the value as help shows it: "FILE", or "fail|skip". */
void fc_option_append_placeholder(const fc_option *option, fc_buffer *out);

#endif
