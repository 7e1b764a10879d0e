#include "arguments.h"
#include "support/support.h"

typedef struct settings {
    bool watch;
    const char *out;
    int64_t workers, timeout_ms;
    double rate;
    int mode;
    fc_words properties;
} settings;

static const fc_option options[] = {
    {"--watch", FC_OPTION_FLAG, .offset = offsetof(settings, watch)},
    {"--out", FC_OPTION_TEXT, offsetof(settings, out), .required = true},
    {"--workers", FC_OPTION_INTEGER, offsetof(settings, workers), .fallback = "3", .min = 1,
     .max = 8},
    {"--timeout", FC_OPTION_DURATION, .offset = offsetof(settings, timeout_ms)},
    {"--rate", FC_OPTION_NUMBER, .offset = offsetof(settings, rate)},
    {"--mode", FC_OPTION_CHOICE, offsetof(settings, mode),
     .choices = (const char *const[]){"fail", "skip", NULL}},
    {"-X", FC_OPTION_LIST, .offset = offsetof(settings, properties)},
    {0},
};

static const fc_command command = {
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(settings),
};

/* Appends the settings that `line` gives, or its error. */
static void describe(const char *line, fc_buffer *out) {
    char *text = fc_strdup(line);
    fc_words words = {0};
    for (char *rest = text, *word; (word = strsep(&rest, " "));)
        fc_words_add(&words, word);
    fc_error err;
    fc_arguments arguments = {0};
    if (fc_arguments_parse(&command, words, &arguments, &err) == FC_OK) {
        const settings *got = arguments.settings;
        fc_buffer_printf(out, "watch=%d out=%s workers=%ld timeout=%ld rate=%g mode=%d ",
                         got->watch, got->out, (long)got->workers, (long)got->timeout_ms, got->rate,
                         got->mode);
        for (size_t i = 0; i < got->properties.count; i++)
            fc_buffer_printf(out, "[%s]", got->properties.items[i]);
        if (arguments.operands.count) fc_buffer_printf(out, "(%s)", arguments.operands.items[0]);
    } else {
        fc_buffer_append_text(out, err.message);
    }
    fc_arguments_free(&command, &arguments);
    free(words.items);
    free(text);
}

static void options_are_read_or_refused(void **state) {
    static const char *const cases[][2] = {
        {"--out -", "watch=0 out=- workers=3 timeout=0 rate=0 mode=0 "},
        {"--watch job --out=a=b --workers 8 --timeout=2m --rate -0.5 --mode skip",
         "watch=1 out=a=b workers=8 timeout=120000 rate=-0.5 mode=1 (job)"},
        {"--out a -X k=1 -X k=2 -X k=3 -- --help", "[k=1][k=2][k=3](--help)"},
        {"--out a --timeout 500ms", "timeout=500 "},
        {"--out a --timeout 1.5", "timeout=1500 "},
        {"--out a --timeout 0.0001s", "timeout=1 "},
        {"--timeout -1", "a duration such as"},
        {"--timeout nan", "a duration such as"},
        {"--timeout 1e99", "a duration from"},
        {"--workers 0", "--workers \"0\": expected a whole number from 1 to 8"},
        {"--workers 9", "from 1 to 8"},
        {"--workers 2x", "from 1 to 8"},
        {"--rate inf", "expected a number"},
        {"--mode go", "expected fail|skip"},
        {"--watch=no", "takes no value"},
        {"--out --watch", "--out needs a value"},
        {"--out a --out b", "given twice"},
        {"--watch", "--out is required"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        fc_buffer got = {0};
        describe(cases[i][0], &got);
        if (!strstr(fc_buffer_text(&got), cases[i][1]))
            fail_with("%s: got \"%s\"", cases[i][0], fc_buffer_text(&got));
        fc_buffer_free(&got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(options_are_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
