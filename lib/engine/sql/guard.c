#include "engine/sql/guard.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/sql/dates.h"
#include "engine/sql/meter.h"
#include "engine/sql/statistics.h"

#include <inttypes.h>

#define STEPS_BETWEEN_CHECKS 250
#define CELLS_BETWEEN_CHECKS 10000
#define BEAT_INTERVAL_MS 20

/* Left out, beside all that is not deterministic: printf, format and instr, one call of which can
 * run for many seconds without a chance to stop it. Names that this SQLite lacks do no harm. */
// clang-format off
static const char *const allowed_functions[] = {
    "abs", "char", "coalesce", "concat", "concat_ws", "glob", "hex", "if", "ifnull", "iif",
    "length", "like", "likelihood", "likely", "lower", "ltrim", "max", "min", "nullif",
    "octet_length", "quote", "replace", "round", "rtrim", "sign", "soundex", "substr", "substring",
    "trim", "typeof", "unhex", "unicode", "unlikely", "upper", "zeroblob",

    "avg", "count", "group_concat", "string_agg", "sum", "total",

    "cume_dist", "dense_rank", "first_value", "lag", "last_value", "lead", "nth_value", "ntile",
    "percent_rank", "rank", "row_number",

    "ceil", "ceiling", "degrees", "floor", "mod", "pi", "radians", "sqrt", "trunc",

    "->", "->>", "json", "json_array", "json_array_length", "json_error_position", "json_extract",
    "json_group_array", "json_group_object", "json_insert", "json_object", "json_patch",
    "json_pretty", "json_quote", "json_remove", "json_replace", "json_set", "json_type",
    "json_valid",
};

/* Allowed too, but IEEE 754 does not fix their last bit. */
static const char *const maths_functions[] = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "exp", "ln", "log",
    "log10", "log2", "pow", "power", "sin", "sinh", "tan", "tanh",
};
// clang-format on

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (sqlite3_stricmp(name, names[i]) == 0) return true;
    return false;
}

static bool allow_function(fc_sql_guard *guard, const char *name) {
    const bool is_maths = is_among(name, maths_functions, FC_COUNT_OF(maths_functions));
    guard->uses_maths |= is_maths;
    return is_maths || is_among(name, allowed_functions, FC_COUNT_OF(allowed_functions)) ||
           fc_sql_is_date_function(name) || fc_sql_is_statistics_function(name);
}

void fc_sql_guard_add_versions(const fc_sql_guard *guard, fc_versions *versions) {
    fc_versions_add_sqlite(versions);
    if (guard->uses_maths) fc_versions_add_maths(versions);
}

bool fc_sql_is_reserved_table(const char *name) {
    return sqlite3_strnicmp(name, "sqlite_", 7) == 0 || sqlite3_strnicmp(name, "pragma_", 7) == 0;
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view) {
    fc_sql_guard *guard = context;
    (void)database, (void)view;
    if (!guard->confined) return SQLITE_OK;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE: return SQLITE_OK;
    case SQLITE_READ:
        if (!fc_sql_is_reserved_table(first)) return SQLITE_OK;
        fc_error_set(&guard->refusal, "a query may not read the table %s",
                     fc_quote(fc_bytes_of(first)).text);
        return SQLITE_DENY;
    case SQLITE_FUNCTION:
        if (allow_function(guard, second)) return SQLITE_OK;
        fc_error_set(&guard->refusal,
                     "the function %s is not allowed: its result or its time cannot be foreseen",
                     fc_quote(fc_bytes_of(second)).text);
        return SQLITE_DENY;
    default:
        fc_error_set(&guard->refusal, "a query must be one read-only SELECT over the given tables");
        return SQLITE_DENY;
    }
}

/* A call's time runs from its first check, which spares most short calls a look at the clock. */
static bool is_stopped_or_late(fc_sql_guard *guard) {
    const int64_t now_ms = fc_monotonic_ms();
    if (!guard->is_timing) guard->deadline_ms = now_ms + guard->timeout_ms;
    guard->is_timing = true;
    if (now_ms >= guard->next_beat_ms && !guard->stopped) {
        guard->stopped = !fc_pulse_beat(guard->pulse);
        const int64_t after_ms = fc_monotonic_ms();
        guard->next_beat_ms = after_ms + BEAT_INTERVAL_MS;
        guard->deadline_ms += after_ms - now_ms; /* A slow beat is not the query's fault. */
    }
    return guard->stopped || (guard->timeout_ms && now_ms > guard->deadline_ms);
}

/* SQLite counts steps across runs of a statement, so many short calls get here too. */
static int should_interrupt(void *context) {
    fc_sql_guard *guard = context;
    if (guard->budget.overrun) return true;
    if (!guard->pulse.beat && !guard->timeout_ms) return false;
    fc_budget *budget = fc_sql_meter_swap(NULL); /* A beat may use SQLite for work of its own. */
    const bool interrupts = is_stopped_or_late(guard);
    fc_sql_meter_swap(budget);
    return interrupts;
}

fc_status fc_sql_guard_install(fc_sql_guard *guard, sqlite3 *db, fc_error *err) {
    static const struct {
        int limit, value;
    } limits[] = {
        {SQLITE_LIMIT_LENGTH, 256 * FC_MIB}, {SQLITE_LIMIT_SQL_LENGTH, FC_MIB},
        {SQLITE_LIMIT_VDBE_OP, 1000000},     {SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000},
        {SQLITE_LIMIT_ATTACHED, 0},          {SQLITE_LIMIT_WORKER_THREADS, 0},
    };
    guard->db = db;
    for (size_t i = 0; i < FC_COUNT_OF(limits); i++)
        sqlite3_limit(db, limits[i].limit, limits[i].value);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    /* Has no effect where SQLite is built without lookaside, as Debian 12's is. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_LOOKASIDE, NULL, 1200, 128);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, should_interrupt, guard);
    sqlite3_set_authorizer(db, authorize, guard);

    const char *kept_modules[] = {"json_each", "json_tree", NULL};
    int code = sqlite3_drop_modules(db, kept_modules);
    if (code == SQLITE_OK) code = fc_sql_confine_dates(db);
    if (code == SQLITE_OK) code = fc_sql_add_statistics(db);
    /* A virtual table declares itself at its first use, which a confined query may not do. */
    if (code == SQLITE_OK)
        code = sqlite3_exec(db, "SELECT 1 FROM json_each, json_tree LIMIT 0", NULL, NULL, NULL);
    return code == SQLITE_OK ? FC_OK : fc_sql_guard_explain(guard, code, err);
}

/* SQLite's messages repeat parts of the query and of the data. */
static void set_printable(fc_error *err, const char *message) {
    fc_buffer text = {0};
    const size_t size = strnlen(message, sizeof err->message);
    fc_text_append_printable(&text, (fc_bytes){(const uint8_t *)message, size});
    fc_error_set(err, "%s", fc_buffer_text(&text));
    fc_buffer_free(&text);
}

static bool holds_a_statement(sqlite3 *db, const char *sql) {
    sqlite3_stmt *statement = NULL;
    const bool found = sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK || statement;
    sqlite3_finalize(statement);
    return found;
}

static void name_the_line(const char *sql, int offset, fc_error *err) {
    if (offset < 0 || !strchr(sql, '\n')) return;
    size_t line = 1;
    for (int i = 0; i < offset && sql[i]; i++)
        line += sql[i] == '\n';
    fc_error_prefix(err, "line %zu", line);
}

static fc_status refuse_to_compile(fc_overrun overrun, fc_error *err) {
    if (overrun != FC_OVER_MEMORY_BOUND)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "this worker has too little memory to compile SQL");
    return fc_fail(err, FC_ERR_INPUT,
                   "the SQL takes more than %zu MiB to compile; each use of a WITH table, of a "
                   "subquery's column or of an alias is compiled as a copy of it",
                   FC_SQL_MAX_COMPILED_BYTES / FC_MIB);
}

fc_status fc_sql_guard_prepare(fc_sql_guard *guard, const char *sql, sqlite3_stmt **out,
                               fc_error *err) {
    const char *rest = NULL;
    guard->confined = true;
    guard->refusal.message[0] = '\0';
    fc_budget budget = fc_budget_of(&(fc_calls){.memory_bytes = FC_SQL_MAX_COMPILED_BYTES});
    budget.memory = guard->compiled_bytes;
    fc_budget *outer = fc_sql_meter_swap(&budget);
    const int code = sqlite3_prepare_v3(guard->db, sql, -1, SQLITE_PREPARE_PERSISTENT, out, &rest);
    guard->compiled_bytes = budget.memory;
    const bool has_more = code == SQLITE_OK && holds_a_statement(guard->db, rest);
    fc_sql_meter_swap(outer);
    fc_budget_release(&budget);
    if (budget.overrun) {
        sqlite3_finalize(*out);
        *out = NULL;
        return refuse_to_compile(budget.overrun, err);
    }
    if (code != SQLITE_OK) {
        if (guard->refusal.message[0])
            return fc_fail(err, FC_ERR_INPUT, "%s", guard->refusal.message);
        const fc_status status = fc_sql_guard_explain(guard, code, err);
        name_the_line(sql, sqlite3_error_offset(guard->db), err);
        return status == FC_ERR_COMPUTE ? FC_ERR_INPUT : status;
    }
    if (*out && sqlite3_stmt_readonly(*out) && !sqlite3_stmt_isexplain(*out) &&
        sqlite3_column_count(*out) > 0 && !has_more)
        return FC_OK;
    sqlite3_finalize(*out);
    *out = NULL;
    return fc_fail(err, FC_ERR_INPUT, "a query must be one read-only SELECT");
}

void fc_sql_guard_set_pulse(fc_sql_guard *guard, fc_pulse pulse) {
    guard->pulse = pulse;
    guard->next_beat_ms = 0;
    guard->stopped = false;
}

void fc_sql_guard_set_bounds(fc_sql_guard *guard, const fc_calls *calls) {
    guard->timeout_ms = FC_MIN(calls->timeout_ms, INT64_MAX / 2);
    guard->timeout_flag = fc_calls_timeout_flag(calls);
    guard->budget = fc_budget_of(calls);
    fc_sql_meter_swap(&guard->budget);
}

void fc_sql_guard_lift_bounds(fc_sql_guard *guard) {
    fc_sql_meter_swap(NULL);
    fc_budget_reset(&guard->budget);
    guard->timeout_ms = 0;
}

fc_status fc_sql_guard_end_query(fc_sql_guard *guard, fc_status status, fc_error *err) {
    fc_budget *budget = &guard->budget;
    if (budget->result > fc_budget_result_limit(budget))
        fc_budget_refuse(budget, FC_OVER_VALUE_LIMIT);
    if (budget->overrun) return fc_budget_explain(budget, err);
    if (status != FC_OK || guard->unchecked_cells < CELLS_BETWEEN_CHECKS) return status;
    guard->unchecked_cells = 0;
    return should_interrupt(guard) ? fc_sql_guard_explain(guard, SQLITE_INTERRUPT, err) : FC_OK;
}

fc_status fc_sql_guard_explain(const fc_sql_guard *guard, int code, fc_error *err) {
    if (guard->budget.overrun) return fc_budget_explain(&guard->budget, err);
    if (code == SQLITE_INTERRUPT) {
        if (guard->stopped) return fc_fail(err, FC_ERR_STOPPED, "the query was stopped");
        return fc_fail(err, FC_ERR_COMPUTE, "timed out after %" PRId64 " ms (%s)",
                       guard->timeout_ms, guard->timeout_flag);
    }
    set_printable(err, sqlite3_errmsg(guard->db));
    const bool blames_query = code == SQLITE_ERROR || code == SQLITE_TOOBIG ||
                              code == SQLITE_MISMATCH || code == SQLITE_AUTH;
    return blames_query ? FC_ERR_COMPUTE : FC_ERR_UNEQUIPPED;
}
