#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "client/topic_clients.h"
#include "commands.h"
#include "input_options.h"
#include "sample.h"
#include "starter.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#define AT(member) offsetof(init_settings, member)
#define OWN_SAMPLE "clients.csv"

typedef struct init_settings {
    int form, engine;
    fc_words samples;
    fc_reading_settings reading;
} init_settings;

static const char *const engines[] = {
    [FC_STARTER_SQL] = "sql", [FC_STARTER_NATIVE] = "native", [FC_STARTER_PYTHON] = "python", NULL};
static const char *const forms[] = {
    [FC_FORM_BROADCAST] = "broadcast", [FC_FORM_MAPREDUCE] = "mapreduce", NULL};

static const char own_client_column[] = "sensor";
static const char own_data_type[] = "<hour=int64,degrees=float64>*";
static const char own_sample[] = "sensor,hour,degrees\n"
                                 "attic,6,18.5\n"
                                 "cellar,6,11\n"
                                 "kitchen,6,19\n"
                                 "attic,12,27\n"
                                 "kitchen,12,22.5\n"
                                 "cellar,12,12\n"
                                 "attic,18,23.5\n"
                                 "kitchen,18,20\n";

static fc_status write_new_file(const char *path, const char *text, fc_error *err) {
    FILE *stream = fopen(path, "wxe");
    if (!stream && errno == EEXIST)
        return fc_fail(err, FC_ERR_INPUT,
                       "%s exists, and init replaces nothing; name another folder", path);
    if (!stream) return fc_fail_errno(err, FC_ERR_INPUT, "cannot create %s", path);
    const bool written = fputs(text, stream) >= 0;
    if (fclose(stream) == 0 && written) return FC_OK;
    const fc_status status = fc_fail_errno(err, FC_ERR_SYSTEM, "cannot write %s", path);
    unlink(path);
    return status;
}

/* Writes all of them, or none. */
static fc_status write_files(const char *folder, const fc_starter_file *files, size_t count,
                             fc_error *err) {
    if (count == 0) return FC_OK;
    char *path = fc_format("%s/%s", folder, files->name);
    fc_status status = write_new_file(path, files->text, err);
    if (status == FC_OK) {
        status = write_files(folder, files + 1, count - 1, err);
        if (status != FC_OK) unlink(path);
    }
    free(path);
    return status;
}

static bool is_printable(const char *word) {
    fc_buffer shown = {0};
    fc_text_append_printable(&shown, fc_bytes_of(word));
    const bool is_unchanged = strcmp(fc_buffer_text(&shown), word) == 0;
    fc_buffer_free(&shown);
    return is_unchanged;
}

/* For a word with a tab, say, which could not be copied from a terminal. */
static void add_printf_word(fc_buffer *line, const char *word) {
    fc_buffer_append_text(line, " \"$(printf '");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++)
        fc_buffer_printf(line, *at < ' ' || *at > '~' || strchr("'%\\-", *at) ? "\\%03o" : "%c",
                         *at);
    fc_buffer_append_text(line, "')\"");
}

/* Appends a space, and `word` as a shell must be given it. */
static void add_word(fc_buffer *line, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%";
    if (!is_printable(word)) {
        add_printf_word(line, word);
        return;
    }
    const char *quote = !*word || word[strspn(word, plain)] ? "'" : "";
    fc_buffer_printf(line, " %s", quote);
    for (; *word; word++) {
        if (*word == '\'') fc_buffer_append_text(line, "'\\'"); /* Close, escape, reopen. */
        *FC_PUSH(char, line) = *word;
    }
    fc_buffer_append_text(line, quote);
}

/* A value that looks like an option has to be joined to its own. Does nothing for NULL. */
static void add_option(fc_buffer *line, const char *name, const char *value) {
    if (!value) return;
    if (value[0] == '-' && value[1] == '-') {
        char *joined = fc_format("%s=%s", name, value);
        add_word(line, joined);
        free(joined);
    } else {
        add_word(line, name);
        add_word(line, value);
    }
}

static void add_path(fc_buffer *line, const char *folder, const char *name) {
    char *path = fc_format("%s/%s", folder, name);
    add_word(line, path);
    free(path);
}

static void add_include_option(fc_buffer *line) {
    static const char *const places[] = {"include", FC_INCLUDE_FROM_BIN};
    char program[PATH_MAX], headers[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : NULL;
    for (size_t i = 0; folder && i < FC_COUNT_OF(places); i++) {
        char *candidate = fc_format("%s/%s/fedcast", folder, places[i]);
        const bool found = realpath(candidate, headers) != NULL;
        free(candidate);
        if (!found) continue;
        add_option(line, "-I", dirname(headers));
        return;
    }
}

static void print_build_command(const char *folder) {
    fc_buffer line = {0};
    add_include_option(&line);
    add_path(&line, folder, FC_STARTER_SOURCE);
    add_word(&line, "-o");
    add_path(&line, folder, FC_STARTER_LIBRARY);
    fc_cli_print_line(stdout, "cc -O2 -shared -fPIC%s", fc_buffer_text(&line));
    fc_buffer_free(&line);
}

static void add_samples(fc_buffer *line, const init_settings *settings) {
    const fc_reading_settings *reading = &settings->reading;
    for (size_t i = 0; i < settings->samples.count; i++)
        add_option(line, "--clients", settings->samples.items[i]);
    add_option(line, "--clients-format", reading->format);
    add_option(line, "--clients-table", reading->table);
    add_option(line, "--split", reading->split);
    for (size_t i = 0; i < reading->csv.count; i++)
        add_option(line, "--csv", reading->csv.items[i]);
    add_option(line, "--client-column", reading->client_column);
    if (reading->client_per_file) add_word(line, "--client-per-file");
    if (reading->skip_missing_ids) add_word(line, "--skip-missing-ids");
}

static void print_run_command(const init_settings *settings, const char *folder) {
    fc_buffer line = {0};
    add_word(&line, program_invocation_name); /* As it was typed: it may not be on the PATH. */
    add_word(&line, "run");
    add_word(&line, folder);
    add_word(&line, "--server");
    add_path(&line, folder, FC_STARTER_SERVER);
    if (settings->samples.count) {
        add_samples(&line, settings);
    } else {
        add_word(&line, "--clients");
        add_path(&line, folder, OWN_SAMPLE);
        add_option(&line, "--client-column", own_client_column);
    }
    if (settings->form == FC_FORM_MAPREDUCE) add_option(&line, "--rounds", "5");
    fc_cli_print_line(stdout, "%s", fc_buffer_text(&line) + 1);
    fc_buffer_free(&line);
}

static fc_status write_job(const init_settings *settings, const fc_type *data_type,
                           const fc_averaged *averaged, const char *folder, fc_error *err) {
    fc_buffer list = {0};
    if (!settings->samples.count)
        *FC_PUSH(fc_starter_file, &list) = (fc_starter_file){OWN_SAMPLE, fc_strdup(own_sample)};
    fc_starter_add_files((fc_form)settings->form, (fc_starter_engine)settings->engine, data_type,
                         averaged, &list);
    const fc_starter_file *files = FC_ITEMS(fc_starter_file, &list);
    const size_t count = FC_ITEM_COUNT(fc_starter_file, &list);

    fc_status status = fc_folder_create(folder, err);
    if (status == FC_OK) status = write_files(folder, files, count, err);
    for (size_t i = 0; i < count; i++) {
        if (status == FC_OK) fc_cli_print_line(stderr, "Wrote %s/%s", folder, files[i].name);
        free(files[i].text);
    }
    fc_buffer_free(&list);
    return status;
}

static void print_guess(const fc_type *data_type, const fc_averaged *averaged) {
    if (fc_type_kind_of(data_type) == FC_TYPE_SEQUENCE)
        fc_cli_print_line(stderr, "The rows were read as %s",
                          fc_type_compact(fc_type_child(data_type, 0)));
    else
        fc_cli_print_line(stderr, "The clients were read as %s", fc_type_compact(data_type));
    if (!averaged->column) {
        fputs("No column can be averaged, so the job counts rows\n", stderr);
        return;
    }
    const bool is_lone =
        strcmp(averaged->column, "value") == 0 && strcmp(averaged->table, "data") != 0;
    fc_cli_print_line(stderr, "The job averages %s%s",
                      averaged->dtype == FC_STR ? "the length of " : "",
                      fc_quote(fc_bytes_of(is_lone ? averaged->table : averaged->column)).text);
}

static fc_status find_data(const init_settings *settings, fc_type **data_type,
                           fc_averaged *averaged, fc_error *err) {
    fc_client_source source = fc_reading_settings_source(&settings->reading, settings->samples);
    source.remark = fc_cli_print_remark;
    if (fc_topic_clients_refuse(&source, "init --from", err) != FC_OK) return FC_ERR_INPUT;
    if (source.path)
        return fc_sample_read(&source, settings->engine == FC_STARTER_SQL, data_type, averaged,
                              err);
    if (source.client_column || source.is_client_per_file || source.format || source.table ||
        source.split || source.csv.count || source.skips_missing_ids)
        return fc_fail(err, FC_ERR_INPUT, "the options that say how to read clients need --from");
    const fc_status status = fc_type_parse(own_data_type, data_type, err);
    if (status != FC_OK) return status;
    fc_column *data = fc_column_new(*data_type);
    *averaged = fc_averaged_choice_take(fc_averaged_choice_new(data));
    fc_column_free(data);
    return FC_OK;
}

/* As it can be given to other commands. The caller frees it. */
static char *folder_named_by(fc_words operands) {
    const char *typed = operands.count ? operands.items[0] : ".";
    char *folder = fc_format("%s%s", typed[0] == '-' ? "./" : "", typed);
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/';)
        folder[--size] = '\0';
    return folder;
}

static fc_status init(const void *untyped, fc_words operands, fc_error *err) {
    const init_settings *settings = untyped;
    if (operands.count && !*operands.items[0])
        return fc_fail(err, FC_ERR_INPUT, "the folder's name is empty");
    char *folder = folder_named_by(operands);
    fc_type *data_type = NULL;
    fc_averaged averaged = {0};
    fc_status status = find_data(settings, &data_type, &averaged, err);
    if (status == FC_OK) status = write_job(settings, data_type, &averaged, folder, err);
    if (status == FC_OK) {
        if (settings->samples.count) print_guess(data_type, &averaged);
        fputs("Run it with:\n", stderr);
        if (settings->engine == FC_STARTER_NATIVE) print_build_command(folder);
        print_run_command(settings, folder);
    }
    fc_averaged_free(&averaged);
    fc_type_free(data_type);
    free(folder);
    return status;
}

static const fc_option options[] = {
    {"--form", FC_OPTION_CHOICE, AT(form), .choices = forms, .fallback = "broadcast",
     .help = "a result for each client, or rounds that update a state"},
    {"--engine", FC_OPTION_CHOICE, AT(engine), .choices = engines, .fallback = "sql",
     .help = "write the clients' computation as a query, in C or in Python"},
    {"--from", FC_OPTION_LIST, AT(samples), "FILE",
     .help = "files of clients, as for --clients of `run`, which give the types"},
    {"--client-column", FC_OPTION_TEXT, AT(reading.client_column), "NAME",
     .help = "the column that groups rows into clients"},
    {"--client-per-file", FC_OPTION_FLAG, AT(reading.client_per_file),
     .help = "each file's rows are a client"},
    {"--skip-missing-ids", FC_OPTION_FLAG, AT(reading.skip_missing_ids),
     .help = "leave out rows whose client column is missing or empty"},
    {"--clients-format", FC_OPTION_TEXT, AT(reading.format), "NAME",
     .help = "where the file's name does not say"},
    {"--csv", FC_OPTION_LIST, AT(reading.csv), "KEY=VALUE",
     .help = "says what is not guessed, as for `run`"},
    {"--clients-table", FC_OPTION_TEXT, AT(reading.table), "NAME",
     .help = "the table of an SQLite file, if it has several"},
    {"--split", FC_OPTION_TEXT, AT(reading.split), "NAME",
     .help = "the split of a TFF ClientData file"},
    {0},
};

const fc_command fc_command_init = {
    .name = "init",
    .summary = "Write a working job to start from",
    .usage = "[DIR] [OPTIONS]",
    .description =
        "Writes a job that averages one column into DIR, or the current folder, and prints the\n"
        "command that runs it. Without --from it writes sample data too. It replaces no file.",
    .example = "fedcast init my_job\n"
               "fedcast init my_job --form mapreduce --engine native\n"
               "fedcast init my_job --from sales.csv --client-column shop",
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(init_settings),
    .run = init,
};
