#include "store/cohort.h"

#include "base/random.h"
#include "messages/exchange.h"

#include <endian.h>
#include <inttypes.h>

static int compare_positions(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Passes over everyone, taking each with the chance that is left. */
static void draw_dense(fc_random *random, int64_t population, int64_t cohort, int64_t *members) {
    for (int64_t position = 0, taken = 0; taken < cohort; position++) {
        if ((int64_t)fc_random_below(random, (uint64_t)(population - position)) < cohort - taken)
            members[taken++] = position;
    }
}

/* Draws with replacement, and again for each repeat. Few are repeats, so few passes are needed. */
static void draw_sparse(fc_random *random, int64_t population, int64_t cohort, int64_t *members) {
    for (int64_t taken = 0; taken < cohort;) {
        for (int64_t i = taken; i < cohort; i++)
            members[i] = (int64_t)fc_random_below(random, (uint64_t)population);
        qsort(members, (size_t)cohort, sizeof *members, compare_positions);
        taken = 1;
        for (int64_t i = 1; i < cohort; i++) {
            if (members[i] != members[taken - 1]) members[taken++] = members[i];
        }
    }
}

void fc_cohort_draw(uint64_t seed, int64_t round, int64_t population, int64_t cohort,
                    int64_t *members) {
    /* The complement keeps this apart from the seed that the round's computations get. */
    fc_random random = {fc_random_derive(seed, ~(uint64_t)round)};
    if (cohort >= population / 32)
        draw_dense(&random, population, cohort, members);
    else
        draw_sparse(&random, population, cohort, members);
}

void fc_cohort_sample(const fc_secret *key, int64_t round, int64_t population, double rate,
                      fc_buffer *members) {
    enum { BLOCK = 1024 };
    const fc_secret secret = fc_secret_derive(key, "cohort", &(uint64_t){(uint64_t)round}, 1);
    /* Rounding the bound down keeps the chance from being more than was asked for. */
    const uint64_t bound = rate > 0 && rate < 1 ? (uint64_t)(rate * 0x1p64) : 0;
    uint64_t words[BLOCK];
    for (int64_t first = 0; first < population; first += BLOCK) {
        const int64_t count = FC_MIN(BLOCK, population - first);
        fc_secret_draw(&secret, (uint64_t)(first / BLOCK), words, (size_t)count * sizeof *words);
        for (int64_t i = 0; i < count; i++) {
            if (rate >= 1 || le64toh(words[i]) < bound) *FC_PUSH(int64_t, members) = first + i;
        }
    }
}

fc_type *fc_cohort_line_type(void) {
    fc_type *type;
    fc_error never;
    fc_type_new_tensor(FC_INT64, &(int64_t){FC_UNKNOWN_DIM}, 1, &type, &never);
    return type;
}

fc_status fc_run_load_key(fc_queue *queue, const fc_message *run, fc_secret *key, fc_error *err) {
    const fc_shelf shelf = {.queue = queue, .topic = FC_TOPIC_BLOBS, .run = run->run};
    fc_buffer scratch = {0};
    fc_bytes bytes;
    fc_status status = fc_payload_load(&shelf, &run->record.key, &scratch, &bytes, err);
    if (status == FC_OK && bytes.size != sizeof key->bytes)
        status = fc_fail(err, FC_ERR_CORRUPT, "it is damaged");
    if (status == FC_OK) memcpy(key->bytes, bytes.data, bytes.size);
    fc_buffer_free(&scratch);
    return fc_wrap(err, status, "the run's key");
}

void fc_cohorts_close(fc_cohorts *cohorts) {
    fc_page_reader_free(cohorts->lines);
    cohorts->lines = NULL;
}

static bool are_clients(const fc_buffer *members, int64_t population) {
    const int64_t *positions = FC_ITEMS(const int64_t, members);
    for (size_t i = 0; i < FC_ITEM_COUNT(int64_t, members); i++) {
        if (positions[i] <= (i ? positions[i - 1] : -1) || positions[i] >= population) return false;
    }
    return true;
}

static fc_status read_line(fc_cohorts *cohorts, int64_t round, fc_buffer *members, fc_error *err) {
    const fc_run_record *run = &cohorts->run->record, lines = fc_run_cohort_lines(run);
    const fc_shelf shelf = {
        .queue = cohorts->queue, .topic = FC_TOPIC_CLIENTS, .run = cohorts->run->run};
    fc_type *type = fc_cohort_line_type();
    if (!cohorts->lines) cohorts->lines = fc_page_reader_new(&shelf, &lines, type);
    fc_column *names = fc_column_new_texts(), *line = fc_column_new(type);
    fc_status status = fc_page_reader_read(cohorts->lines, round - 1, 1, names, line, err);
    fc_buffer_append(members, line->data.data, line->data.size);
    if (status == FC_OK && !are_clients(members, run->population))
        status = fc_fail(err, FC_ERR_CORRUPT, "it is damaged");
    fc_column_free(names);
    fc_column_free(line);
    fc_type_free(type);
    return fc_wrap(err, status, "the cohort of round %" PRId64, round);
}

fc_status fc_cohorts_read(fc_cohorts *cohorts, int64_t round, fc_buffer *members, fc_error *err) {
    const fc_run_record *run = &cohorts->run->record;
    members->size = 0;
    if (run->cohorts.size) return read_line(cohorts, round, members, err);
    if (!run->sample_rate) {
        fc_cohort_draw(run->seed, round, run->population, run->cohort,
                       fc_buffer_extend(members, (size_t)run->cohort * sizeof(int64_t)));
        return FC_OK;
    }
    const fc_status status =
        cohorts->has_key ? FC_OK
                         : fc_run_load_key(cohorts->queue, cohorts->run, &cohorts->key, err);
    cohorts->has_key = status == FC_OK;
    if (status == FC_OK)
        fc_cohort_sample(&cohorts->key, round, run->population, fc_run_sample_rate(run), members);
    return status;
}
