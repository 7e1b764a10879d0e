/* What this worker lacks for which run. Its heartbeats tell `status`. */
#include "runner/internal.h"

#include <stdio.h>

const fc_shortfall *fc_shortfall_find(const fc_runner *runner, const char *run) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_shortfall, &runner->shortfalls); i++) {
        const fc_shortfall *each = &FC_ITEMS(fc_shortfall, &runner->shortfalls)[i];
        if (strcmp(each->run, run) == 0) return each;
    }
    return NULL;
}

bool fc_shortfall_note(fc_runner *runner, const char *run, const char *cause) {
    const fc_shortfall *known = fc_shortfall_find(runner, run);
    const bool is_new = !known || strcmp(known->cause, cause) != 0;
    fc_shortfall noted = {.cause = fc_strdup(cause), .noted_ms = fc_runner_now_ms(runner)};
    snprintf(noted.run, sizeof noted.run, "%s", run);
    fc_shortfall_forget(runner, noted.run);
    *FC_PUSH(fc_shortfall, &runner->shortfalls) = noted;
    return is_new;
}

void fc_shortfall_forget(fc_runner *runner, const char *run) {
    const fc_shortfall *known = fc_shortfall_find(runner, run);
    if (!known) return;
    free(known->cause);
    FC_REMOVE(fc_shortfall, &runner->shortfalls,
              (size_t)(known - FC_ITEMS(fc_shortfall, &runner->shortfalls)));
}
