#include "engine/sql/statistics.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/sql/moments.h"
#include "engine/sql/quantile.h"

#include <math.h>

typedef void row_function(sqlite3_context *context, int count, sqlite3_value **arguments);

typedef struct function {
    const char *name;
    int argument_count;
    row_function *add, *remove;
    void (*give)(sqlite3_context *context), (*finish)(sqlite3_context *context);
} function;

static void fail_call(sqlite3_context *context, const char *cause, const char *detail) {
    const function *self = sqlite3_user_data(context);
    char *message = fc_format("%s() %s%s", self->name, cause, detail);
    sqlite3_result_error(context, message, -1);
    free(message);
}

/* False for NULL, which is ignored, and for what fails the call. As for sum(), a text that spells a
 * number is one. */
static bool is_number(sqlite3_context *context, sqlite3_value *value) {
    const int type = sqlite3_value_numeric_type(value);
    if (type == SQLITE_BLOB) fail_call(context, "takes numbers, but got a BLOB", "");
    if (type == SQLITE_TEXT) {
        const uint8_t *text = sqlite3_value_text(value);
        const fc_bytes bytes = {text, text ? (size_t)sqlite3_value_bytes(value) : 0};
        fail_call(context, "takes numbers, but got the text ", fc_quote(bytes).text);
    }
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

/* Zeroed at first. NULL if that failed the call. */
static void *open_state(sqlite3_context *context, size_t size) {
    void *state = sqlite3_aggregate_context(context, (int)size);
    if (!state) sqlite3_result_error_nomem(context);
    return state;
}

static void change_moments(sqlite3_context *context, sqlite3_value *value,
                           void (*change)(fc_moments *, fc_exact)) {
    if (!is_number(context, value)) return;
    const double real = sqlite3_value_double(value);
    if (isinf(real)) {
        fail_call(context, "takes finite numbers, but got an infinity", "");
        return;
    }
    fc_moments *moments = open_state(context, sizeof *moments);
    if (!moments) return;
    change(moments, sqlite3_value_type(value) == SQLITE_INTEGER
                        ? fc_exact_of_integer(sqlite3_value_int64(value))
                        : fc_exact_of_real(real));
}

static void add_moment(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    change_moments(context, arguments[0], fc_moments_add);
}

static void remove_moment(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    change_moments(context, arguments[0], fc_moments_remove);
}

static void give_variance(sqlite3_context *context) {
    const fc_moments *moments = sqlite3_aggregate_context(context, 0);
    if (moments && moments->count > 1) sqlite3_result_double(context, fc_moments_variance(moments));
}

static void give_deviation(sqlite3_context *context) {
    const fc_moments *moments = sqlite3_aggregate_context(context, 0);
    if (moments && moments->count > 1)
        sqlite3_result_double(context, fc_moments_deviation(moments));
}

/* -1 for what is not a number. */
static double percent_of(sqlite3_value *value) {
    const int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_value_double(value) : -1;
}

static void add_to_quantile(sqlite3_context *context, int count, sqlite3_value **arguments) {
    const double percent = count == 2 ? percent_of(arguments[1]) : 50;
    if (percent < 0 || percent > 100) {
        fail_call(context, "takes a number from 0 to 100 as its second argument", "");
        return;
    }
    if (!is_number(context, arguments[0])) return;
    fc_quantile *quantile = open_state(context, sizeof *quantile);
    if (!quantile) return;
    if (!quantile->entries) quantile->percent = percent;
    if (quantile->percent != percent)
        fail_call(context, "needs the same second argument in every row", "");
    else if (quantile->count == FC_QUANTILE_MAX_COUNT)
        fail_call(context, "takes at most 2^26 numbers", "");
    else if (!fc_quantile_add(quantile, sqlite3_value_double(arguments[0])))
        sqlite3_result_error_nomem(context);
}

/* Rows leave a window in the order in which they came. */
static void remove_from_quantile(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    fc_quantile *quantile = sqlite3_aggregate_context(context, 0);
    if (quantile && is_number(context, arguments[0])) fc_quantile_remove_oldest(quantile);
}

static void give_quantile(sqlite3_context *context) {
    const fc_quantile *quantile = sqlite3_aggregate_context(context, 0);
    if (quantile && quantile->count > 0)
        sqlite3_result_double(context, fc_quantile_value(quantile));
}

/* SQLite calls this after a failure too. */
static void finish_quantile(sqlite3_context *context) {
    give_quantile(context);
    fc_quantile *quantile = sqlite3_aggregate_context(context, 0);
    if (quantile) fc_quantile_free(quantile);
}

static const function functions[] = {
    {"median", 1, add_to_quantile, remove_from_quantile, give_quantile, finish_quantile},
    {"percentile", 2, add_to_quantile, remove_from_quantile, give_quantile, finish_quantile},
    {"stddev", 1, add_moment, remove_moment, give_deviation, give_deviation},
    {"variance", 1, add_moment, remove_moment, give_variance, give_variance},
};

bool fc_sql_is_statistics_function(const char *name) {
    for (size_t i = 0; i < FC_COUNT_OF(functions); i++)
        if (sqlite3_stricmp(name, functions[i].name) == 0) return true;
    return false;
}

int fc_sql_add_statistics(sqlite3 *db) {
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < FC_COUNT_OF(functions); i++) {
        const function *f = &functions[i];
        code = sqlite3_create_window_function(
            db, f->name, f->argument_count, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS,
            (void *)f, f->add, f->finish, f->give, f->remove, NULL);
    }
    return code;
}
