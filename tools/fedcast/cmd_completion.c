/* Each script first finds which command the words so far name, then offers what that one takes. */
#include "base/memory.h"
#include "base/text.h"
#include "commands.h"
#include "outline.h"

static bool takes_folder(const fc_option *option) {
    return option->placeholder && strcmp(option->placeholder, "DIR") == 0;
}

static bool takes_path(const fc_option *option) {
    static const char *const placeholders[] = {"DB", "DIR", "FILE", "JOB"};
    for (size_t i = 0; option->placeholder && i < FC_COUNT_OF(placeholders); i++) {
        if (strcmp(option->placeholder, placeholders[i]) == 0) return true;
    }
    return false;
}

static void print_choices(const fc_option *option) {
    for (const char *const *choice = option->choices; *choice; choice++)
        printf("%s%s", *choice, choice[1] ? " " : "");
}

/* For use inside single quotes, with a backslash before any of `special`. */
static void print_escaped(const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*text);
    }
}

static void print_inner_paths(const fc_outline *outline, const char *separator) {
    for (const fc_outline *entry = outline + 1; entry->command; entry++)
        printf("'%s'%s", entry->path, entry[1].command ? separator : "");
}

static void print_bash_cases(const fc_outline *entry) {
    for (size_t i = 0; i < fc_outline_option_count(entry); i++) {
        const fc_option *option = fc_outline_option(entry, i);
        if (option->kind == FC_OPTION_FLAG) continue;
        printf("    '%s:%s') ", entry->path, option->name);
        if (option->choices) {
            fputs("words='", stdout);
            print_choices(option);
            fputs("' ", stdout);
        }
        puts(takes_path(option) ? "return ;;" : ";;");
    }
    printf("    '%s:'*) ", entry->path);
    if (entry->command->max_operands) fputs("[[ $current == -* ]] || return; ", stdout);
    fputs("words='--help", stdout);
    for (const fc_command *const *inner = entry->command->subcommands; inner && *inner; inner++)
        printf(" %s", (*inner)->name);
    for (size_t i = 0; i < fc_outline_option_count(entry); i++)
        printf(" %s", fc_outline_option(entry, i)->name);
    puts("' ;;");
}

static void print_bash(const fc_outline *outline) {
    fputs("# shellcheck shell=bash\n"
          "_fedcast() {\n"
          "    local current=$2 previous=$3 command=fedcast word words=\n"
          "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
          "        case \"$command $word\" in\n        ",
          stdout);
    print_inner_paths(outline, " | ");
    puts(") command+=\" $word\" ;;\n"
         "        esac\n"
         "    done\n"
         "    # Returning early leaves bash to offer file names.\n"
         "    case $command:$previous in");
    for (const fc_outline *entry = outline; entry->command; entry++)
        print_bash_cases(entry);
    puts("    esac\n"
         "    compopt +o default 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _fedcast fedcast");
}

static void print_zsh_option(const fc_option *option) {
    const bool is_flag = option->kind == FC_OPTION_FLAG;
    printf(" \\\n        '%s%s%s[", option->kind == FC_OPTION_LIST ? "*" : "", option->name,
           !is_flag && option->name[1] == '-' ? "=" : "");
    print_escaped(option->help, "\\[]");
    putchar(']');
    if (option->choices) {
        fputs(":value:(", stdout);
        print_choices(option);
        putchar(')');
    } else if (!is_flag) {
        putchar(':');
        print_escaped(option->placeholder, ":");
        printf(":%s", takes_folder(option) ? "_files -/" : takes_path(option) ? "_files" : " ");
    }
    putchar('\'');
}

static void print_zsh_case(const fc_outline *entry) {
    printf("    '%s') ", entry->path);
    if (entry->command->subcommands) {
        fputs("choices=(", stdout);
        for (const fc_command *const *inner = entry->command->subcommands; *inner; inner++) {
            printf("\n        '%s:", (*inner)->name);
            print_escaped((*inner)->summary, "\\");
            putchar('\'');
        }
        puts(")\n        _describe command choices ;;");
        return;
    }
    fputs("_arguments '--help[describe this command]'", stdout);
    if (entry->command->max_operands) fputs(" '*:argument:_files'", stdout);
    for (size_t i = 0; i < fc_outline_option_count(entry); i++)
        print_zsh_option(fc_outline_option(entry, i));
    puts(" ;;");
}

static void print_zsh(const fc_outline *outline) {
    fputs("#compdef fedcast\n"
          "_fedcast() {\n"
          "    local command=fedcast choices known=(",
          stdout);
    print_inner_paths(outline, " ");
    puts(" 'fedcast help')\n"
         "    while ((CURRENT > 2 && known[(Ie)$command $words[2]])); do\n"
         "        [[ $words[2] == help ]] || command+=\" $words[2]\"\n"
         "        shift words\n"
         "        ((CURRENT--))\n"
         "    done\n"
         "    case $command in");
    for (const fc_outline *entry = outline; entry->command; entry++)
        print_zsh_case(entry);
    puts("    esac\n"
         "}\n"
         "if [[ $funcstack[1] == _fedcast ]]; then _fedcast \"$@\"; else compdef _fedcast fedcast; "
         "fi");
}

static void begin_fish_rule(const fc_outline *entry, const char *description) {
    printf("complete -c fedcast -n '__fedcast_at %s' -d '", entry->path);
    print_escaped(description, "\\");
    fputs("' ", stdout);
}

static void print_fish_rules(const fc_outline *entry) {
    begin_fish_rule(entry, "describe this command");
    puts("-l help");
    if (!entry->command->max_operands)
        printf("complete -c fedcast -n '__fedcast_at %s' -f\n", entry->path);
    for (const fc_command *const *inner = entry->command->subcommands; inner && *inner; inner++) {
        begin_fish_rule(entry, (*inner)->summary);
        printf("-a %s\n", (*inner)->name);
    }
    for (size_t i = 0; i < fc_outline_option_count(entry); i++) {
        const fc_option *option = fc_outline_option(entry, i);
        const size_t dashes = strspn(option->name, "-");
        begin_fish_rule(entry, option->help);
        printf("%s %s", dashes == 2 ? "-l" : "-o", option->name + dashes);
        if (option->kind != FC_OPTION_FLAG) fputs(takes_path(option) ? " -r -F" : " -x", stdout);
        if (option->choices) {
            fputs(" -a '", stdout);
            print_choices(option);
            putchar('\'');
        }
        putchar('\n');
    }
}

static void print_fish(const fc_outline *outline) {
    fputs("function __fedcast_at\n"
          "    set -l command fedcast\n"
          "    for word in (commandline -opc)[2..]\n"
          "        contains -- \"$command $word\" ",
          stdout);
    print_inner_paths(outline, " ");
    puts("\n        and set command \"$command $word\"\n"
         "    end\n"
         "    test \"$command\" = \"$argv\"\n"
         "end");
    for (const fc_outline *entry = outline; entry->command; entry++)
        print_fish_rules(entry);
}

static fc_status print_script(const void *settings, fc_words operands, fc_error *err) {
    static const struct {
        const char *name;
        void (*print)(const fc_outline *outline);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    (void)settings;
    for (size_t i = 0; i < FC_COUNT_OF(shells); i++) {
        if (strcmp(operands.items[0], shells[i].name) != 0) continue;
        fc_outline *outline = fc_outline_new(&fc_command_fedcast);
        shells[i].print(outline);
        fc_outline_free(outline);
        return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT, "the shell must be bash, zsh or fish, not %s",
                   fc_quote(fc_bytes_of(operands.items[0])).text);
}

const fc_command fc_command_completion = {
    .name = "completion",
    .summary = "Print a shell's completion script",
    .usage = "bash|zsh|fish",
    .description = "An installation under /usr or /usr/local has them in place already.",
    .example = "fedcast completion bash > ~/.local/share/bash-completion/completions/fedcast",
    .min_operands = 1,
    .max_operands = 1,
    .run = print_script,
};
