#include "client/cohort_list.h"

#include "client/data_set.h"
#include "formats/json/value.h"
#include "messages/exchange.h"
#include "store/cohort.h"
#include "table/row_file.h"

#include <endian.h>
#include <inttypes.h>

#define FLUSH_BYTES (64 * FC_KIB)

typedef struct lister {
    fc_cohorts cohorts;
    fc_page_reader *pages;
    fc_column *ids, *data;
    fc_row_file *known; /* Ids by position, so that no page is fetched for each round anew. */
    fc_buffer members, text;
    fc_pulse pulse;
    fc_draft *out;
} lister;

/* Big-endian, so that the file is in the order in which cohorts ask for the ids. */
static fc_bytes key_of(int64_t position, uint64_t *key) {
    *key = htobe64((uint64_t)position);
    return (fc_bytes){(const uint8_t *)key, sizeof *key};
}

static fc_status find_id(lister *self, int64_t position, fc_bytes *id, fc_error *err) {
    fc_filed_row row;
    uint64_t key;
    fc_status status = fc_row_file_find(self->known, 0, key_of(position, &key), &row, err);
    if (status != FC_OK) return status;
    *id = row.bytes;
    if (row.link) return FC_OK;
    fc_column_truncate(self->ids, 0);
    fc_column_truncate(self->data, 0);
    status = fc_page_reader_read(self->pages, position, SIZE_MAX, self->ids, self->data, err);
    for (size_t i = 0; status == FC_OK && i < self->ids->rows; i++, position++) {
        row = (fc_filed_row){.link = 1, .bytes = fc_column_text(self->ids, i)};
        status = fc_row_file_put(self->known, 0, key_of(position, &key), &row, err);
    }
    if (status == FC_OK) *id = fc_column_text(self->ids, 0);
    return status;
}

static fc_status flush(lister *self, size_t least, fc_error *err) {
    if (self->text.size < least) return FC_OK;
    if (!fc_pulse_beat(self->pulse)) return fc_fail(err, FC_ERR_STOPPED, "interrupted");
    const fc_bytes text = fc_buffer_bytes(&self->text);
    self->text.size = 0;
    return fc_draft_write(self->out, text, err);
}

static fc_status write_line(lister *self, int64_t round, fc_error *err) {
    const fc_run_record *run = &self->cohorts.run->record;
    const bool has_run = round > run->rounds_before, is_drawn = has_run && fc_run_is_sampled(run);
    fc_status status =
        is_drawn ? fc_cohorts_read(&self->cohorts, round, &self->members, err) : FC_OK;
    const int64_t count = is_drawn  ? (int64_t)FC_ITEM_COUNT(int64_t, &self->members)
                          : has_run ? run->population
                                    : 0;
    *FC_PUSH(char, &self->text) = '[';
    for (int64_t i = 0; status == FC_OK && i < count; i++) {
        fc_bytes id;
        status = find_id(self, is_drawn ? FC_ITEMS(int64_t, &self->members)[i] : i, &id, err);
        if (status != FC_OK) return status;
        if (i) *FC_PUSH(char, &self->text) = ',';
        fc_json_write_string(id, &self->text);
        status = flush(self, FLUSH_BYTES, err);
    }
    fc_buffer_append_text(&self->text, "]\n");
    return status == FC_OK ? flush(self, FLUSH_BYTES, err) : status;
}

static fc_status write_lines(lister *self, const fc_job *job, int64_t first, int64_t last,
                             fc_error *err) {
    const fc_message *run = self->cohorts.run;
    size_t step = 0;
    while (step < run->record.step_count && run->record.steps[step].index.size > 0)
        step++;
    if (step >= job->step_count)
        return fc_fail(err, FC_ERR_INPUT,
                       "every step has clients of its own, so there is no cohort");
    const fc_run_record shared =
        fc_run_in_exchange(&run->record, fc_exchange_of(&run->record, 1, step), run->record.cohort);
    const fc_shelf shelf = {
        .queue = self->cohorts.queue, .topic = FC_TOPIC_CLIENTS, .run = run->run};
    self->pages = fc_page_reader_new(&shelf, &shared, job->steps[step].data_type);
    self->data = fc_column_new(job->steps[step].data_type);
    fc_status status = fc_row_file_open(&self->known, err);
    for (int64_t round = first; status == FC_OK && round <= last; round++)
        status = write_line(self, round, err);
    fc_page_reader_free(self->pages);
    return status == FC_OK ? flush(self, 1, err) : status;
}

/* The ids of a data set go with it. */
static void name_removed_set(fc_queue *queue, const fc_message *run, fc_error *err) {
    fc_held_data_sets held = {0};
    fc_error cause;
    if (fc_data_sets_hold_for_run(queue, run, &held, &cause) == FC_ERR_GONE) *err = cause;
    fc_data_sets_release(&held);
}

fc_status fc_cohort_list_write(fc_queue *queue, const fc_run_entry *entry, const fc_job *job,
                               int64_t round, fc_pulse pulse, fc_draft *out, fc_error *err) {
    const int64_t before = entry->run.record.rounds_before;
    const int64_t last =
        before + fc_run_entry_rounds_done(entry) + (fc_run_entry_state(entry) != FC_RUN_SUCCEEDED);
    if (round && (round <= before || round > last))
        return fc_fail(err, FC_ERR_INPUT,
                       "the run %s has begun only the rounds %" PRId64 " to %" PRId64,
                       entry->run.run, before + 1, last);
    lister self = {.cohorts = {.queue = queue, .run = &entry->run},
                   .ids = fc_column_new_texts(),
                   .pulse = pulse,
                   .out = out};
    const fc_status status = write_lines(&self, job, round ? round : 1, round ? round : last, err);
    if (status == FC_ERR_GONE) name_removed_set(queue, &entry->run, err);
    fc_cohorts_close(&self.cohorts);
    fc_row_file_close(self.known);
    fc_column_free(self.ids);
    fc_column_free(self.data);
    fc_buffer_free(&self.members);
    fc_buffer_free(&self.text);
    return status;
}
