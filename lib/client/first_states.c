#include "client/first_states.h"

#include "base/digest.h"
#include "client/shelf_blobs.h"
#include "formats/client_state_file.h"
#include "values/column_codec.h"

typedef struct reading {
    const fc_submission *submission;
    fc_column *ids, *states;
    fc_buffer encoded;
    fc_change_writer writer;
    bool stores;
    uint64_t sum;
} reading;

static fc_status add_state(void *context, fc_error *err) {
    reading *self = context;
    const fc_submission *submission = self->submission;
    const fc_bytes id = fc_column_text(self->ids, 0);
    self->encoded.size = 0;
    fc_column_encode(self->states, 0, 1, &self->encoded);
    const fc_bytes state = fc_buffer_bytes(&self->encoded);
    self->sum += fc_random_derive(fc_digest(id), fc_digest(state));
    fc_status status =
        submission->check_id ? submission->check_id(submission->check_id_context, id, err) : FC_OK;
    if (status == FC_OK && self->stores)
        status = fc_change_writer_add_encoded(&self->writer, FC_CLIENT_STATE_TABLE, false, id,
                                              state, err);
    fc_column_truncate(self->ids, 0);
    fc_column_truncate(self->states, 0);
    return status;
}

fc_status fc_first_states_store(const fc_submission *submission, const fc_shelf *shelf,
                                fc_payload *head, uint64_t *digest, fc_error *err) {
    const fc_pulse pulse = submission->clients.pulse;
    fc_shelf_blobs blobs = {.shelf = *shelf};
    reading self = {.submission = submission,
                    .ids = fc_column_new_texts(),
                    .states = fc_column_new(submission->job->client_state_type),
                    .writer.blobs = fc_shelf_blobs_of(&blobs, pulse),
                    .stores = shelf->queue != NULL};
    const fc_client_sink sink = {self.ids, self.states, add_state, &self};
    fc_status status = fc_client_state_file_read(submission->client_state_path, pulse, &sink, err);
    if (status == FC_OK) status = fc_change_writer_link(&self.writer, 0, head, err);
    *digest = self.sum | 1;
    fc_change_writer_free(&self.writer);
    fc_buffer_free(&self.encoded);
    fc_buffer_free(&blobs.scratch);
    fc_column_free(self.ids);
    fc_column_free(self.states);
    return fc_wrap(err, status, "--client-state");
}
