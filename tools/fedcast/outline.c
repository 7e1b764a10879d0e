#include "outline.h"

#include "base/memory.h"

static void add_command(fc_buffer *entries, char *path, const fc_command *command) {
    fc_outline entry = {.path = path, .command = command};
    for (const fc_option_group *group = command->groups; group && group->options; group++) {
        for (const fc_option *option = group->options; option->name; option++)
            *FC_PUSH(const fc_option *, &entry.options) = option;
    }
    *FC_PUSH(fc_outline, entries) = entry;
    for (const fc_command *const *inner = command->subcommands; inner && *inner; inner++)
        add_command(entries, fc_format("%s %s", path, (*inner)->name), *inner);
}

fc_outline *fc_outline_new(const fc_command *program) {
    fc_buffer entries = {0};
    add_command(&entries, fc_strdup(program->name), program);
    *FC_PUSH(fc_outline, &entries) = (fc_outline){0};
    return FC_ITEMS(fc_outline, &entries);
}

void fc_outline_free(fc_outline *outline) {
    for (fc_outline *entry = outline; entry->command; entry++) {
        free(entry->path);
        fc_buffer_free(&entry->options);
    }
    free(outline);
}
