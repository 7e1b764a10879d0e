/* A map worker's side of the exchange with the select stage. */
#ifndef FC_STAGES_MAP_SLICE_REQUEST_H
#define FC_STAGES_MAP_SLICE_REQUEST_H

#include "messages/results.h"
#include "runner/stage.h"

/* Starts as {0}, and may be used again after each answer. */
typedef struct fc_slice_request {
    /* To be filled in before sending. */
    fc_buffer codes;    /* int32_t: what the slice table calls each key. */
    fc_buffer keys;     /* The same keys, encoded. */
    bool is_for_states; /* They are the ids of clients, and have no codes. */

    fc_message message, reply;
    fc_inbox inbox;
} fc_slice_request;

void fc_slice_request_free(fc_slice_request *request);

/* Asks for the keys, of which there is at least one, without waiting. */
fc_status fc_slice_request_send(fc_slice_request *request, fc_scope *scope, const fc_message *task,
                                int64_t batch, fc_error *err);

/* Waits for a failure or a row for each of `count` keys, asking other replicas after a refusal or a
 * silence, for as long as it takes. */
fc_status fc_slice_request_await(fc_slice_request *request, fc_scope *scope, size_t count,
                                 fc_results *answer, fc_error *err);

#endif
