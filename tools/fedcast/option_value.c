#include "option_value.h"

#include "arguments.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#define LONGEST_DURATION_MS 1e15 /* Leaves room to add it to any clock. */

static fc_status store_integer(const fc_option *option, const char *text, int64_t *member,
                               fc_error *err) {
    const int64_t max = option->max ? option->max : INT64_MAX;
    char *end;
    errno = 0;
    *member = strtoll(text, &end, 10);
    if (!errno && end != text && !*end && *member >= option->min && *member <= max) return FC_OK;
    if (!option->max && !errno)
        return fc_fail(err, FC_ERR_INPUT, "expected a whole number of at least %" PRId64,
                       option->min);
    return fc_fail(err, FC_ERR_INPUT, "expected a whole number from %" PRId64 " to %" PRId64,
                   option->min, max);
}

static fc_status store_duration(const fc_option *option, const char *text, int64_t *member,
                                fc_error *err) {
    static const struct {
        const char *suffix;
        double ms;
    } units[] = {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
    const double max = option->max ? (double)option->max : LONGEST_DURATION_MS;
    char *end;
    const double amount = strtod(text, &end);
    for (size_t i = 0; end != text && amount >= 0 && i < FC_COUNT_OF(units); i++) {
        if (strcmp(end, units[i].suffix) != 0) continue;
        const double ms = amount * units[i].ms;
        if (ms < (double)option->min || ms > max)
            return fc_fail(err, FC_ERR_INPUT, "expected a duration from %" PRId64 "ms to %.0fms",
                           option->min, max);
        /* Zero often means "no limit", so a tiny duration must not round to it. */
        *member = ms > 0 && ms < 1 ? 1 : llround(ms);
        return FC_OK;
    }
    return fc_fail(err, FC_ERR_INPUT, "expected a duration such as 500ms, 30s or 2m");
}

static fc_status store_number(const char *text, double *member, fc_error *err) {
    char *end;
    *member = strtod(text, &end);
    if (end != text && !*end && isfinite(*member)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "expected a number");
}

static fc_status store_choice(const fc_option *option, const char *text, int *member,
                              fc_error *err) {
    for (*member = 0; option->choices[*member]; ++*member) {
        if (strcmp(text, option->choices[*member]) == 0) return FC_OK;
    }
    fc_buffer choices = {0};
    fc_option_append_placeholder(option, &choices);
    fc_error_set(err, "expected %s", fc_buffer_text(&choices));
    fc_buffer_free(&choices);
    return FC_ERR_INPUT;
}

fc_status fc_option_store(const fc_option *option, const char *text, void *member, fc_error *err) {
    fc_status status = FC_OK;
    switch (option->kind) {
    case FC_OPTION_FLAG: *(bool *)member = true; break;
    case FC_OPTION_TEXT: *(const char **)member = text; break;
    case FC_OPTION_INTEGER: status = store_integer(option, text, member, err); break;
    case FC_OPTION_OPTIONAL_INTEGER:
        ((fc_optional_integer *)member)->is_given = true;
        status = store_integer(option, text, &((fc_optional_integer *)member)->value, err);
        break;
    case FC_OPTION_DURATION: status = store_duration(option, text, member, err); break;
    case FC_OPTION_NUMBER: status = store_number(text, member, err); break;
    case FC_OPTION_OPTIONAL_NUMBER:
        ((fc_optional_number *)member)->is_given = true;
        status = store_number(text, &((fc_optional_number *)member)->value, err);
        break;
    case FC_OPTION_CHOICE: status = store_choice(option, text, member, err); break;
    case FC_OPTION_LIST: fc_words_add(member, text); break;
    }
    return fc_wrap(err, status, "%s %s", option->name, fc_quote(fc_bytes_of(text)).text);
}

void fc_option_append_placeholder(const fc_option *option, fc_buffer *out) {
    if (option->kind != FC_OPTION_CHOICE) {
        fc_buffer_append_text(out, option->placeholder ? option->placeholder : "VALUE");
        return;
    }
    for (size_t i = 0; option->choices[i]; i++)
        fc_buffer_printf(out, "%s%s", i ? "|" : "", option->choices[i]);
}
