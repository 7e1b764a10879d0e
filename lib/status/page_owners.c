#include "status/page_owners.h"

#include "store/populations.h"
#include "store/stretches.h"

void fc_page_owners_free(fc_page_owners *owners) {
    fc_buffer_free(&owners->stretches);
    fc_buffer_free(&owners->owners);
}

static void read_indexes(fc_page_owners *owners, fc_queue *queue, const fc_message *run) {
    const fc_shelf shelf = {.queue = queue, .topic = FC_TOPIC_CLIENTS, .run = run->run};
    owners->nonce = run->nonce;
    owners->stretches.size = owners->owners.size = 0;
    for (size_t i = 0; i < fc_run_population_count(&run->record); i++) {
        const fc_run_record clients = fc_run_population(&run->record, i);
        if (!clients.data_nonce) fc_pages_list_stretches(&shelf, &clients, &owners->stretches);
        while (FC_ITEM_COUNT(size_t, &owners->owners) <
               FC_ITEM_COUNT(fc_stretch, &owners->stretches))
            *FC_PUSH(size_t, &owners->owners) = i;
    }
}

bool fc_page_owners_find(fc_page_owners *owners, fc_queue *queue, const fc_message *run,
                         const fc_record *record, size_t *population) {
    *population = 0;
    if (run->record.step_count == 0 && run->record.cohort_lines == 0) return true;
    if (owners->nonce != run->nonce) read_indexes(owners, queue, run);
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_stretch, &owners->stretches); i++) {
        const fc_stretch *stretch = &FC_ITEMS(fc_stretch, &owners->stretches)[i];
        if (stretch->partition != record->partition || record->offset < stretch->first ||
            record->offset > stretch->last)
            continue;
        *population = FC_ITEMS(size_t, &owners->owners)[i];
        return true;
    }
    return false;
}
