#include "cli.h"

#include "arguments.h"
#include "base/memory.h"
#include "base/text.h"
#include "help.h"

#include <stdarg.h>

enum { EXIT_WRONG_INPUT = 2 };

void fc_cli_print_line(FILE *stream, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) fc_out_of_memory("a message", 0);
    va_end(arguments);
    fc_buffer line = {0};
    fc_text_append_printable(&line, fc_bytes_of(text));
    fc_buffer_append_text(&line, "\n");
    fwrite(line.data, 1, line.size, stream);
    fc_buffer_free(&line);
    free(text);
}

/* Where the command line has led so far. */
typedef struct invocation {
    const fc_command *command;
    fc_buffer path; /* "fedcast db import" */
    fc_words rest;
    bool wants_help;
    bool misused;    /* The failure lies in the command line itself. */
    int exit_status; /* Of a failure, if the command chose one. */
} invocation;

static fc_status enter_subcommand(invocation *call, const char *name, fc_error *err) {
    fc_words known = {0};
    fc_words_add(&known, "help");
    const fc_command *const *at = call->command->subcommands;
    for (; *at && strcmp((*at)->name, name) != 0; at++)
        fc_words_add(&known, (*at)->name);
    fc_status status = FC_OK;
    if (*at) {
        call->command = *at;
        fc_buffer_printf(&call->path, " %s", name);
    } else if (name[0] == '-') {
        status = fc_fail(err, FC_ERR_INPUT, "expected a command before the option %s",
                         fc_quote(fc_bytes_of(name)).text);
    } else {
        status = fc_word_refuse("command", name, known, err);
    }
    free(known.items);
    return status;
}

static fc_status find_command(invocation *call, fc_error *err) {
    fc_status status = FC_OK;
    while (status == FC_OK && call->command->subcommands && call->rest.count > 0) {
        const char *word = *call->rest.items++;
        call->rest.count--;
        if (strcmp(word, "help") == 0 || fc_word_asks_for_help(word))
            call->wants_help = true;
        else
            status = enter_subcommand(call, word, err);
    }
    return status;
}

static fc_status dispatch(invocation *call, fc_error *err) {
    fc_status status = find_command(call, err);
    call->misused = status != FC_OK;
    if (status != FC_OK) return status;
    const fc_command *command = call->command;
    if (call->wants_help || command->subcommands) {
        fc_help_print(call->wants_help ? stdout : stderr, fc_buffer_text(&call->path), command);
        return call->wants_help ? FC_OK : fc_fail(err, FC_ERR_INPUT, "a command is missing");
    }

    fc_arguments arguments = {0};
    status = fc_arguments_parse(command, call->rest, &arguments, err);
    call->misused = status != FC_OK;
    if (arguments.wants_help)
        fc_help_print(stdout, fc_buffer_text(&call->path), command);
    else if (status == FC_OK && command->run_with_exit)
        status =
            command->run_with_exit(arguments.settings, arguments.operands, &call->exit_status, err);
    else if (status == FC_OK)
        status = command->run(arguments.settings, arguments.operands, err);
    fc_arguments_free(command, &arguments);
    return status;
}

static fc_status flush_output(fc_error *err) {
    if (fflush(stdout) != 0)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write to standard output");
    if (ferror(stdout)) return fc_fail(err, FC_ERR_SYSTEM, "cannot write to standard output");
    return FC_OK;
}

int fc_cli_main(const fc_command *program, int argc, char **argv) {
    invocation call = {.command = program,
                       .rest = {(const char **)argv + 1, argc > 0 ? (size_t)argc - 1 : 0}};
    fc_buffer_append_text(&call.path, program->name);
    fc_error err = {0};
    fc_status status = FC_OK;
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        printf("%s %s\n", program->name, FC_VERSION);
    else
        status = dispatch(&call, &err);
    if (status == FC_OK) status = flush_output(&err);

    if (status != FC_OK && err.message[0])
        fc_cli_print_line(stderr, "%s: %s", program->name, err.message);
    if (call.misused) {
        fc_help_print_usage(stderr, fc_buffer_text(&call.path), call.command);
        fprintf(stderr, "See '%s --help'.\n", fc_buffer_text(&call.path));
    }
    fc_buffer_free(&call.path);
    if (status == FC_OK) return EXIT_SUCCESS;
    if (call.exit_status) return call.exit_status;
    return status == FC_ERR_INPUT ? EXIT_WRONG_INPUT : EXIT_FAILURE;
}

void fc_cli_print_remark(void *unused, const char *text) {
    (void)unused;
    fc_cli_print_line(stderr, "fedcast: %s", text);
}
