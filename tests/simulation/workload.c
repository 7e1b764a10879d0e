#include "simulation/workload.h"

#include "base/file.h"
#include "base/random.h"
#include "db/import.h"
#include "formats/json/value.h"
#include "simulation/training.h"
#include "store/cohort.h"
#include "values/value_column.h"

#include <inttypes.h>

enum {
    FIRST_STATE = 17,
    LARGEST_NUMBER = 40,
    OWN_CLIENTS = 3,
    TEXT_PADDING = 400,
    CHUNK_PADDING = 860000,
    SHARED_KEYS = 2,
    OWN_KEYS = 4,
    KEY_COUNT = OWN_KEYS * (LARGEST_NUMBER + 1)
};

/* Of private.json: 1 / (2 noise_multiplier^2), which dwarfs the other terms. */
#define ROUNDS_EPSILON 5e7

/* One round of a job, played through in order. A client whose number is 0 may fail. */
typedef struct model {
    fc_workload *workload;
    int64_t round, state, sum;
    double float_sum, totals[KEY_COUNT];
    fc_buffer text;
} model;

typedef struct recipe {
    const char *name, *server;
    /* Takes a shard's clients, by their numbers. With `end_round` it aggregates them; without, it
     * gets one at a time and appends that client's result. */
    void (*compute)(model *m, const int64_t *numbers, size_t count);
    void (*end_round)(model *m);
    bool fails_on_zero, is_heavy, has_database;
    int64_t affordable_rounds; /* If it has privacy. */
} recipe;

static void pad(fc_buffer *out, size_t zeros) {
    const int digit = '0';
    memset(fc_buffer_extend(out, zeros), digit, zeros);
}

static void broadcast(model *m, const int64_t *x, size_t count) {
    (void)count;
    fc_buffer_printf(&m->workload->expected, "%" PRId64, 2 * m->state + 1000 / *x);
}

static void lookup(model *m, const int64_t *x, size_t count) {
    (void)count;
    const int64_t second = 1 + *x % 5;
    fc_buffer_printf(&m->workload->expected, "%" PRId64, *x * *x + 2 * second * second);
}

static void chunks(model *m, const int64_t *x, size_t count) {
    (void)count;
    fc_buffer_printf(&m->workload->expected, "%" PRId64, m->state);
    pad(&m->workload->expected, CHUNK_PADDING);
    fc_buffer_printf(&m->workload->expected, "%" PRId64, *x);
}

static void sum(model *m, const int64_t *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        m->sum += 2 * m->state + 1000 / x[i];
}

static void select_fn(model *m, const int64_t *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        m->sum += m->state * (x[i] % 7 + 2 * (2 + x[i] % 5));
}

static void lookup_sum(model *m, const int64_t *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        m->sum += m->state + x[i] * x[i] + 2 * (1 + x[i] % 5) * (1 + x[i] % 5);
}

static void end_sum(model *m) {
    fc_buffer_printf(&m->workload->expected, "%" PRId64, m->sum);
    m->state = (m->state + m->sum) % 1009;
    m->sum = 0;
}

static void private_sum(model *m, const int64_t *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        m->sum += (m->state + 1000 / x[i]) % 100;
}

static void end_private_sum(model *m) {
    fc_buffer_append_text(&m->workload->expected, "n=");
    end_sum(m);
    fc_buffer_printf(&m->workload->expected, ";noise=; spent %" PRId64, m->round);
}

static void floats(model *m, const int64_t *x, size_t count) {
    static const double terms[] = {1e16, 1, -1e16};
    double shard_sum = 0;
    for (size_t i = 0; i < count; i++)
        shard_sum += terms[x[i] % 3];
    m->float_sum += shard_sum;
}

static void end_floats(model *m) {
    fc_buffer_printf(&m->workload->expected, "%a", m->float_sum);
    m->float_sum = 0;
}

/* Most keys are a client's own, so that the totals grow. Two are shared, and their float totals
 * show the order of adding. */
static void keys(model *m, const int64_t *x, size_t count) {
    double shard_totals[KEY_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        shard_totals[x[i] % SHARED_KEYS * (KEY_COUNT / SHARED_KEYS)] += 1e17 / (double)x[i];
        for (int64_t j = 0; j < OWN_KEYS; j++)
            shard_totals[j * (LARGEST_NUMBER + 1) + x[i]] += (double)(m->state + j);
    }
    for (size_t key = 0; key < KEY_COUNT; key++)
        m->totals[key] += shard_totals[key];
}

static void end_keys(model *m) {
    for (int key = 0; key < KEY_COUNT; key++) {
        if (m->totals[key] != 0)
            fc_buffer_printf(&m->workload->expected, "%d=%" PRId64 ";", key,
                             (int64_t)m->totals[key]);
        m->totals[key] = 0;
    }
    m->state++;
}

/* Joining texts shows the order of merging, and makes values too large to ride in a message. */
static void texts(model *m, const int64_t *x, size_t count) {
    if (m->text.size) fc_buffer_append_text(&m->text, "+");
    for (size_t i = 0; i < count; i++) {
        fc_buffer_printf(&m->text, "%" PRId64 ":%" PRId64, x[i], m->state);
        pad(&m->text, TEXT_PADDING);
    }
}

static void end_texts(model *m) {
    fc_buffer_append(&m->workload->expected, m->text.data, m->text.size);
    m->state = (int64_t)m->text.size;
    m->text.size = 0;
}

enum {
    BROADCAST,
    LOOKUP,
    CHUNKS,
    SUM,
    SELECT_FN,
    FLOATS,
    TEXTS,
    KEYS,
    STEPS,
    STATES,
    TABLE,
    EXPERIMENT,
    CHAIN,
    BOTH,
    PRIVATE,
    LOOKUP_SUM
};

static const recipe recipes[] = {
    [BROADCAST] = {"broadcast", "17", broadcast, .fails_on_zero = true},
    [LOOKUP] = {"lookup", "17", lookup, .fails_on_zero = true, .has_database = true},
    [CHUNKS] = {"chunks", "17", chunks, .is_heavy = true},
    [SUM] = {"sum", "17", sum, end_sum, .fails_on_zero = true},
    [SELECT_FN] = {"select_fn", "17", select_fn, .end_round = end_sum},
    [FLOATS] = {"floats", "17", floats, .end_round = end_floats},
    [TEXTS] = {"texts", "\"seventeen letters\"", texts, .end_round = end_texts},
    [PRIVATE] = {"private", "17", private_sum, end_private_sum, .fails_on_zero = true,
                 .affordable_rounds = 4},
    [KEYS] = {"keys", "17", keys, .end_round = end_keys},
    [LOOKUP_SUM] = {"lookup_sum", "17", lookup_sum, end_sum, .fails_on_zero = true,
                    .has_database = true},
    /* training.c has the models of these. */
    [STEPS] = {"steps", .server = "\"17\""},
    [STATES] = {"states", .server = "17"},
    [TABLE] = {"table", "17", .has_database = true},
    [EXPERIMENT] = {"experiment", "17", .has_database = true},
    [CHAIN] = {"chain", .server = "\"17\""},
    [BOTH] = {"both", .server = "\"17\""},
};

typedef struct plan {
    size_t recipe;
    int64_t clients, shard_size, rounds, cohort;
    int64_t zero_period; /* Each client at a multiple of it, but the first, has the number 0. */
    int64_t fragile_period, first_round, save_every;
    double sample_rate;
    const char *step_with_own_clients;
    bool skips_failures, lists_cohorts, gives_states, is_heavy;
} plan;

/* The window is 32 shards. */
static const plan plans[] = {
    {BROADCAST, .clients = 0, .shard_size = 1},
    {BROADCAST, .clients = 5, .shard_size = 2},
    {BROADCAST, .clients = 150, .shard_size = 2},
    {BROADCAST, .clients = 40, .shard_size = 3, .zero_period = 7, .skips_failures = true},
    {BROADCAST, .clients = 60, .shard_size = 2, .zero_period = 13},
    {BROADCAST, .clients = 50, .shard_size = 1, .zero_period = 38},
    {LOOKUP, .clients = 20, .shard_size = 3, .zero_period = 6, .skips_failures = true},
    {LOOKUP, .clients = 20, .shard_size = 2, .zero_period = 9},
    {SUM, .clients = 45, .shard_size = 1, .rounds = 2},
    {SUM, .clients = 200, .shard_size = 2, .rounds = 5, .cohort = 5},
    {SUM, .clients = 12, .shard_size = 3, .rounds = 3, .zero_period = 5, .skips_failures = true},
    {SUM, .clients = 30, .shard_size = 2, .rounds = 9, .cohort = 4, .zero_period = 14},
    {SELECT_FN, .clients = 30, .shard_size = 3, .rounds = 3, .cohort = 8},
    {FLOATS, .clients = 100, .shard_size = 2, .rounds = 1},
    {FLOATS, .clients = 40, .shard_size = 2, .rounds = 2, .cohort = 20},
    {TEXTS, .clients = 30, .shard_size = 4, .rounds = 3, .cohort = 24},
    {TEXTS, .clients = 12, .shard_size = 6, .rounds = 6},
    {CHUNKS, .clients = 2, .shard_size = 1},
    {STEPS, .clients = 12, .shard_size = 7, .rounds = 9, .save_every = 2}, /* It stops earlier. */
    {STEPS, .clients = 6, .shard_size = 2, .rounds = 4, .first_round = 3, .lists_cohorts = true,
     .save_every = 3, .step_with_own_clients = "note"},
    {STEPS, .clients = 6, .shard_size = 1, .rounds = 5, .sample_rate = 0.15},
    {STATES, .clients = 11, .shard_size = 3, .rounds = 5, .fragile_period = 2,
     .skips_failures = true},
    {STATES, .clients = 8, .shard_size = 2, .rounds = 10, .cohort = 3, .gives_states = true},
    {STATES, .clients = 40, .shard_size = 1, .rounds = 2, .is_heavy = true},
    {STATES, .clients = 10, .shard_size = 1, .rounds = 8, .lists_cohorts = true,
     .fragile_period = 8},
    {TABLE, .clients = 8, .shard_size = 2, .rounds = 4, .first_round = 7},
    {TABLE, .clients = 9, .shard_size = 2, .rounds = 32, .cohort = 2, .is_heavy = true},
    {EXPERIMENT, .clients = 5, .shard_size = 2, .rounds = 4, .step_with_own_clients = "evaluate"},
    {EXPERIMENT, .clients = 8, .shard_size = 2, .rounds = 10, .sample_rate = 0.25, .save_every = 4,
     .is_heavy = true},
    /* The rest are drawn by one seed in eight, so that adding one leaves the others as they are. */
    {CHAIN, .clients = 9, .shard_size = 2, .rounds = 5, .fragile_period = 2, .save_every = 2,
     .skips_failures = true},
    {CHAIN, .clients = 6, .shard_size = 1, .rounds = 8, .sample_rate = 0.25, .fragile_period = 2,
     .skips_failures = true},
    {CHAIN, .clients = 10, .shard_size = 2, .rounds = 8, .lists_cohorts = true,
     .fragile_period = 8},
    {CHAIN, .clients = 36, .shard_size = 1, .rounds = 2, .is_heavy = true},
    {BOTH, .clients = 40, .shard_size = 1, .rounds = 1, .fragile_period = 5,
     .skips_failures = true},
    {BOTH, .clients = 7, .shard_size = 2, .rounds = 1},
    {PRIVATE, .clients = 13, .shard_size = 2, .rounds = 6, .zero_period = 5},
    {PRIVATE, .clients = 40, .shard_size = 1, .rounds = 2, .cohort = 36},
    {KEYS, .clients = 70, .shard_size = 1, .rounds = 2},
    {KEYS, .clients = 60, .shard_size = 2, .rounds = 3, .cohort = 30},
    /* The last are drawn by one seed in 64, for the same reason. */
    {LOOKUP_SUM, .clients = 60, .shard_size = 2, .rounds = 3, .cohort = 24, .zero_period = 7,
     .skips_failures = true},
};

/* Gives false if the shard fails the run, which then has none of the shard's results. */
static bool expect_shard(model *m, const recipe *job, const int64_t *members, size_t count) {
    fc_workload *workload = m->workload;
    const int64_t *numbers = FC_ITEMS(int64_t, &workload->numbers);
    const size_t size_before = workload->expected.size;
    int64_t survivors[8];
    size_t survivor_count = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t number = numbers[members[i]];
        const bool fails = job->fails_on_zero && number == 0;
        if (fails && job->affordable_rounds) continue;
        if (fails && !workload->submission.skips_failures) {
            workload->failing_client = members[i];
            workload->expected.size = size_before;
            return false;
        }
        if (!fails && job->end_round) {
            survivors[survivor_count++] = number;
            continue;
        }
        fc_buffer_printf(&workload->expected, "%" PRId64 " c%" PRId64 " %s", m->round, members[i],
                         fails ? "failed" : "");
        if (!fails) job->compute(m, &number, 1);
        fc_buffer_append_text(&workload->expected, "\n");
    }
    if (job->end_round) job->compute(m, survivors, survivor_count);
    return true;
}

/* Who is in a cohort is the one thing taken from the product: it has no other definition. */
static void expect_run(fc_workload *workload, const plan *p) {
    const recipe *job = &recipes[p->recipe];
    const int64_t cohort = p->cohort ? p->cohort : p->clients;
    int64_t *members = fc_alloc((size_t)cohort, sizeof *members);
    model m = {.workload = workload, .state = FIRST_STATE};
    bool goes_on = true;
    for (m.round = 1; goes_on && m.round <= FC_MAX(p->rounds, 1); m.round++) {
        for (int64_t i = 0; i < cohort; i++)
            members[i] = i;
        if (p->cohort)
            fc_cohort_draw(workload->submission.seed, m.round, p->clients, cohort, members);
        for (int64_t first = 0; goes_on && first < cohort; first += p->shard_size)
            goes_on = expect_shard(&m, job, members + first,
                                   (size_t)FC_MIN(p->shard_size, cohort - first));
        if (!goes_on || !job->end_round) continue;
        fc_buffer_printf(&workload->expected, "%" PRId64 "  ", m.round);
        job->end_round(&m);
        goes_on = m.round != job->affordable_rounds;
        fc_buffer_append_text(&workload->expected, "\n");
    }
    fc_buffer_free(&m.text);
    free(members);
}

static fc_status read_clients(void *context, const fc_client_sink *sink, fc_error *err) {
    const fc_buffer *numbers = context;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(int64_t, numbers); i++) {
        char id[32];
        snprintf(id, sizeof id, "c%zu", i);
        fc_column_add_text(sink->ids, fc_bytes_of(id));
        fc_column_end_row(sink->ids);
        *(int64_t *)fc_column_add_elements(sink->data, 1) = FC_ITEMS(int64_t, numbers)[i];
        fc_column_end_row(sink->data);
        status = sink->added(sink->context, err);
    }
    return status;
}

static void write_cohorts(const plan *p, FILE *file) {
    for (int64_t round = 1; round <= p->first_round + p->rounds; round++) {
        const char *separator = "";
        fputs("[", file);
        for (int64_t i = p->clients; i-- > 0;) {
            if (!fc_model_is_listed(round, i)) continue;
            fprintf(file, "%s\"c%" PRId64 "\"", separator, i);
            separator = ",";
        }
        fputs("]\n", file);
    }
}

static void write_states(const plan *p, FILE *file) {
    for (int64_t i = 0; i < p->clients; i++) {
        if (fc_model_given_state(i) == 0) continue;
        fprintf(file, "{\"client_id\":\"c%" PRId64 "\",\"data\":\"%" PRId64 " %0*d\"}\n", i,
                fc_model_given_state(i) * FC_MODEL_KEY_RANGE + i, FC_MODEL_STATE_PADDING, 0);
    }
}

static fc_status write_input(const fc_catalog *catalog, const plan *p, const char *name,
                             void (*write_lines)(const plan *, FILE *), char **path,
                             fc_error *err) {
    fc_draft file = {0};
    *path = fc_format("%s/%s-%td.jsonl", catalog->folder, name, p - plans);
    fc_status status = fc_draft_open(*path, &file, err);
    if (status == FC_OK) write_lines(p, file.stream);
    if (status == FC_OK) status = fc_draft_commit(&file, err);
    fc_draft_close(&file);
    return status;
}

static fc_status set_up_training(const fc_catalog *catalog, const plan *p, fc_workload *workload,
                                 fc_error *err) {
    fc_submission *submission = &workload->submission;
    workload->is_training = true;
    submission->first_round = p->first_round;
    submission->save_every = p->save_every;
    submission->sample_rate = p->sample_rate;
    submission->has_sample_rate = p->sample_rate > 0;
    for (int64_t i = 0; i < p->clients; i++) {
        const bool is_fragile = p->fragile_period && i > 0 && i % p->fragile_period == 0;
        *FC_PUSH(int64_t, &workload->numbers) = i + (is_fragile ? FC_MODEL_FRAGILE : 0);
    }
    if (p->step_with_own_clients) {
        for (int64_t i = 0; i < OWN_CLIENTS; i++)
            *FC_PUSH(int64_t, &workload->own_numbers) = LARGEST_NUMBER + i;
        workload->own_clients = (fc_step_clients){.step = fc_bytes_of(p->step_with_own_clients),
                                                  .read_clients = read_clients,
                                                  .read_context = &workload->own_numbers};
        submission->step_clients = &workload->own_clients;
        submission->step_client_count = 1;
    }
    fc_status status = FC_OK;
    if (p->lists_cohorts)
        status = write_input(catalog, p, "cohorts", write_cohorts, &workload->cohorts_path, err);
    if (status == FC_OK && p->gives_states)
        status = write_input(catalog, p, "states", write_states, &workload->states_path, err);
    submission->cohorts_path = workload->cohorts_path;
    submission->client_state_path = workload->states_path;
    return status;
}

static fc_status read_server(const fc_job *job, const char *json, fc_value **out, fc_error *err) {
    fc_column *column = fc_column_new(job->server_type);
    fc_status status = fc_json_read_value(fc_bytes_of(json), column, err);
    if (status == FC_OK) status = fc_value_from_column(column, 0, out, err);
    fc_column_free(column);
    return status;
}

static fc_status open_workload(const fc_catalog *catalog, const plan *p, fc_workload *workload,
                               fc_error *err) {
    const recipe *job = &recipes[p->recipe];
    *workload = (fc_workload){
        .name = job->name, .is_heavy = job->is_heavy || p->is_heavy, .failing_client = -1};
    fc_job *loaded;
    char *path = fc_format("%s/%s.json", FC_SIMULATION_JOBS, job->name);
    fc_status status = fc_job_load(path, &loaded, err);
    free(path);
    if (status != FC_OK) return status;

    fc_value *server = NULL;
    status = read_server(loaded, job->server, &server, err);
    workload->submission = (fc_submission){.job = loaded,
                                           .server = server,
                                           .read_clients = read_clients,
                                           .read_context = &workload->numbers,
                                           .db_path = job->has_database ? catalog->db_path : NULL,
                                           .key_path = catalog->key_path,
                                           .rounds = p->rounds,
                                           .cohort = p->cohort,
                                           .shard_size = p->shard_size,
                                           .seed = (uint64_t)(p - plans),
                                           .skips_failures = p->skips_failures};
    if (status != FC_OK) return status;
    if (!job->compute) return set_up_training(catalog, p, workload, err);

    fc_random random = {workload->submission.seed};
    for (int64_t i = 0; i < p->clients; i++) {
        const bool is_zero = p->zero_period && i > 0 && i % p->zero_period == 0;
        *FC_PUSH(int64_t, &workload->numbers) =
            is_zero ? 0 : 1 + (int64_t)fc_random_below(&random, LARGEST_NUMBER);
    }
    expect_run(workload, p);
    return FC_OK;
}

/* The key 0 has no row. */
static void write_squares(FILE *csv) {
    for (int key = 1; key <= LARGEST_NUMBER; key++)
        fprintf(csv, "%d,%d\n", key, key * key);
}

static void write_weights(FILE *csv) {
    for (int64_t key = 0; key < FC_MODEL_WEIGHT_KEYS; key++)
        fprintf(csv, "%" PRId64 ",%" PRId64 " untrained\n", key,
                fc_model_first_weight(key) * FC_MODEL_KEY_RANGE + key);
}

static fc_status make_table(const fc_catalog *catalog, const char *table,
                            void (*write_rows)(FILE *), fc_error *err) {
    char *path = fc_format("%s/%s.csv", catalog->folder, table);
    fc_draft csv = {0};
    fc_import_report report = {0};
    fc_status status = fc_draft_open(path, &csv, err);
    if (status == FC_OK) {
        fputs("key,value\n", csv.stream);
        write_rows(csv.stream);
        status = fc_draft_commit(&csv, err);
    }
    const fc_import import = {
        .source.path = path, .key_column = "key", .db_path = catalog->db_path, .table = table};
    if (status == FC_OK) status = fc_db_import(&import, &report, err);
    fc_type_free(report.type);
    fc_draft_close(&csv);
    free(path);
    return status;
}

fc_status fc_catalog_open(fc_catalog *catalog, fc_error *err) {
    *catalog = (fc_catalog){.workloads = fc_alloc(FC_COUNT_OF(plans), sizeof(fc_workload)),
                            .count = FC_COUNT_OF(plans)};
    while (plans[catalog->first_of_rest].recipe != CHAIN)
        catalog->first_of_rest++;
    while (plans[catalog->first_of_last].recipe != LOOKUP_SUM)
        catalog->first_of_last++;
    fc_status status = fc_temp_folder(&catalog->folder, err);
    if (status != FC_OK) return status;
    catalog->db_path = fc_format("%s/server.db", catalog->folder);
    catalog->key_path = fc_format("%s/key", FC_SIMULATION_JOBS);
    status = make_table(catalog, "squares", write_squares, err);
    if (status == FC_OK) status = make_table(catalog, "weights", write_weights, err);
    for (size_t i = 0; status == FC_OK && i < catalog->count; i++)
        status = open_workload(catalog, &plans[i], &catalog->workloads[i], err);
    return status;
}

void fc_catalog_close(fc_catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) {
        fc_workload *workload = &catalog->workloads[i];
        fc_job_free((fc_job *)workload->submission.job);
        fc_value_free((fc_value *)workload->submission.server);
        fc_buffer_free(&workload->numbers);
        fc_buffer_free(&workload->own_numbers);
        fc_buffer_free(&workload->snapshots);
        fc_buffer_free(&workload->expected);
        free(workload->cohorts_path);
        free(workload->states_path);
    }
    if (catalog->folder) fc_folder_remove(catalog->folder);
    free(catalog->workloads);
    free(catalog->folder);
    free(catalog->db_path);
    free(catalog->key_path);
}

static void describe_value(const fc_column *values, size_t row, fc_buffer *out) {
    if (values->child_count > 0) {
        for (size_t i = 0; i < values->child_count; i++) {
            fc_buffer_printf(out, "%s=", fc_type_field_name(values->type, i));
            if (strcmp(fc_type_field_name(values->type, i), "noise") != 0)
                describe_value(&values->children[i], row, out);
            fc_buffer_append_text(out, ";");
        }
    } else if (values->dtype == FC_STR) {
        const fc_bytes text = fc_column_text(values, row);
        fc_buffer_append(out, text.data, text.size);
    } else if (values->dtype == FC_FLOAT64) {
        fc_buffer_printf(out, "%a", *(const double *)fc_column_elements(values, row));
    } else {
        fc_buffer_printf(out, "%" PRId64, *(const int64_t *)fc_column_elements(values, row));
    }
}

void fc_workload_describe(int64_t round, const fc_results *results, fc_buffer *out) {
    const fc_failures *failures = &results->failures;
    for (size_t i = 0, failed = 0; i < failures->count + results->values->rows; i++) {
        const fc_bytes id = results->ids->rows ? fc_column_text(results->ids, i) : fc_bytes_of("");
        fc_buffer_printf(out, "%" PRId64 " %.*s ", round, (int)id.size, (const char *)id.data);
        if (failed < failures->count && fc_failures_position(failures, failed) == i) {
            fc_buffer_append_text(out, "failed");
            failed++;
        } else {
            describe_value(results->values, i - failed, out);
        }
        if (results->epsilon)
            fc_buffer_printf(out, " spent %d", (int)(*results->epsilon / ROUNDS_EPSILON));
        fc_buffer_append_text(out, "\n");
    }
}
