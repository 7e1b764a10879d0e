/* 'now' and 'localtime' may come from the data, so only a check of each call catches them. A
 * function cannot call the built-in one that it replaces, so that runs on a second connection.
 * Where the built-in one would silently give NULL for a date that it cannot read, this one fails.
 */
#include "engine/sql/dates.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/sql/date_text.h"

#define MAX_ARGUMENTS 16
#define JULIAN_DAY_OF_YEAR_0 1721059.5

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

static bool is_time_argument(const date_function *function, int index) {
    return index == function->time_argument ||
           (index == 1 && strcmp(function->name, "timediff") == 0);
}

static const char *refusal(const date_function *function, int count, sqlite3_value **arguments) {
    const char *const clock = "may not read the clock: pass the time in as data";
    if (count > MAX_ARGUMENTS) return "takes at most 16 arguments";
    if (count <= function->time_argument) return clock;
    for (int i = function->time_argument; i < count; i++) {
        sqlite3_value *value = arguments[i];
        if (!is_time_argument(function, i)) {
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

static int bind_argument(const date_function *function, sqlite3_stmt *built_in, int index,
                         sqlite3_value *value) {
    char date[FC_SQL_DATE_TEXT_SIZE];
    if (is_time_argument(function, index) && sqlite3_value_type(value) == SQLITE_TEXT &&
        fc_sql_respell_date((const char *)sqlite3_value_text(value), date))
        return sqlite3_bind_text(built_in, index + 1, date, -1, SQLITE_TRANSIENT);
    return sqlite3_bind_value(built_in, index + 1, value);
}

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789.")] && strchr(text, '.') == strrchr(text, '.');
}

/* SQLite would take the text "2024" or "240102" for a Julian day, thousands of years ago. */
static bool is_short_date(int count, sqlite3_value **arguments) {
    if (sqlite3_value_type(arguments[0]) != SQLITE_TEXT) return false;
    if (count > 1 && (is_word(arguments[1], "unixepoch") || is_word(arguments[1], "julianday")))
        return false;
    return is_number((const char *)sqlite3_value_text(arguments[0])) &&
           sqlite3_value_double(arguments[0]) < JULIAN_DAY_OF_YEAR_0;
}

/* The time that is to blame for a result of NULL, if any. One with no digit, such as '' or 'NA', is
 * taken to be missing. */
static sqlite3_value *find_unread(const date_function *function, int count,
                                  sqlite3_value **arguments) {
    sqlite3_value *unread = NULL;
    for (int i = 0; i < count; i++) {
        const char *text = (const char *)sqlite3_value_text(arguments[i]);
        if (!text || (is_time_argument(function, i) && !strpbrk(text, "0123456789"))) return NULL;
        if (is_time_argument(function, i) && !unread) unread = arguments[i];
    }
    return unread;
}

static void fail_unread(sqlite3_context *context, const date_function *function, int count,
                        sqlite3_value *time) {
    const char *text = (const char *)sqlite3_value_text(time), *fault = fc_sql_date_fault(text);
    const char *advice =
        fault ? fault
        : is_number(text)
            ? "a number needs the modifier 'unixepoch' if it is seconds since 1970, or "
              "dashes if it is a date"
            : fc_sql_date_advice(text);
    char *cause = fc_format("cannot read %s%s: %s", fc_quote(fc_bytes_of(text)).text,
                            count > 1 && !fault ? ", or its other arguments" : "", advice);
    fail_call(context, function->name, cause);
    free(cause);
}

static sqlite3_value *find_impossible(const date_function *function, int count,
                                      sqlite3_value **arguments) {
    for (int i = 0; i < count; i++) {
        if (is_time_argument(function, i) && sqlite3_value_type(arguments[i]) == SQLITE_TEXT &&
            fc_sql_date_fault((const char *)sqlite3_value_text(arguments[i])))
            return arguments[i];
    }
    return NULL;
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
    date_function *function = sqlite3_user_data(context);
    const char *cause = refusal(function, count, arguments);
    if (cause) {
        fail_call(context, function->name, cause);
        return;
    }
    sqlite3_value **time = arguments + function->time_argument;
    sqlite3_value *faulty = is_short_date(count - function->time_argument, time)
                                ? *time
                                : find_impossible(function, count, arguments);
    if (faulty) {
        fail_unread(context, function, 1, faulty);
        return;
    }
    int code = function->by_argument_count[count] ? SQLITE_OK : prepare_built_in(function, count);
    sqlite3_stmt *built_in = function->by_argument_count[count];
    for (int i = 0; code == SQLITE_OK && i < count; i++)
        code = bind_argument(function, built_in, i, arguments[i]);
    if (code == SQLITE_OK) code = sqlite3_step(built_in);

    const bool is_null = code == SQLITE_ROW && sqlite3_column_type(built_in, 0) == SQLITE_NULL;
    sqlite3_value *unread = is_null ? find_unread(function, count, arguments) : NULL;
    if (unread) {
        fail_unread(context, function, count, unread);
    } else if (code == SQLITE_ROW) {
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
