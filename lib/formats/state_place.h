/* Where in its run a saved state stands. */
#ifndef FC_FORMATS_STATE_PLACE_H
#define FC_FORMATS_STATE_PLACE_H

#include "base/buffer.h"

typedef struct fc_state_place {
    bool is_known;
    int64_t round; /* The last whole one, or 0. */
    char step[72]; /* Empty, or the last step that has run of the next round. */
    fc_buffer
        ledger; /* Empty, or the privacy that it has cost (privacy/ledger.h). Its maker frees it. */
} fc_state_place;

#endif
