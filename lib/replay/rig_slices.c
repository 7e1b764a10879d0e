/* What stands in for the server database: its rows as the recorded run found them, by key. The
 * stages themselves lay the trained rows over these. */
#include "replay/rig.h"

#include "replay/links.h"
#include "replay/outcomes.h"
#include "values/column_codec.h"

/* An item is an encoded row, or FC_FAILED_ROW and a cause. */
static const fc_section section = {FC_RECORDED, FC_SECTION_SLICES};

/* A database is the same in every round, and for every step that looks up the same rows. */
static int64_t source_of_lookup(const fc_step *step) {
    const fc_step *first = step->job->steps;
    for (; first < step; first++) {
        const size_t table = first->select ? first->select->table : 0;
        if (table != step->select->table) continue;
        if (table || (fc_rig_shares_lookup(first, step) && fc_rig_shares_lookup(step, first)))
            break;
    }
    return -1 - (first - step->job->steps);
}

/* What select_fn gives holds only in its exchange. */
static int64_t source_in(const fc_rig *rig, int64_t exchange) {
    const fc_step *step = fc_rig_step(rig, FC_RECORDED, exchange);
    return fc_step_has_lookup(step) ? source_of_lookup(step) : exchange;
}

static bool is_computed(const fc_rig *rig, int64_t exchange) {
    return rig->calls_select_fn &&
           fc_rig_step(rig, FC_REPLAYED, exchange)->parts[FC_PART_SELECT_FN];
}

static fc_bytes name_slice(fc_buffer *name, int64_t source, fc_bytes key) {
    name->size = 0;
    *FC_PUSH(int64_t, name) = source;
    fc_buffer_append(name, key.data, key.size);
    return fc_buffer_bytes(name);
}

typedef struct filer {
    fc_rig *rig;
    int64_t source;
    fc_buffer name, item;
} filer;

/* The first row that is filed for a key stays. */
static fc_status file_row(void *context, fc_bytes key, fc_bytes row, fc_error *err) {
    filer *f = context;
    if (row.size == 0) return fc_fail(err, FC_ERR_CORRUPT, "a recorded row is damaged");
    fc_archive_add(f->rig->archive, section, 0, name_slice(&f->name, f->source, key), row);
    return FC_OK;
}

static fc_status file_originals(void *context, int64_t exchange, const fc_message *link,
                                fc_error *err) {
    filer *f = context;
    const fc_blobs blobs = fc_rig_blobs(f->rig);
    f->source = source_in(f->rig, exchange);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < link->changes.page_count; i++) {
        const fc_changed_page *page = &link->changes.pages[i];
        if (page->is_original) status = fc_changed_page_visit(&blobs, page, true, file_row, f, err);
    }
    return status;
}

static fc_status file_reply(filer *f, const fc_message *request, const fc_message *reply,
                            fc_error *err) {
    fc_answer answer = {0};
    fc_status status = fc_answer_load(f->rig, FC_RECORDED, request, reply, &answer, err);
    f->source = source_in(f->rig, request->round);
    fc_results_walk walk = {.results = &answer.slices};
    for (fc_outcome_view slice; status == FC_OK && fc_results_walk_next(&walk, &slice);) {
        f->item.size = 0;
        if (slice.error) {
            *FC_PUSH(uint8_t, &f->item) = FC_FAILED_ROW;
            fc_buffer_append_text(&f->item, slice.error);
        } else {
            fc_column_encode(slice.values, slice.row, 1, &f->item);
        }
        status = file_row(f, fc_key_bytes(answer.keys, walk.position - 1),
                          fc_buffer_bytes(&f->item), err);
    }
    fc_answer_free(&answer);
    return status;
}

static fc_status file_replies(filer *f, fc_error *err) {
    fc_rig_cursor requests = {FC_RECORDED, FC_TOPIC_REQUESTS, .kind = FC_MESSAGE_REQUEST};
    const fc_message *request = &requests.message;
    fc_message reply = {0};
    fc_status status = FC_OK;
    while (status == FC_OK && fc_rig_next(f->rig, &requests)) {
        if (request->request.is_for_states || is_computed(f->rig, request->round)) continue;
        if (fc_find_reply(f->rig, FC_RECORDED, request, &reply))
            status = file_reply(f, request, &reply, err);
    }
    fc_message_free(&reply);
    fc_rig_cursor_free(&requests);
    return status;
}

static bool has_select(const fc_step *step) {
    return step->select != NULL;
}

/* The log has the original of each row that was trained, so any other was selected as it is. */
fc_status fc_rig_index_slices(fc_rig *rig, fc_error *err) {
    if (!fc_job_any_step(rig->jobs[FC_REPLAYED], has_select)) return FC_OK;
    const fc_checkpoint *last = &rig->recording.entry.checkpoint.checkpoint;
    const fc_payload *head = last->pending_changes.size ? &last->pending_changes : &last->changes;
    filer f = {.rig = rig};
    fc_status status = fc_links_visit(rig, head, file_originals, &f, err);
    if (status == FC_OK) status = file_replies(&f, err);
    fc_buffer_free(&f.name);
    fc_buffer_free(&f.item);
    return status;
}

static fc_status fetch(void *context, const fc_column *keys, fc_column *values,
                       fc_failures *failures, fc_error *err) {
    fc_rig *rig = context;
    fc_item item = {0};
    fc_buffer name = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < keys->rows; i++) {
        if (!fc_archive_find(rig->archive, section,
                             name_slice(&name, rig->slice_source, fc_key_bytes(keys, i)), &item)) {
            fc_error cause;
            fc_error_set(&cause,
                         "key %s is not in the recording, which has only the slices that "
                         "the run asked for",
                         fc_key_quote(keys, i).text);
            fc_failures_add(failures, i, cause.message);
        } else if (item.value.data[0] == FC_FAILED_ROW) {
            fc_failures_add(failures, i, fc_buffer_text(&item.value) + 1);
        } else {
            fc_wire row = fc_wire_over(fc_buffer_bytes(&item.value));
            status = fc_column_decode(&row, values, err);
        }
    }
    fc_item_free(&item);
    fc_buffer_free(&name);
    return status;
}

bool fc_rig_find_slices(void *context, int64_t exchange, fc_slice_source *source) {
    fc_rig *rig = context;
    if (is_computed(rig, exchange)) return false;
    rig->slice_source = source_in(rig, exchange);
    /* Steps of a changed job may read one source as different types. */
    const uint64_t scope =
        fc_random_derive((uint64_t)rig->slice_source, fc_exchange_step(&rig->run.record, exchange));
    *source = (fc_slice_source){.scope = scope, .fetch = fetch, .context = rig};
    return true;
}
