#include "arguments.h"

#include "base/memory.h"
#include "base/text.h"
#include "option_value.h"

/* An option of the command at hand, and where its value goes. */
typedef struct slot {
    const fc_option *option;
    void *member;
    bool given;
} slot;

void fc_words_add(fc_words *words, const char *word) {
    /* The array doubles whenever the count is a power of two. */
    if ((words->count & (words->count - 1)) == 0)
        words->items = fc_realloc(words->items, FC_MAX(2 * words->count, 1), sizeof *words->items);
    words->items[words->count++] = word;
}

bool fc_word_asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

fc_status fc_word_refuse(const char *noun, const char *word, fc_words known, fc_error *err) {
    const fc_quoted quoted = fc_quote(fc_bytes_of(word));
    const char *closest = fc_text_closest(word, known.items, known.count);
    if (!closest) return fc_fail(err, FC_ERR_INPUT, "unknown %s %s", noun, quoted.text);
    return fc_fail(err, FC_ERR_INPUT, "unknown %s %s; did you mean %s?", noun, quoted.text,
                   closest);
}

/* Ends with a slot that has no option. The caller frees it. */
static slot *list_slots(const fc_command *command, char *settings) {
    fc_buffer slots = {0};
    for (const fc_option_group *group = command->groups; group && group->options; group++) {
        for (const fc_option *option = group->options; option->name; option++)
            *FC_PUSH(slot, &slots) =
                (slot){option, settings + group->offset + option->offset, false};
    }
    *FC_PUSH(slot, &slots) = (slot){0};
    return FC_ITEMS(slot, &slots);
}

/* NULL, with `err` set, if the command has no such option. */
static slot *find_slot(slot *slots, const char *word, size_t name_size, fc_error *err) {
    char *name = fc_strndup(word, name_size);
    fc_words known = {0};
    fc_words_add(&known, "--help");
    for (; slots->option && strcmp(slots->option->name, name) != 0; slots++)
        fc_words_add(&known, slots->option->name);
    if (!slots->option) fc_word_refuse("option", name, known, err);
    free(known.items);
    free(name);
    return slots->option ? slots : NULL;
}

/* Reads the option at words.items[*at], and leaves *at on the last word that it used. */
static fc_status read_option(slot *slots, fc_words words, size_t *at, fc_error *err) {
    const char *word = words.items[*at];
    const size_t name_size = strcspn(word, "=");
    slot *found = find_slot(slots, word, name_size, err);
    if (!found) return FC_ERR_INPUT;
    const fc_option *option = found->option;
    if (found->given && option->kind != FC_OPTION_LIST)
        return fc_fail(err, FC_ERR_INPUT, "%s is given twice", option->name);
    found->given = true;

    const char *value = word[name_size] ? word + name_size + 1 : NULL;
    if (option->kind == FC_OPTION_FLAG) {
        if (value) return fc_fail(err, FC_ERR_INPUT, "%s takes no value", option->name);
        return fc_option_store(option, "", found->member, err);
    }
    if (!value && *at + 1 < words.count && strncmp(words.items[*at + 1], "--", 2) != 0)
        value = words.items[++*at];
    if (!value || !*value) return fc_fail(err, FC_ERR_INPUT, "%s needs a value", option->name);
    return fc_option_store(option, value, found->member, err);
}

static fc_status fill_in_missing(const slot *slots, fc_error *err) {
    fc_status status = FC_OK;
    for (; status == FC_OK && slots->option; slots++) {
        const fc_option *option = slots->option;
        if (slots->given) continue;
        if (option->required) return fc_fail(err, FC_ERR_INPUT, "%s is required", option->name);
        if (option->fallback)
            status = fc_option_store(option, option->fallback, slots->member, err);
    }
    return status;
}

static fc_status check_operands(const fc_command *command, fc_words operands, fc_error *err) {
    if (operands.count < command->min_operands)
        return fc_fail(err, FC_ERR_INPUT, "an argument is missing");
    if (operands.count > command->max_operands)
        return fc_fail(err, FC_ERR_INPUT, "unexpected argument %s",
                       fc_quote(fc_bytes_of(operands.items[command->max_operands])).text);
    return FC_OK;
}

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] && !(word[1] >= '0' && word[1] <= '9');
}

fc_status fc_arguments_parse(const fc_command *command, fc_words words, fc_arguments *out,
                             fc_error *err) {
    out->settings = fc_alloc(1, FC_MAX(command->settings_size, 1));
    for (size_t i = 0; i < words.count && strcmp(words.items[i], "--") != 0; i++)
        out->wants_help |= fc_word_asks_for_help(words.items[i]);
    if (out->wants_help) return FC_OK;

    slot *slots = list_slots(command, out->settings);
    fc_status status = FC_OK;
    bool options_ended = false;
    for (size_t at = 0; status == FC_OK && at < words.count; at++) {
        const char *word = words.items[at];
        if (options_ended || !is_option(word))
            fc_words_add(&out->operands, word);
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            status = read_option(slots, words, &at, err);
    }
    if (status == FC_OK) status = check_operands(command, out->operands, err);
    if (status == FC_OK) status = fill_in_missing(slots, err);
    free(slots);
    return status;
}

void fc_arguments_free(const fc_command *command, fc_arguments *arguments) {
    slot *slots = list_slots(command, arguments->settings);
    for (const slot *at = slots; at->option; at++) {
        if (at->option->kind == FC_OPTION_LIST) free(((fc_words *)at->member)->items);
    }
    free(slots);
    free(arguments->settings);
    free(arguments->operands.items);
}
