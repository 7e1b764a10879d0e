/* Help, written from a command's tables. `path` is how it is called: "fedcast db import". */
#ifndef FC_TOOL_HELP_H
#define FC_TOOL_HELP_H

#include "cli.h"

void fc_help_print_usage(FILE *stream, const char *path, const fc_command *command);
void fc_help_print(FILE *stream, const char *path, const fc_command *command);

#endif
