/* Reads a command's arguments as its tables describe them. */
#ifndef FC_TOOL_ARGUMENTS_H
#define FC_TOOL_ARGUMENTS_H

#include "cli.h"

/* Starts as {0}. */
typedef struct fc_arguments {
    void *settings;
    fc_words operands;
    bool wants_help; /* If so, the rest is incomplete. */
} fc_arguments;

/* The caller frees *out, even on failure. */
fc_status fc_arguments_parse(const fc_command *command, fc_words words, fc_arguments *out,
                             fc_error *err);
void fc_arguments_free(const fc_command *command, fc_arguments *arguments);

bool fc_word_asks_for_help(const char *word);

/* Refuses `word` as an unknown `noun`, and suggests the closest of `known`. */
fc_status fc_word_refuse(const char *noun, const char *word, fc_words known, fc_error *err);

void fc_words_add(fc_words *words, const char *word); /* The caller frees words->items. */

#endif
