/* What must hold for every command, those inside others included. */
#include "support/cli.h"

#include "arguments.h"
#include "commands.h"
#include "outline.h"

#include <wordexp.h>

/* Gives the words up to the end of the line, or to the first of the shell's operators. */
static void split(const char *line, wordexp_t *words) {
    char *command = fc_strndup(line, strcspn(line, "#\n"));
    for (char *dollar = command; (dollar = strchr(dollar, '$'));)
        *dollar = '_'; /* A variable stands for one word. */
    for (size_t size = strlen(command); wordexp(command, words, WRDE_NOCMD) != 0;)
        command[--size] = '\0';
    free(command);
}

/* Parses each use of the command in its example, and gives their number. */
static size_t parse_example(const fc_outline *entry) {
    size_t uses = 0;
    for (const char *at = entry->command->example; (at = strstr(at, entry->path)); uses++) {
        at += strlen(entry->path);
        if (entry->command->subcommands) continue;
        wordexp_t words;
        split(at, &words);
        fc_arguments arguments = {0};
        fc_error err;
        if (fc_arguments_parse(entry->command,
                               (fc_words){(const char **)words.we_wordv, words.we_wordc},
                               &arguments, &err) != FC_OK)
            fail_with("the example of %s: %s", entry->path, err.message);
        fc_arguments_free(entry->command, &arguments);
        wordfree(&words);
    }
    return uses;
}

static void every_command_shows_an_example_that_parses(void **state) {
    (void)state;
    fc_outline *outline = fc_outline_new(&fc_command_fedcast);
    bool has_inner_command = false;
    for (const fc_outline *entry = outline; entry->command; entry++) {
        if (!entry->command->example || parse_example(entry) == 0)
            fail_with("%s has no example of itself", entry->path);
        has_inner_command |= strcmp(entry->path, "fedcast db import") == 0;

        char *line = fc_format("%s --help", entry->path);
        wordexp_t words;
        split(line, &words);
        char *help = fc_test_run_ok((const char *const *)words.we_wordv + 1, NULL);
        if (!strstr(help, "\nExample:\n  ")) fail_with("%s shows no example", line);
        free(help);
        wordfree(&words);
        free(line);
    }
    assert_true(has_inner_command);
    fc_outline_free(outline);
}

static void the_page_of_commands_is_current(void **state) {
    (void)state;
    char *page = fc_test_read_file(FC_SOURCE_DIR "/docs/commands.md");
    char *current = fc_test_run_ok(ARGS("manual", "--format", "markdown"), NULL);
    if (strcmp(page, current) != 0)
        fail_with("docs/commands.md is out of date: run `cmake --build build -t commands-doc`");
    free(current);
    free(page);
}

/* The linker starts here, in place of the program's main. */
int run_tests_instead(void) __asm__("__wrap_main");
int run_tests_instead(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_shows_an_example_that_parses),
        cmocka_unit_test(the_page_of_commands_is_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
