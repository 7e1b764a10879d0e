#include "base/memory.h"
#include "base/text.h"
#include "commands.h"

#include <fedcast/type.h>
#include <jansson.h>

#define LONGEST_LINE (2 * (size_t)FC_MAX_TYPE_TEXT + 2)

typedef struct type_settings {
    bool json;
} type_settings;

/* Takes `object`. */
static void print_json(json_t *object) {
    json_dumpf(object, stdout, 0);
    putchar('\n');
    json_decref(object);
}

static void describe(const fc_type *type, bool as_json) {
    if (!as_json) {
        for (const char *line = fc_type_formatted(type); *line;) {
            const size_t size = strcspn(line, "\n");
            fc_cli_print_line(stdout, "%.*s", (int)size, line);
            line += size + (line[size] == '\n');
        }
        return;
    }
    json_t *children = json_array();
    for (size_t i = 0; i < fc_type_child_count(type); i++)
        json_array_append_new(children, json_string(fc_type_compact(fc_type_child(type, i))));
    print_json(json_pack("{ss ss ss so}", "compact", fc_type_compact(type), "formatted",
                         fc_type_formatted(type), "kind", fc_type_kind_name(fc_type_kind_of(type)),
                         "children", children));
}

static void compare(const fc_type *a, const fc_type *b, bool as_json) {
    fc_error why;
    if (as_json)
        print_json(json_pack("{sb sb sb}", "assignable", fc_type_is_assignable(a, b), "equivalent",
                             fc_type_is_equivalent(a, b), "identical", fc_type_is_identical(a, b)));
    else if (fc_type_check_assignable(a, b, &why) != FC_OK)
        fc_cli_print_line(stdout, "%s", why.message);
    else if (fc_type_check_identical(a, b, &why) != FC_OK)
        fc_cli_print_line(stdout, "assignable, but %s", why.message);
    else
        puts("identical");
}

/* `second` may be NULL. */
static fc_status answer(const char *first, const char *second, bool as_json, fc_error *err) {
    fc_type *a = NULL;
    fc_type *b = NULL;
    fc_status status = fc_type_parse(first, &a, err);
    if (status == FC_OK && second) status = fc_type_parse(second, &b, err);
    if (status == FC_OK && second) compare(a, b, as_json);
    if (status == FC_OK && !second) describe(a, as_json);
    fc_type_free(a);
    fc_type_free(b);
    return status;
}

/* Unlike getline, it stops at a limit. */
static fc_status read_line(fc_buffer *line, fc_error *err) {
    line->size = 0;
    for (int c; (c = getchar()) != EOF && c != '\n';) {
        if (c == '\0')
            return fc_fail(err, FC_ERR_INPUT, "expected UTF-8 text, but got a zero byte");
        if (line->size == LONGEST_LINE)
            return fc_fail(err, FC_ERR_INPUT, "a type may be at most %d bytes long",
                           FC_MAX_TYPE_TEXT);
        *FC_PUSH(char, line) = (char)c;
    }
    return ferror(stdin) ? fc_fail_errno(err, FC_ERR_INPUT, "cannot read") : FC_OK;
}

static fc_status answer_line(const char *line, bool as_json, fc_error *err) {
    line += fc_text_bom_size(line);
    line += strspn(line, " \t\r");
    if (!*line) return FC_OK;
    const size_t size = strcspn(line, "\t");
    const char *second = line + size + strspn(line + size, " \t\r");
    char *first = fc_strndup(line, size);
    const fc_status status = answer(first, *second ? second : NULL, as_json, err);
    free(first);
    return status;
}

static fc_status run(const void *settings, fc_words operands, fc_error *err) {
    const bool as_json = ((const type_settings *)settings)->json;
    if (operands.count > 0)
        return answer(operands.items[0], operands.count > 1 ? operands.items[1] : NULL, as_json,
                      err);

    fc_buffer line = {0};
    fc_status status = FC_OK;
    size_t number = 0;
    /* Each answer is flushed, because the asker may wait for it before asking again. */
    while (status == FC_OK && !feof(stdin) && fflush(stdout) == 0) {
        number++;
        status = read_line(&line, err);
        if (status == FC_OK) status = answer_line(fc_buffer_text(&line), as_json, err);
    }
    fc_buffer_free(&line);
    return fc_wrap(err, status, "standard input, line %zu", number);
}

static const fc_option options[] = {
    {"--json", FC_OPTION_FLAG, offsetof(type_settings, json),
     .help = "print each answer as a line of JSON"},
    {0},
};

const fc_command fc_command_type = {
    .name = "type",
    .summary = "Describe a type, or compare two",
    .usage = "[TYPE [OTHER]] [--json]",
    .description =
        "Two types are compared: is the first assignable from the second?\n"
        "Without arguments, each line of standard input holds one type, or two parted by a tab.",
    .example = "fedcast type '<x=float32[?],y=int32>' '<float32[3],int32>'",
    .max_operands = 2,
    .groups = (const fc_option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(type_settings),
    .run = run,
};
