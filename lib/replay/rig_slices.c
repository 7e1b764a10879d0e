/* The recorded slices, by key, in place of the server database. */
#include "replay/rig.h"

#include "replay/outcomes.h"
#include "values/column_codec.h"

/* An item is one of these bytes, and then an encoded row or the cause of a failure. */
enum { HAS_VALUE, HAS_FAILED };

static const fc_section section = {FC_RECORDED, FC_SECTION_SLICES};

/* A database is the same in every round, but what select_fn gives is not. */
static int64_t validity(const fc_rig *rig, int64_t round) {
    return rig->recorded_job->steps[0].parts[FC_PART_SELECT_FN] ? round : 0;
}

static fc_bytes name_slice(fc_buffer *name, const fc_rig *rig, int64_t round, fc_bytes key) {
    name->size = 0;
    *FC_PUSH(int64_t, name) = validity(rig, round);
    fc_buffer_append(name, key.data, key.size);
    return fc_buffer_bytes(name);
}

static void file_slices(fc_rig *rig, int64_t round, const fc_answer *answer) {
    fc_buffer item = {0}, name = {0};
    fc_results_walk walk = {.results = &answer->slices};
    for (fc_outcome_view slice; fc_results_walk_next(&walk, &slice);) {
        item.size = 0;
        *FC_PUSH(uint8_t, &item) = slice.error ? HAS_FAILED : HAS_VALUE;
        if (slice.error)
            fc_buffer_append_text(&item, slice.error);
        else
            fc_column_encode(slice.values, slice.row, 1, &item);
        const fc_bytes key = fc_key_bytes(answer->keys, walk.position - 1);
        fc_archive_add(rig->archive, section, 0, name_slice(&name, rig, round, key),
                       fc_buffer_bytes(&item));
    }
    fc_buffer_free(&item);
    fc_buffer_free(&name);
}

static fc_status index_replies(fc_rig *rig, fc_error *err) {
    fc_answer answer = {.slices = fc_results_new(rig->recorded_job->steps[0].select->slice_type)};
    fc_rig_cursor requests = {FC_RECORDED, FC_TOPIC_REQUESTS, .kind = FC_MESSAGE_REQUEST};
    fc_message reply = {0};
    fc_status status = FC_OK;
    while (status == FC_OK && fc_rig_next(rig, &requests)) {
        const fc_message *request = &requests.message;
        if (!fc_find_reply(rig, FC_RECORDED, request, &reply)) continue;
        status = fc_answer_load(rig, request, &reply, &answer, err);
        if (status == FC_OK) file_slices(rig, request->round, &answer);
    }
    fc_message_free(&reply);
    fc_rig_cursor_free(&requests);
    fc_answer_free(&answer);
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
                             name_slice(&name, rig, rig->request_round, fc_key_bytes(keys, i)),
                             &item)) {
            fc_error cause;
            fc_error_set(&cause,
                         "key %s is not in the recording, which has only the slices that "
                         "the run asked for",
                         fc_key_quote(keys, i).text);
            fc_failures_add(failures, i, cause.message);
        } else if (item.value.data[0] == HAS_FAILED) {
            fc_failures_add(failures, i, fc_buffer_text(&item.value) + 1);
        } else {
            fc_wire row = fc_wire_over((fc_bytes){item.value.data + 1, item.value.size - 1});
            status = fc_column_decode(&row, values, err);
        }
    }
    fc_item_free(&item);
    fc_buffer_free(&name);
    return status;
}

fc_status fc_rig_index_slices(fc_rig *rig, fc_error *err) {
    rig->slices = (fc_slice_source){.fetch = fetch, .context = rig};
    return rig->recorded_job->steps[0].select ? index_replies(rig, err) : FC_OK;
}

void fc_rig_note_request(fc_rig *rig, int64_t round) {
    rig->request_round = round;
    rig->slices.scope = (uint64_t)validity(rig, round) + 1;
}
