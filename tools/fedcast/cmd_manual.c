#include "commands.h"
#include "help.h"
#include "outline.h"

/* The parts of a page, in one markup language. */
typedef struct markup {
    void (*title)(const fc_command *program);
    void (*heading)(const char *text);
    void (*paragraphs)(const char *text);
    void (*code)(const char *lines);
    void (*table)(const char *title);
    void (*row)(const char *term, const char *meaning);
} markup;

static void man_lines(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) fputs("\\&", stdout);
        switch (*at) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        default: putchar(*at);
        }
    }
    putchar('\n');
}

static void man_title(const fc_command *program) {
    printf(".TH FEDCAST 1 \"\" \"fedcast " FC_VERSION "\"\n.nh\n.ad l\n.SH NAME\nfedcast \\- ");
    man_lines(program->summary);
    puts(".SH SYNOPSIS");
}

static void man_heading(const char *text) {
    fputs(".SH ", stdout);
    man_lines(text);
}

static void man_paragraphs(const char *text) {
    puts(".PP");
    man_lines(text);
}

static void man_code(const char *lines) {
    puts(".PP\n.RS 4\n.EX");
    man_lines(lines);
    puts(".EE\n.RE");
}

static void man_table(const char *title) {
    fputs(".SS ", stdout);
    man_lines(title);
}

static void man_row(const char *term, const char *meaning) {
    fputs(".TP\n.B ", stdout);
    man_lines(term);
    man_lines(meaning);
}

/* What the text puts in backquotes is code, where only a table's bars need an escape. */
static void markdown_text(const char *text, bool in_code, bool in_table) {
    for (; *text; text++) {
        in_code ^= *text == '`';
        if (*text == '|' ? in_table : !in_code && strchr("\\<*[", *text)) putchar('\\');
        putchar(*text);
    }
}

static void markdown_title(const fc_command *program) {
    (void)program;
    puts("<!-- Written from the commands' tables by `cmake --build build -t commands-doc`. -->\n"
         "# Commands");
}

static void markdown_heading(const char *text) {
    printf("\n## %s\n", text);
}

static void markdown_paragraphs(const char *text) {
    putchar('\n');
    markdown_text(text, false, false);
    putchar('\n');
}

static void markdown_code(const char *lines) {
    printf("\n```\n%s\n```\n", lines);
}

static void markdown_table(const char *title) {
    printf("\n| %s | |\n| --- | --- |\n", title);
}

static void markdown_row(const char *term, const char *meaning) {
    fputs("| `", stdout);
    markdown_text(term, true, true);
    fputs("` | ", stdout);
    markdown_text(meaning, false, true);
    puts(" |");
}

enum { MAN, MARKDOWN };
static const char *const format_names[] = {[MAN] = "man", [MARKDOWN] = "markdown", NULL};
static const markup formats[] = {
    [MAN] = {man_title, man_heading, man_paragraphs, man_code, man_table, man_row},
    [MARKDOWN] = {markdown_title, markdown_heading, markdown_paragraphs, markdown_code,
                  markdown_table, markdown_row},
};

static const fc_outline *first_to_take(const fc_outline *entry, const fc_option *options) {
    for (;; entry++) {
        for (size_t i = 0; i < fc_outline_option_count(entry); i++) {
            if (fc_outline_option(entry, i) == options) return entry;
        }
    }
}

static void print_options(const markup *format, const fc_option_group *group) {
    format->table(group->title);
    for (const fc_option *option = group->options; option->name; option++) {
        fc_buffer term = {0}, meaning = {0};
        fc_help_describe_option(option, &term, &meaning);
        format->row(fc_buffer_text(&term), fc_buffer_text(&meaning));
        fc_buffer_free(&term);
        fc_buffer_free(&meaning);
    }
}

/* Options that commands share are listed under the first of them. */
static void print_groups(const markup *format, const fc_outline *outline, const fc_outline *entry) {
    fc_buffer shared = {0};
    for (const fc_option_group *group = entry->command->groups; group && group->options; group++) {
        const fc_outline *first = first_to_take(outline, group->options);
        if (first == entry)
            print_options(format, group);
        else
            fc_buffer_printf(&shared, "%s%s: as for `%s`.", shared.size ? "\n" : "", group->title,
                             first->path);
    }
    if (shared.size) format->paragraphs(fc_buffer_text(&shared));
    fc_buffer_free(&shared);
}

static void print_command(const markup *format, const fc_outline *outline,
                          const fc_outline *entry) {
    const fc_command *command = entry->command;
    fc_buffer text = {0};
    fc_buffer_printf(&text, "%s %s", entry->path, command->usage);
    format->code(fc_buffer_text(&text));
    text.size = 0;
    fc_buffer_printf(&text, "%s.", command->summary);
    if (command->description) fc_buffer_printf(&text, "\n%s", command->description);
    format->paragraphs(fc_buffer_text(&text));
    fc_buffer_free(&text);

    if (command->subcommands) format->table("Commands");
    for (const fc_command *const *inner = command->subcommands; inner && *inner; inner++)
        format->row((*inner)->name, (*inner)->summary);
    print_groups(format, outline, entry);
    if (!command->example) return;
    format->paragraphs("Example:");
    format->code(command->example);
}

static fc_status print_manual(const void *settings, fc_words operands, fc_error *err) {
    (void)operands, (void)err;
    const markup *format = &formats[*(const int *)settings];
    fc_outline *outline = fc_outline_new(&fc_command_fedcast);
    format->title(outline->command);
    for (const fc_outline *entry = outline; entry->command; entry++) {
        if (entry != outline) format->heading(entry->path);
        print_command(format, outline, entry);
    }
    fc_outline_free(outline);
    return FC_OK;
}

static const fc_option options[] = {
    {"--format", FC_OPTION_CHOICE, 0, .choices = format_names, .fallback = "markdown",
     .help = "the markup to write"},
    {0},
};

const fc_command fc_command_manual = {
    .name = "manual",
    .summary = "Print the help of every command as one page",
    .usage = "[--format man|markdown]",
    .example = "fedcast manual --format man | man -l -",
    .groups = (const fc_option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(int),
    .run = print_manual,
};
