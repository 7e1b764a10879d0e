/* Commands and their options as tables, from which parsing and help both follow. Every array here
 * ends with an element that is all zeros. See cmd_type.c for a small command. */
#ifndef FC_TOOL_CLI_H
#define FC_TOOL_CLI_H

#include "base/buffer.h"

#include <stdio.h>

/* Beside each kind, the type of the member that receives it. Texts are borrowed from argv. */
typedef enum fc_option_kind {
    FC_OPTION_FLAG,             /* bool */
    FC_OPTION_TEXT,             /* const char * */
    FC_OPTION_INTEGER,          /* int64_t, from `min` to `max` */
    FC_OPTION_OPTIONAL_INTEGER, /* fc_optional_integer, likewise */
    FC_OPTION_DURATION, /* int64_t milliseconds, at least `min`: 500ms, 30s, 2m, 1h or seconds */
    FC_OPTION_NUMBER,   /* double, finite */
    FC_OPTION_OPTIONAL_NUMBER, /* fc_optional_number, likewise */
    FC_OPTION_CHOICE,          /* int or an enum: the index in `choices` */
    FC_OPTION_LIST,            /* fc_words; the one kind that may be repeated */
} fc_option_kind;

typedef struct fc_optional_integer {
    int64_t value;
    bool is_given;
} fc_optional_integer;

typedef struct fc_optional_number {
    double value;
    bool is_given;
} fc_optional_number;

typedef struct fc_words {
    const char **items;
    size_t count;
} fc_words;

typedef struct fc_option {
    const char *name; /* As typed: "--workers" or "-X". */
    fc_option_kind kind;
    uint32_t offset;         /* Of its member in the group's struct. */
    const char *placeholder; /* For its value in help: "N", "FILE", "DIR". A choice needs none. */
    const char *help;
    const char *fallback; /* The default, as it would be typed. Without one the member is zero. */
    bool required;
    int64_t min, max; /* A `max` of 0 sets no upper bound. */
    const char *const *choices;
} fc_option;

/* Options that fill one struct. Commands share them by embedding that struct in their settings. */
typedef struct fc_option_group {
    const char *title;
    const fc_option *options;
    size_t offset; /* Of that struct in the command's settings. */
} fc_option_group;

typedef struct fc_command fc_command;
struct fc_command {
    const char *name;
    const char *summary;     /* One line, for the list of commands. */
    const char *usage;       /* What follows the command's name. */
    const char *description; /* Optional paragraphs for --help, already broken into lines. */
    const char *example;     /* Whole command lines. */

    /* A command has either subcommands, or all that follows them here. */
    const fc_command *const *subcommands;

    size_t min_operands, max_operands;
    const fc_option_group *groups; /* NULL if it has no options. */
    size_t settings_size;

    /* On failure the caller prints the message, unless it is empty. FC_ERR_INPUT exits with 2 and
     * any other failure with 1. The caller also notices a failed write to stdout. */
    fc_status (*run)(const void *settings, fc_words operands, fc_error *err);
    /* In place of `run`, for a command that may set another exit status for its failure. */
    fc_status (*run_with_exit)(const void *settings, fc_words operands, int *exit_status,
                               fc_error *err);
};

/* Runs the command that argv names, and gives the exit status. */
int fc_cli_main(const fc_command *program, int argc, char **argv);

/* Prints one line, with any control characters in it spelled as escapes. */
void fc_cli_print_line(FILE *stream, const char *format, ...) FC_PRINTF(2, 3);

/* For a source's remarks: one line on standard error. */
void fc_cli_print_remark(void *unused, const char *text);

#endif
