/* The record of spent privacy, as it is read beside a saved state. */
#include "fuzz.h"

#include "privacy/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fc_error err = {0};
    fc_ledger ledger, again = {0};
    fc_buffer text = {0};
    if (fc_fuzz_accepted(fc_ledger_parse((fc_bytes){data, size}, &ledger, &err), &err)) {
        fc_ledger_write(&ledger, &text);
        const fc_status status = fc_ledger_parse(fc_buffer_bytes(&text), &again, &err);
        assert(status == FC_OK || text.size > FC_MAX_LEDGER_BYTES);
        for (size_t i = 0; status == FC_OK && i < ledger.event_count; i++) {
            const fc_privacy_event *a = &ledger.events[i], *b = &again.events[i];
            assert(a->noise_multiplier == b->noise_multiplier && a->sample_rate == b->sample_rate &&
                   a->count == b->count);
        }
    }
    fc_ledger_free(&ledger);
    fc_ledger_free(&again);
    fc_buffer_free(&text);
    return 0;
}
