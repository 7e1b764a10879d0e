/* Every command of a program as one list, for what is generated from their tables. */
#ifndef FC_TOOL_OUTLINE_H
#define FC_TOOL_OUTLINE_H

#include "cli.h"

typedef struct fc_outline {
    char *path; /* "fedcast db import" */
    const fc_command *command;
    fc_buffer options; /* const fc_option *: those of all its groups. */
} fc_outline;

/* `program` comes first, and each command before its subcommands. The last has no command. */
fc_outline *fc_outline_new(const fc_command *program);
void fc_outline_free(fc_outline *outline);

static inline size_t fc_outline_option_count(const fc_outline *entry) {
    return FC_ITEM_COUNT(const fc_option *, &entry->options);
}

static inline const fc_option *fc_outline_option(const fc_outline *entry, size_t index) {
    return FC_ITEMS(const fc_option *, &entry->options)[index];
}

#endif
