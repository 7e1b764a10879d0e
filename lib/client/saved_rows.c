#include "client/saved_rows.h"

#include "values/column_codec.h"
#include "values/key.h"

#define BATCH_BYTES (256 * FC_KIB)

enum { FIRST_TABLE = FC_CLIENT_STATE_TABLE + 1 };

fc_status fc_saved_rows_check_job(const fc_job *job, fc_error *err) {
    if (!fc_job_trained_table(job, FIRST_TABLE))
        return fc_fail(err, FC_ERR_INPUT, "the job trains no table: it has no write_back");
    const fc_select_spec *spec;
    for (size_t table = FIRST_TABLE; (spec = fc_job_trained_table(job, table)); table++) {
        if (!spec->lookup_table)
            return fc_fail(err, FC_ERR_INPUT,
                           "the trained lookup is a query, which does not say where its rows "
                           "belong: look up a \"table\" instead");
    }
    return FC_OK;
}

fc_status fc_saved_rows_check_database(const fc_job *job, fc_server_db *original, fc_error *err) {
    fc_status status = FC_OK;
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (status == FC_OK && step->parts[FC_PART_WRITE_BACK])
            status = fc_trained_db_check(original, step->select, err);
    }
    return status;
}

static fc_status put_row(void *db, fc_bytes key, fc_bytes row, fc_error *err) {
    return fc_trained_db_put(db, key, row, err);
}

fc_status fc_saved_rows_train(fc_overlay *rows, const fc_job *job, fc_trained_db *db,
                              fc_error *err) {
    fc_status status = FC_OK;
    for (size_t table = FIRST_TABLE; status == FC_OK && fc_job_trained_table(job, table); table++) {
        status = fc_trained_db_begin_table(db, fc_job_trained_table(job, table), err);
        if (status == FC_OK) status = fc_overlay_visit(rows, table, put_row, db, err);
    }
    return status;
}

typedef struct state_batch {
    fc_result_file *file;
    fc_pulse pulse;
    fc_column *ids, *states;
    size_t bytes;
} state_batch;

static fc_status write_batch(state_batch *batch, fc_error *err) {
    if (!fc_pulse_beat(batch->pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    const fc_status status =
        fc_result_file_add_clients(batch->file, batch->ids, batch->states, &(fc_failures){0}, err);
    fc_column_truncate(batch->ids, 0);
    fc_column_truncate(batch->states, 0);
    batch->bytes = 0;
    return status;
}

static fc_status add_state(void *context, fc_bytes id, fc_bytes state, fc_error *err) {
    state_batch *batch = context;
    fc_wire in = fc_wire_over(state);
    fc_key_add(batch->ids, id);
    if (fc_column_decode(&in, batch->states, err) != FC_OK ||
        batch->states->rows != batch->ids->rows)
        return fc_fail(err, FC_ERR_CORRUPT, "the state of client %s is damaged", fc_quote(id).text);
    batch->bytes += id.size + state.size;
    return batch->bytes < BATCH_BYTES ? FC_OK : write_batch(batch, err);
}

fc_status fc_saved_rows_write_states(fc_overlay *rows, const fc_job *job, fc_pulse pulse,
                                     fc_result_file *file, fc_error *err) {
    state_batch batch = {file, pulse, fc_column_new_texts(), fc_column_new(job->client_state_type),
                         0};
    fc_status status = fc_overlay_visit(rows, FC_CLIENT_STATE_TABLE, add_state, &batch, err);
    if (status == FC_OK) status = write_batch(&batch, err);
    fc_column_free(batch.ids);
    fc_column_free(batch.states);
    return status;
}
