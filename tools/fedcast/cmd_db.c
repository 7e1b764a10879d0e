#include "client/topic_clients.h"
#include "commands.h"

#include "base/text.h"
#include "db/import.h"
#include "db/inspect.h"
#include "db/server_db.h"
#include "formats/json/value.h"
#include "values/key.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

enum { PROGRESS_INTERVAL_MS = 200 };

typedef struct db_settings {
    const char *db, *table, *type;
    const char *format, *key_column, *key_type, *tensor, *from_table;
    fc_words csv;
    bool replace, json;
} db_settings;

static fc_status parse_type(const db_settings *settings, fc_type **type, fc_error *err) {
    *type = NULL;
    return settings->type ? fc_wrap(err, fc_type_parse(settings->type, type, err), "--type")
                          : FC_OK;
}

/* db import */

typedef struct import_watch {
    const fc_import_report *report;
    sigset_t stops; /* Blocked and polled, so that the import can remove its draft. */
    bool on_terminal, shown;
    int64_t next_ms;
} import_watch;

static bool watch_import(void *context) {
    import_watch *watch = context;
    const fc_import_report *report = watch->report;
    if (watch->on_terminal && fc_monotonic_ms() >= watch->next_ms) {
        fprintf(stderr, "\r%" PRIu64 " rows", report->rows);
        if (report->total_rows)
            fprintf(stderr, " of %" PRIu64 " (%" PRIu64 "%%)", report->total_rows,
                    report->rows * 100 / report->total_rows);
        watch->shown = true;
        watch->next_ms = fc_monotonic_ms() + PROGRESS_INTERVAL_MS;
    }
    return sigtimedwait(&watch->stops, NULL, &(struct timespec){0}) < 0;
}

static fc_status import_watched(fc_import import, fc_import_report *report, fc_error *err) {
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    import_watch watch = {.report = report,
                          .on_terminal = isatty(STDERR_FILENO),
                          .next_ms = fc_monotonic_ms() + PROGRESS_INTERVAL_MS};
    sigemptyset(&watch.stops);
    for (size_t i = 0; i < FC_COUNT_OF(stops); i++) {
        struct sigaction action; /* nohup, for one, ignores a signal on purpose. */
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watch.stops, stops[i]);
    }
    sigprocmask(SIG_BLOCK, &watch.stops, NULL);
    import.source.pulse = (fc_pulse){watch_import, &watch};
    fc_status status = fc_db_import(&import, report, err);
    if (watch.shown) fputs("\r\033[K", stderr);
    return status;
}

static char *default_table(const char *path) {
    if (strcmp(path, "-") == 0) return fc_strdup("slices");
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    return fc_strndup(name, strcspn(name, "./"));
}

static fc_status parse_key_type(const char *name, fc_import_keys *keys, fc_error *err) {
    *keys = !name                      ? FC_IMPORT_GUESSED_KEYS
            : strcmp(name, "str") == 0 ? FC_IMPORT_TEXT_KEYS
                                       : FC_IMPORT_INTEGER_KEYS;
    if (*keys != FC_IMPORT_INTEGER_KEYS || strcmp(name, "int64") == 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "--key-type is int64, which serves int32 keys too, or str");
}

static fc_status run_import(const void *given, fc_words operands, fc_error *err) {
    const db_settings *settings = given;
    if (!settings->db && operands.count != 2)
        return fc_fail(err, FC_ERR_INPUT, "name the files, and the database: FILE... --db DB");
    const char *named = settings->table ? settings->table : settings->from_table;
    char *table = named ? fc_strdup(named) : default_table(operands.items[0]);
    fc_import_report report = {0};
    fc_type *type;
    fc_status status = parse_type(settings, &type, err);
    fc_import import = {
        .source = {.path = operands.items[0],
                   .more_paths = {operands.items + 1, settings->db ? operands.count - 1 : 0},
                   .format = settings->format,
                   .table = settings->from_table,
                   .csv = {settings->csv.items, settings->csv.count},
                   .remark = fc_cli_print_remark},
        .tensor = settings->tensor,
        .key_column = settings->key_column,
        .type = type,
        .db_path = settings->db ? settings->db : operands.items[1],
        .table = table,
        .replace = settings->replace};
    if (status == FC_OK) status = parse_key_type(settings->key_type, &import.keys, err);
    if (status == FC_OK) status = fc_topic_clients_refuse(&import.source, "db import", err);
    if (status == FC_OK) status = import_watched(import, &report, err);
    if (status == FC_OK)
        fc_cli_print_line(stderr, "%s: table %s has %" PRIu64 " row%s of %s%s, keyed by %s%s",
                          import.db_path, fc_quote(fc_bytes_of(table)).text, report.rows,
                          report.rows == 1 ? "" : "s", fc_type_compact(report.type),
                          type ? "" : " (inferred)",
                          import.key_column ? import.key_column : "row number from 0",
                          report.has_text_keys ? " as text" : "");
    fc_type_free(report.type);
    fc_type_free(type);
    free(table);
    return status;
}

/* db get */

static fc_status parse_keys(const char **words, size_t count, fc_column *keys, fc_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (keys->dtype == FC_STR) {
            fc_key_add(keys, fc_bytes_of(words[i]));
            continue;
        }
        char *end;
        errno = 0;
        const int64_t key = strtoll(words[i], &end, 10);
        if (end == words[i] || *end || errno)
            return fc_fail(err, FC_ERR_INPUT, "a key of this table is an int64, not %s",
                           fc_quote(fc_bytes_of(words[i])).text);
        fc_key_add(keys, (fc_bytes){(const uint8_t *)&key, sizeof key});
    }
    return FC_OK;
}

/* The table called `name`, or if that is NULL the only one. */
static fc_status choose_table(const fc_db_tables *tables, const char *name, const fc_db_table **out,
                              fc_error *err) {
    for (size_t i = 0; i < tables->count; i++) {
        *out = &tables->items[i];
        if (name ? strcasecmp(name, (*out)->name) == 0 : tables->count == 1) return FC_OK;
    }
    fc_buffer list = {0};
    for (size_t i = 0; i < tables->count; i++)
        fc_buffer_printf(&list, "%s%s", i ? ", " : "",
                         fc_quote(fc_bytes_of(tables->items[i].name)).text);
    fc_error_set(err, "choose one of its tables with --table: %s",
                 tables->count ? fc_buffer_text(&list) : "it has none");
    fc_buffer_free(&list);
    return FC_ERR_INPUT;
}

static fc_status print_rows(fc_lookup *lookup, const fc_type *type, const fc_column *keys,
                            fc_error *err) {
    fc_column *values = fc_column_new(type);
    fc_failures failures = {0};
    fc_buffer line = {0};
    fc_status status = fc_lookup_fetch(lookup, keys, (fc_pulse){0}, values, &failures, err);
    for (size_t i = 0, failed = 0; i < keys->rows && status == FC_OK; i++) {
        line.size = 0;
        fc_json_write_value(keys, i, &line);
        if (failed < failures.count && fc_failures_position(&failures, failed) == i) {
            fc_buffer_append_text(&line, ",\"error\":");
            fc_json_write_string(fc_bytes_of(fc_failures_cause(&failures, failed++)), &line);
        } else {
            fc_buffer_append_text(&line, ",\"value\":");
            fc_json_write_value(values, i - failed, &line);
        }
        printf("{\"key\":%s}\n", fc_buffer_text(&line));
    }
    if (status == FC_OK && failures.count > 0)
        status = fc_fail(err, FC_ERR_INPUT, "%s", fc_failures_cause(&failures, 0));
    fc_buffer_free(&line);
    fc_failures_free(&failures);
    fc_column_free(values);
    return status;
}

static fc_status run_get(const void *given, fc_words operands, fc_error *err) {
    const db_settings *settings = given;
    const char *path = settings->db ? settings->db : operands.items[0];
    const size_t first = settings->db ? 0 : 1, count = operands.count - first;
    if (count == 0) return fc_fail(err, FC_ERR_INPUT, "name a database and at least one key");
    fc_column *keys = NULL;
    fc_server_db *db = NULL;
    fc_lookup *lookup = NULL;
    fc_db_tables tables = {0};
    const fc_db_table *table = NULL;
    fc_type *type;

    fc_status status = parse_type(settings, &type, err);
    if (status == FC_OK) status = fc_server_db_open(path, &db, err);
    if (status == FC_OK) status = fc_db_inspect(path, false, &tables, err);
    if (status == FC_OK)
        status = fc_wrap(err, choose_table(&tables, settings->table, &table, err), "%s", path);
    if (status != FC_OK) goto done;
    if (!type) type = fc_type_copy(table->type);
    status = type ? fc_column_check_type(type, err)
                  : fc_fail(err, FC_ERR_INPUT, "the table does not show its type; pass --type");
    keys = fc_key_column_new(table->has_text_keys ? FC_STR : FC_INT64);
    const fc_select_spec spec = {
        .key_dtype = keys->dtype, .slice_type = type, .lookup_table = table->name};
    if (status == FC_OK) status = parse_keys(operands.items + first, count, keys, err);
    if (status == FC_OK) status = fc_lookup_open_reinterpreting(db, &spec, &lookup, err);
    if (status == FC_OK) status = print_rows(lookup, type, keys, err);
done:
    fc_lookup_close(lookup);
    fc_server_db_close(db);
    fc_db_tables_free(&tables);
    fc_type_free(type);
    fc_column_free(keys);
    return status;
}

/* db info */

static void append_text_member(fc_buffer *out, const char *name, const char *text) {
    fc_buffer_printf(out, "\"%s\":", name);
    if (text)
        fc_json_write_string(fc_bytes_of(text), out);
    else
        fc_buffer_append_text(out, "null");
    fc_buffer_append_text(out, ",");
}

static void print_info_json(uint64_t digest, const fc_db_tables *tables) {
    fc_buffer out = {0};
    for (size_t i = 0; i < tables->count; i++) {
        const fc_db_table *table = &tables->items[i];
        fc_buffer_append_text(&out, i ? ",{" : "{");
        append_text_member(&out, "name", table->name);
        append_text_member(&out, "key_column", table->key_column);
        append_text_member(&out, "key_type",
                           !table->key_column     ? NULL
                           : table->has_text_keys ? "str"
                                                  : "int64");
        append_text_member(&out, "type", table->type ? fc_type_compact(table->type) : NULL);
        fc_buffer_printf(&out, "\"type_guessed\":%s,\"rows\":%" PRId64,
                         table->guessed ? "true" : "false", table->rows);
        if (table->key_column && !table->has_text_keys && table->rows > 0)
            fc_buffer_printf(&out, ",\"min_key\":%" PRId64 ",\"max_key\":%" PRId64 "}",
                             table->min_key, table->max_key);
        else
            fc_buffer_append_text(&out, ",\"min_key\":null,\"max_key\":null}");
    }
    printf("{\"digest\":\"%016" PRIx64 "\",\"tables\":[%s]}\n", digest, fc_buffer_text(&out));
    fc_buffer_free(&out);
}

static void print_table(const fc_db_table *table) {
    putchar('\n');
    fc_cli_print_line(stdout, "table   %s", table->name);
    fc_cli_print_line(stdout, "type    %s%s",
                      table->type ? fc_type_compact(table->type) : "unknown",
                      table->guessed ? " (guessed)" : "");
    printf("rows    %" PRId64 "\n", table->rows);
    if (!table->key_column)
        puts("keys    no integer or text primary key, so a lookup needs a query");
    else if (table->has_text_keys)
        fc_cli_print_line(stdout, "keys    texts, in the column %s", table->key_column);
    else if (table->rows > 0)
        fc_cli_print_line(stdout, "keys    %" PRId64 " to %" PRId64 ", in the column %s",
                          table->min_key, table->max_key, table->key_column);
}

static fc_status run_info(const void *given, fc_words operands, fc_error *err) {
    const db_settings *settings = given;
    if (operands.count != (settings->db ? 0 : 1))
        return fc_fail(err, FC_ERR_INPUT, "name one database");
    const char *path = settings->db ? settings->db : operands.items[0];
    fc_server_db *db = NULL;
    fc_db_tables tables = {0};
    fc_status status = fc_server_db_open(path, &db, err);
    if (status == FC_OK) status = fc_db_inspect(path, true, &tables, err);
    if (status == FC_OK && settings->json) {
        print_info_json(fc_server_db_digest(db), &tables);
    } else if (status == FC_OK) {
        printf("digest  %016" PRIx64 "\n", fc_server_db_digest(db));
        for (size_t i = 0; i < tables.count; i++)
            print_table(&tables.items[i]);
    }
    fc_db_tables_free(&tables);
    fc_server_db_close(db);
    return status;
}

static const fc_option import_options[] = {
    {"--db", FC_OPTION_TEXT, offsetof(db_settings, db), "DB",
     .help = "the database to create, or to add a table to"},
    {"--table", FC_OPTION_TEXT, offsetof(db_settings, table), "NAME",
     .help = "by default FILE's name without its extension"},
    {"--type", FC_OPTION_TEXT, offsetof(db_settings, type), "TYPE",
     .help = "of a row's value; by default guessed from all rows"},
    {"--key-column", FC_OPTION_TEXT, offsetof(db_settings, key_column), "NAME",
     .help = "by default keys are row numbers, from 0"},
    {"--key-type", FC_OPTION_TEXT, offsetof(db_settings, key_type), "TYPE",
     .help = "int64 or str; by default guessed from all keys"},
    {"--from-table", FC_OPTION_TEXT, offsetof(db_settings, from_table), "NAME",
     .help = "the table to read, in an SQLite file that has several"},
    {"--csv", FC_OPTION_LIST, offsetof(db_settings, csv), "KEY=VALUE",
     .help = "says what is not guessed, as for `run`"},
    {"--tensor", FC_OPTION_TEXT, offsetof(db_settings, tensor), "NAME",
     .help = "the matrix, in a safetensors or .npz file that has several"},
    {"--format", FC_OPTION_TEXT, offsetof(db_settings, format), "NAME",
     .help =
         "csv, jsonl, avro, parquet, sqlite, safetensors, npy or npz; by default FILE's extension"},
    {"--replace", FC_OPTION_FLAG, offsetof(db_settings, replace),
     .help = "replace the table if it exists"},
    {0},
};

static const fc_option get_options[] = {
    {"--db", FC_OPTION_TEXT, offsetof(db_settings, db), "DB", .help = "in place of the argument"},
    {"--table", FC_OPTION_TEXT, offsetof(db_settings, table), "NAME",
     .help = "needed if there are several"},
    {"--type", FC_OPTION_TEXT, offsetof(db_settings, type), "TYPE",
     .help = "of a row's value; by default as 'db info' shows it"},
    {0},
};

static const fc_option info_options[] = {
    {"--db", FC_OPTION_TEXT, offsetof(db_settings, db), "DB", .help = "in place of the argument"},
    {"--json", FC_OPTION_FLAG, offsetof(db_settings, json), .help = "print one JSON object"},
    {0},
};

static const fc_command import_command = {
    .name = "import",
    .summary = "Build a table from rows, such as CSV or Parquet, or from a matrix",
    .usage = "FILE... --db DB [OPTIONS]",
    .description =
        "FILE may be a folder of parts, or - for standard input. DB changes only once the\n"
        "import is complete, and keeps its other tables.",
    .example = "fedcast db import embeddings.npy --db server.db\n"
               "fedcast db import movies.csv --db server.db --key-column movie_id",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const fc_option_group[]){{"Options", import_options, 0}, {0}},
    .settings_size = sizeof(db_settings),
    .run = run_import,
};

static const fc_command get_command = {
    .name = "get",
    .summary = "Print the rows of some keys as JSON Lines",
    .usage = "DB KEY... [OPTIONS]",
    .example = "fedcast db get server.db 3 17 --table movies",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = (const fc_option_group[]){{"Options", get_options, 0}, {0}},
    .settings_size = sizeof(db_settings),
    .run = run_get,
};

static const fc_command info_command = {
    .name = "info",
    .summary = "Show the digest, and each table's type, rows and keys",
    .usage = "DB [--json]",
    .example = "fedcast db info server.db",
    .max_operands = 1,
    .groups = (const fc_option_group[]){{"Options", info_options, 0}, {0}},
    .settings_size = sizeof(db_settings),
    .run = run_info,
};

const fc_command fc_command_db = {
    .name = "db",
    .summary = "Build and inspect a server database",
    .usage = "COMMAND [ARGUMENTS]",
    .example = "fedcast db import embeddings.npy --db server.db",
    .subcommands = (const fc_command *const[]){&import_command, &get_command, &info_command, NULL},
};
