#include "client/population.h"

#include "client/part_list.h"
#include "client/source.h"
#include "client/topic_clients.h"
#include "client/upload.h"
#include "store/projection.h"

typedef struct reading {
    const fc_submission *source;
    fc_page_writer *pages;
} reading;

static fc_status client_added(void *context, fc_error *err) {
    const reading *self = context;
    const fc_column *ids = self->pages->ids;
    const fc_status status =
        fc_submission_admit(self->source, fc_column_text(ids, ids->rows - 1), err);
    return status == FC_OK ? fc_page_writer_added(self->pages, err) : status;
}

static fc_status store_clients(const fc_client_store *store, const fc_submission *source,
                               const fc_type *type, fc_population *out, fc_error *err) {
    out->type = fc_bytes_of(fc_type_compact(type));
    if (fc_topic_clients_are_named(&source->clients))
        out->topics = fc_topic_clients_digest(&source->clients);
    /* A topic has moved on since, and the run keeps what it read. */
    if (out->topics && store->earlier) {
        out->count = store->earlier->population;
        return FC_OK;
    }
    fc_shelf shelf = store->shelf;
    if (store->earlier) shelf.queue = NULL;
    out->pages = fc_page_writer_new(&shelf, type, fc_submission_is_sampled(source));
    const fc_client_sink sink = {out->pages.ids, out->pages.data, client_added,
                                 &(reading){source, &out->pages}};
    fc_status status = FC_OK;
    if (source->clients.path && fc_part_list_is_named(&source->clients))
        status = fc_upload_join(source, &out->pages, err);
    else if (source->clients.path || source->read_clients)
        status = fc_source_read(store->queue, source, &sink, err);
    if (status == FC_OK) status = fc_page_writer_finish(&out->pages, &out->index, err);
    if (status != FC_OK) return status;
    out->count = out->pages.clients;
    out->bytes = out->pages.bytes;
    out->digest = out->pages.digest;
    return FC_OK;
}

/* It reads no client, unless their ids are to be checked. */
static fc_status use_data_set(const fc_client_store *store, const fc_submission *source,
                              const fc_type *type, fc_population *out, fc_error *err) {
    fc_status status = fc_data_set_hold(store->queue, source->data_name, &out->data, err);
    if (status != FC_OK) return status;
    const fc_data_set_record *set = &out->data.set.data_set;
    const bool is_sampled = fc_submission_is_sampled(source);
    out->index = set->index;
    out->count = set->population;
    out->bytes = is_sampled ? set->sampled_size : set->size;
    out->digest = is_sampled ? set->sampled_digest : set->digest;
    out->type = set->type;
    out->data_name = set->name;
    out->data_nonce = out->data.set.nonce;
    if (!source->check_id) return FC_OK;

    fc_run_record run = {.population = out->count,
                         .cohort = out->count,
                         .index = out->index,
                         .data_name = out->data_name,
                         .data_nonce = out->data_nonce};
    status = fc_population_fit(out, type, &run.data_type, err);
    if (status != FC_OK) return status;
    return fc_submission_admit_stored(source, &store->shelf, &run, type, NULL, 0, err);
}

fc_status fc_population_store(const fc_client_store *store, const fc_submission *source,
                              const fc_type *type, fc_population *population, fc_error *err) {
    return source->data_name ? use_data_set(store, source, type, population, err)
                             : store_clients(store, source, type, population, err);
}

void fc_population_free(fc_population *population) {
    fc_page_writer_free(&population->pages);
    fc_data_set_release(&population->data);
}

fc_status fc_population_fit(const fc_population *population, const fc_type *wanted,
                            fc_bytes *data_type, fc_error *err) {
    *data_type = (fc_bytes){0};
    if (fc_bytes_equal(population->type, fc_bytes_of(fc_type_compact(wanted)))) return FC_OK;
    *data_type = population->type;
    fc_projection *projection = NULL;
    const fc_status status = fc_projection_new(wanted, population->type, &projection, err);
    fc_projection_free(projection);
    if (population->data_name.size == 0) return status;
    return fc_wrap(err, status, "the data set %.*s does not fit the job",
                   (int)population->data_name.size, (const char *)population->data_name.data);
}
