#include "formats/csv/options.h"

#include "base/text.h"
#include "formats/number.h"

/* Each gives false for a value that it does not take. */
typedef bool setter(const char *value, fc_csv_options *options);

static bool set_columns(const char *value, fc_csv_options *options) {
    options->columns = value;
    return *value;
}

static bool set_header(const char *value, fc_csv_options *options) {
    uint32_t line = 0;
    const bool is_number = fc_number_read(fc_bytes_of(value), false, FC_UINT32, &line);
    options->header_line = line;
    return is_number && line > 0;
}

static bool set_separator(const char *value, fc_csv_options *options) {
    if (strcmp(value, "tab") == 0 || strcmp(value, "\\t") == 0) value = "\t";
    if (strcmp(value, "space") == 0) value = " ";
    options->separator = (uint8_t)*value;
    return strlen(value) == 1 && options->separator < 0x80 && !strchr("\"\\\r\n", *value);
}

static bool set_escape(const char *value, fc_csv_options *options) {
    options->escape = '\\';
    return strcmp(value, "\\") == 0;
}

static bool set_decimal(const char *value, fc_csv_options *options) {
    options->decimal = *value;
    return strcmp(value, ".") == 0 || strcmp(value, ",") == 0;
}

static bool add_null(const char *value, fc_csv_options *options) {
    if (options->null_count == FC_CSV_MOST_NULLS) return false;
    options->nulls[options->null_count++] = fc_bytes_of(value);
    return true;
}

static bool set_answer(const char *value, const char *yes, const char *no, fc_csv_answer *answer) {
    *answer = strcmp(value, yes) == 0 ? FC_CSV_YES : FC_CSV_NO;
    return *answer == FC_CSV_YES || strcmp(value, no) == 0;
}

static bool set_quote(const char *value, fc_csv_options *options) {
    return set_answer(strcmp(value, "\"") == 0 ? "double" : value, "double", "none",
                      &options->has_quotes);
}

static bool set_row_names(const char *value, fc_csv_options *options) {
    return set_answer(value, "yes", "no", &options->has_row_names);
}

static bool set_empty_rows(const char *value, fc_csv_options *options) {
    return set_answer(value, "keep", "skip", &options->keeps_empty_rows);
}

static bool set_totals(const char *value, fc_csv_options *options) {
    return set_answer(value, "keep", "skip", &options->keeps_totals);
}

static const struct key {
    const char *name, *values;
    setter *set;
} keys[] = {
    {"columns", "the names of the columns, such as a,b,c", set_columns},
    {"header", "the number of the header's line, from 1", set_header},
    {"separator", "tab, space, or one ASCII character that is no quote or backslash",
     set_separator},
    {"quote", "none or double", set_quote},
    {"escape", "a backslash, which a shell needs in quotes: 'escape=\\'", set_escape},
    {"null", "any text, up to 16 times", add_null},
    {"decimal", "a point or a comma", set_decimal},
    {"row-names", "yes or no", set_row_names},
    {"empty-rows", "keep or skip", set_empty_rows},
    {"totals", "keep or skip", set_totals},
};

static fc_status refuse_key(const char *text, fc_error *err) {
    fc_buffer list = {0};
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++)
        fc_buffer_printf(&list, "%s%s", i ? ", " : "", keys[i].name);
    fc_error_set(err, "--csv %s: expected KEY=VALUE, where KEY is one of %s",
                 fc_quote(fc_bytes_of(text)).text, fc_buffer_text(&list));
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}

/* Gives what follows `word` and `mark`, or NULL unless `text` begins with them. */
static const char *after(const char *text, const char *word, char mark) {
    const size_t size = strlen(word);
    return strncmp(text, word, size) == 0 && text[size] == mark ? text + size + 1 : NULL;
}

/* `values` has the value that each key was given before, or NULL. */
static fc_status apply(const char *text, const char **values, fc_csv_options *options,
                       fc_error *err) {
    for (size_t i = 0; i < FC_COUNT_OF(keys); i++) {
        const char *value = after(text, keys[i].name, '=');
        if (!value) continue;
        if (values[i] && keys[i].set != add_null && strcmp(values[i], value) != 0)
            return fc_fail(err, FC_ERR_INPUT, "--csv %s is given twice", keys[i].name);
        values[i] = value;
        if (keys[i].set(value, options)) return FC_OK;
        return fc_fail(err, FC_ERR_INPUT, "--csv %s takes %s; found %s", keys[i].name,
                       keys[i].values, fc_quote(fc_bytes_of(value)).text);
    }
    return refuse_key(text, err);
}

fc_status fc_csv_options_parse(fc_texts texts, fc_csv_role role, fc_csv_options *out,
                               fc_error *err) {
    const char *own = role == FC_CSV_SERVER ? "server" : "clients";
    const char *other = role == FC_CSV_SERVER ? "clients" : "server";
    const char *values[FC_COUNT_OF(keys)] = {0};
    *out = (fc_csv_options){0};
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = texts.items[i], *rest = after(text, own, '.');
        if (after(text, other, '.')) continue;
        const fc_status status = apply(rest ? rest : text, values, out, err);
        if (status != FC_OK) return status;
    }
    if (out->columns && (out->header_line || out->has_row_names == FC_CSV_YES))
        return fc_fail(err, FC_ERR_INPUT,
                       "--csv columns is for a file with no header, so it does not go with %s",
                       out->header_line ? "header" : "row-names");
    return FC_OK;
}

fc_status fc_csv_options_check(fc_texts texts, fc_error *err) {
    fc_csv_options unused;
    const fc_status status = fc_csv_options_parse(texts, FC_CSV_CLIENTS, &unused, err);
    return status == FC_OK ? fc_csv_options_parse(texts, FC_CSV_SERVER, &unused, err) : status;
}
