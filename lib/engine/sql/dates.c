/* 'now' and 'localtime' may come from the data, so only a check of each call catches them. A
 * function cannot call the built-in one that it replaces, so that runs on a second connection. */
#include "engine/sql/dates.h"

#include "base/buffer.h"
#include "base/memory.h"

#define MAX_ARGUMENTS 16

static const char *const names[] = {"date",     "time",      "datetime", "julianday",
                                    "strftime", "unixepoch", "timediff"};

typedef struct date_function {
    const char *name;
    int time_argument;
    sqlite3 *db; /* Opened at the first call. */
    sqlite3_stmt *by_argument_count[MAX_ARGUMENTS + 1];
} date_function;

bool fc_sql_is_date_function(const char *name) {
    for (size_t i = 0; i < FC_COUNT_OF(names); i++)
        if (sqlite3_stricmp(name, names[i]) == 0) return true;
    return false;
}

static bool is_word(sqlite3_value *value, const char *word) {
    const int type = sqlite3_value_type(value);
    return (type == SQLITE_TEXT || type == SQLITE_BLOB) &&
           sqlite3_stricmp((const char *)sqlite3_value_text(value), word) == 0;
}

static const char *refusal(const date_function *function, int count, sqlite3_value **arguments) {
    const char *const clock = "may not read the clock: pass the time in as data";
    if (count > MAX_ARGUMENTS) return "takes at most 16 arguments";
    if (count <= function->time_argument) return clock;
    const int last_time = strcmp(function->name, "timediff") == 0 ? 1 : function->time_argument;
    for (int i = function->time_argument; i < count; i++) {
        sqlite3_value *value = arguments[i];
        if (i > last_time) {
            if (is_word(value, "localtime") || is_word(value, "utc"))
                return "may not read the time zone: give an offset such as '+2 hours'";
        } else if (is_word(value, "now") || is_word(value, "subsec") ||
                   is_word(value, "subsecond")) {
            return clock;
        }
    }
    return NULL;
}

static int prepare_built_in(date_function *function, int count) {
    if (!function->db) {
        const int code = sqlite3_open_v2(":memory:", &function->db,
                                         SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
        if (code != SQLITE_OK) return code;
    }
    fc_buffer sql = {0};
    fc_buffer_printf(&sql, "SELECT %s(?", function->name);
    for (int i = 1; i < count; i++)
        fc_buffer_append_text(&sql, ",?");
    fc_buffer_append_text(&sql, ")");
    const int code = sqlite3_prepare_v2(function->db, fc_buffer_text(&sql), -1,
                                        &function->by_argument_count[count], NULL);
    fc_buffer_free(&sql);
    return code;
}

static void fail_call(sqlite3_context *context, const char *name, const char *cause) {
    char *message = fc_format("%s() %s", name, cause);
    sqlite3_result_error(context, message, -1);
    free(message);
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    date_function *function = sqlite3_user_data(context);
    const char *cause = refusal(function, count, arguments);
    if (cause) {
        fail_call(context, function->name, cause);
        return;
    }
    int code = function->by_argument_count[count] ? SQLITE_OK : prepare_built_in(function, count);
    sqlite3_stmt *built_in = function->by_argument_count[count];
    for (int i = 0; code == SQLITE_OK && i < count; i++)
        code = sqlite3_bind_value(built_in, i + 1, arguments[i]);
    if (code == SQLITE_OK) code = sqlite3_step(built_in);

    if (code == SQLITE_ROW) {
        sqlite3_result_value(context, sqlite3_column_value(built_in, 0));
    } else {
        fail_call(context, function->name, sqlite3_errmsg(function->db));
        sqlite3_result_error_code(context, code);
    }
    sqlite3_reset(built_in);
}

static void destroy(void *pointer) {
    date_function *function = pointer;
    for (size_t i = 0; i < FC_COUNT_OF(function->by_argument_count); i++)
        sqlite3_finalize(function->by_argument_count[i]);
    sqlite3_close(function->db);
    free(function);
}

int fc_sql_confine_dates(sqlite3 *db) {
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < FC_COUNT_OF(names); i++) {
        if (strcmp(names[i], "timediff") == 0 && sqlite3_libversion_number() < 3043000) continue;
        date_function *function = fc_alloc(1, sizeof *function);
        function->name = names[i];
        function->time_argument = strcmp(names[i], "strftime") == 0;
        code = sqlite3_create_function_v2(db, names[i], -1,
                                          SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
                                          function, call, NULL, NULL, destroy);
    }
    return code;
}
