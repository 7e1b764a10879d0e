#include "engine/sql/sql.h"

#include "engine/registry.h"
#include "engine/sql/meter.h"
#include "engine/sql/parameter.h"
#include "engine/sql/result.h"

typedef struct sql_computation {
    fc_computation base;
    const fc_computation_spec *spec;
    sqlite3 *db;
    fc_sql_guard guard;
    fc_sql_parameter parameter;
    const fc_sql_parameter *direct; /* The same, or NULL if SQLite is to run every query. */
    fc_sql_result *result;
    unsigned planned_sharing; /* A bit for each argument that the plans take as shared. */
} sql_computation;

void fc_sql_configure_process(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    fc_sql_meter_install();
}

/* One lasting transaction spares each call the start and end of its own. A call that runs out of
 * memory or disk ends it. */
static int begin_transaction(sql_computation *self) {
    const bool was_confined = self->guard.confined;
    self->guard.confined = false;
    const int code = sqlite3_exec(self->db, "BEGIN; SELECT 1 FROM sqlite_schema", NULL, NULL, NULL);
    self->guard.confined = was_confined;
    return code;
}

static fc_status plan_for_sharing(sql_computation *self, const fc_calls *calls, fc_error *err) {
    unsigned sharing = 0;
    for (size_t i = 0; i < calls->argument_count; i++)
        sharing |= (unsigned)calls->arguments[i].shared << i;
    if (sharing == self->planned_sharing) return FC_OK;

    fc_sql_result *result = NULL;
    const fc_status status =
        fc_sql_result_new(self->spec, &self->guard, self->direct, &result, err);
    if (status != FC_OK) return status;
    fc_sql_result_free(self->result);
    self->result = result;
    self->planned_sharing = sharing;
    return FC_OK;
}

/* A query that is evaluated without SQLite is slow only over much data. Otherwise it is so quick
 * that even the coarse clock would add to its time. */
static bool has_much_data(const fc_calls *calls) {
    size_t bytes = 0;
    for (size_t i = 0; i < calls->argument_count; i++)
        bytes += fc_column_bytes(calls->arguments[i].column);
    return bytes > 2 * FC_MIB;
}

static bool has_used_sqlite(const sql_computation *self, size_t *direct_count) {
    const size_t before = *direct_count;
    *direct_count = fc_sql_result_direct_count(self->result);
    return *direct_count - before < self->spec->query_count;
}

static fc_status make_calls(sql_computation *self, const fc_calls *calls, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    fc_error cause;
    const bool is_timed = calls->timesheet && calls->ids;
    const bool times_all = is_timed && has_much_data(calls);
    size_t direct_count = fc_sql_result_direct_count(self->result);
    fc_stopwatch watch = is_timed ? fc_stopwatch_start() : (fc_stopwatch){0};
    for (size_t i = 0; i < calls->count; i++) {
        self->parameter.progress.call = i;
        fc_sql_guard_begin_call(&self->guard);
        const fc_status status = fc_sql_result_compute(self->result, results, &cause);
        if (is_timed && (times_all || has_used_sqlite(self, &direct_count)))
            fc_calls_note_time(calls, i, fc_stopwatch_lap(&watch), false);
        if (status != FC_OK && status != FC_ERR_COMPUTE)
            return fc_fail(err, status, "%s", cause.message);

        *done = i + 1;
        if (status != FC_OK) {
            fc_failures_add(failures, i, cause.message);
            if (calls->stop_at_failure) break;
        }
        if (calls->byte_budget && fc_column_bytes(results) > calls->byte_budget) break;
    }
    return FC_OK;
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    sql_computation *self = (sql_computation *)base;
    *done = 0;
    fc_sql_parameter_bind(&self->parameter, calls);
    fc_status status = plan_for_sharing(self, calls, err);
    if (status != FC_OK) return status;

    fc_sql_guard_set_pulse(&self->guard, calls->pulse);
    fc_sql_guard_set_bounds(&self->guard, calls);
    status = make_calls(self, calls, results, failures, done, err);
    fc_sql_guard_lift_bounds(&self->guard);
    fc_sql_guard_set_pulse(&self->guard, (fc_pulse){0});
    if (sqlite3_get_autocommit(self->db)) begin_transaction(self);
    return status;
}

static void close_computation(fc_computation *base) {
    sql_computation *self = (sql_computation *)base;
    fc_sql_result_free(self->result);
    sqlite3_close(self->db);
    fc_sql_parameter_free(&self->parameter);
    free(self);
}

static fc_status set_up(sql_computation *self, fc_error *err) {
    int code = sqlite3_open_v2(":memory:", &self->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                               fc_sql_meter_vfs());
    if (code == SQLITE_OK) code = begin_transaction(self);
    if (code != SQLITE_OK)
        return fc_fail(err, FC_ERR_UNEQUIPPED, "SQLite: %s", sqlite3_errstr(code));

    fc_status status = fc_sql_guard_install(&self->guard, self->db, err);
    if (status != FC_OK) return status;
    status = fc_sql_parameter_declare(&self->parameter, self->spec, &self->guard, err);
    if (status != FC_OK) return status;
    status = fc_sql_result_new(self->spec, &self->guard, self->direct, &self->result, err);
    if (status == FC_ERR_INPUT &&
        (strstr(err->message, "no such table:") || strstr(err->message, "no such column:")))
        fc_sql_parameter_add_hint(&self->parameter, err);
    return status;
}

static fc_status open_sql(const fc_computation_spec *spec, bool is_direct, fc_computation **out,
                          fc_error *err) {
    sql_computation *self = fc_alloc(1, sizeof *self);
    self->base = (fc_computation){.map = map, .close = close_computation};
    self->spec = spec;
    self->direct = is_direct ? &self->parameter : NULL;
    const fc_status status = set_up(self, err);
    fc_sql_guard_add_versions(&self->guard, &self->base.versions);
    if (status != FC_OK) close_computation(&self->base);
    *out = status == FC_OK ? &self->base : NULL;
    return status;
}

fc_status fc_sql_open(const fc_computation_spec *spec, fc_computation **out, fc_error *err) {
    return open_sql(spec, true, out, err);
}

fc_status fc_sql_open_plain(const fc_computation_spec *spec, fc_computation **out, fc_error *err) {
    return open_sql(spec, false, out, err);
}

size_t fc_sql_direct_count(const fc_computation *computation) {
    return fc_sql_result_direct_count(((const sql_computation *)computation)->result);
}

static fc_status open_computation(const fc_computation_spec *spec, const fc_engine_policy *policy,
                                  fc_pulse pulse, fc_computation **out, fc_error *err) {
    (void)policy, (void)pulse;
    return fc_sql_open(spec, out, err);
}

const fc_engine fc_sql_engine = {
    .name = "sql",
    .keys = {[FC_KEY_QUERIES] = "query"},
    .first_opening = FC_OPENS_WITH_JOB,
    .open = open_computation,
};
