/* Help, written from a command's tables. `path` is how it is called: "fedcast db import". */
#ifndef FC_TOOL_HELP_H
#define FC_TOOL_HELP_H

#include "cli.h"

void fc_help_print_usage(FILE *stream, const char *path, const fc_command *command);
void fc_help_print(FILE *stream, const char *path, const fc_command *command);

/* Appends the two halves of an option's line: "--rounds N", and what it does. */
void fc_help_describe_option(const fc_option *option, fc_buffer *term, fc_buffer *meaning);

#endif
