/* A record's value, and a node of the index of clients. */
#include "fuzz.h"

#include "messages/exchange.h"
#include "store/client_index.h"

static void check_exchanges(const fc_run_record *run) {
    const int64_t first = fc_run_first_exchange(run);
    const fc_run_record view = fc_run_in_exchange(run, first, 1);
    assert(fc_run_shard_count(run) >= 1 && fc_run_shard_count(&view) >= 1);
    assert(fc_exchange_round(run, first) > run->rounds_before);
}

static void check_message(const fc_message *message) {
    fc_message copy = {0};
    fc_buffer text = {0}, encoded = {0};
    fc_message_describe(message, &text);
    if (message->kind != FC_MESSAGE_CHUNK) fc_message_key(message, &text);
    fc_message_copy(message, &copy);
    fc_message_encode(&copy, &encoded);
    assert(fc_bytes_equal(fc_buffer_bytes(&encoded), fc_buffer_bytes(&copy.encoding)));
    if (message->kind == FC_MESSAGE_RUN) check_exchanges(&message->record);
    if (message->kind == FC_MESSAGE_CHECKPOINT) fc_checkpoint_covers(message, message->round, 1);
    fc_message_free(&copy);
    fc_buffer_free(&text);
    fc_buffer_free(&encoded);
}

/* The first byte says how many clients the node must cover. */
static void try_index(const uint8_t *data, size_t size) {
    fc_error err = {0};
    fc_client_index index = {0};
    const fc_status status =
        fc_client_index_decode((fc_bytes){data + 1, size - 1}, 0, data[0], &index, &err);
    for (int64_t position = 0; fc_fuzz_accepted(status, &err) && position < data[0]; position++) {
        const fc_index_entry *entry = fc_client_index_find(&index, position);
        assert(entry->first <= position && position < entry->first + entry->clients);
    }
    fc_client_index_free(&index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_error err = {0};
    fc_message message = {0};
    if (fc_fuzz_accepted(fc_message_decode((fc_bytes){data, size}, &message, &err), &err))
        check_message(&message);
    fc_message_free(&message);
    if (size > 0) try_index(data, size);
    return 0;
}
