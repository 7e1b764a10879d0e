#include "help.h"

#include "option_value.h"

enum { COMMAND_WIDTH = 12, OPTION_WIDTH = 28 };

static void print_row(FILE *stream, int width, const char *term, const char *meaning) {
    if (strlen(term) < (size_t)width)
        fprintf(stream, "  %-*s %s", width, term, meaning);
    else
        fprintf(stream, "  %s\n  %*s %s", term, width, "", meaning);
}

void fc_help_describe_option(const fc_option *option, fc_buffer *term, fc_buffer *meaning) {
    fc_buffer_append_text(term, option->name);
    if (option->kind != FC_OPTION_FLAG) {
        fc_buffer_append_text(term, " ");
        fc_option_append_placeholder(option, term);
    }
    fc_buffer_append_text(meaning, option->help);
    if (option->fallback) fc_buffer_printf(meaning, " (default: %s)", option->fallback);
    if (option->required) fc_buffer_append_text(meaning, " (required)");
    if (option->kind == FC_OPTION_LIST) fc_buffer_append_text(meaning, " (repeatable)");
}

static void print_option(FILE *stream, const fc_option *option) {
    fc_buffer term = {0}, meaning = {0};
    fc_help_describe_option(option, &term, &meaning);
    print_row(stream, OPTION_WIDTH, fc_buffer_text(&term), fc_buffer_text(&meaning));
    fputc('\n', stream);
    fc_buffer_free(&term);
    fc_buffer_free(&meaning);
}

static void print_subcommands(FILE *stream, const fc_command *const *subcommands) {
    fputs("\nCommands:\n", stream);
    for (; *subcommands; subcommands++) {
        print_row(stream, COMMAND_WIDTH, (*subcommands)->name, (*subcommands)->summary);
        fputc('\n', stream);
    }
}

static void print_example(FILE *stream, const char *lines) {
    fputs("\nExample:\n", stream);
    while (*lines) {
        const size_t size = strcspn(lines, "\n");
        fprintf(stream, "  %.*s\n", (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
}

void fc_help_print_usage(FILE *stream, const char *path, const fc_command *command) {
    fprintf(stream, "Usage: %s %s\n", path, command->usage);
}

void fc_help_print(FILE *stream, const char *path, const fc_command *command) {
    fc_help_print_usage(stream, path, command);
    fprintf(stream, "\n%s\n", command->summary);
    if (command->description) fprintf(stream, "\n%s\n", command->description);
    if (command->subcommands) print_subcommands(stream, command->subcommands);
    for (const fc_option_group *group = command->groups; group && group->options; group++) {
        fprintf(stream, "\n%s:\n", group->title);
        for (const fc_option *option = group->options; option->name; option++)
            print_option(stream, option);
    }
    if (command->example) print_example(stream, command->example);
}
