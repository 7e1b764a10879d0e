#include "trial.h"

#include <inttypes.h>
#include <unistd.h>

enum { SHORT_CLIENT = 9 };

#define HOLDER "<plan=int32[11],text=str>"
#define DATA "<position=int32,text=str>"
#define AMOUNT "<key=int32,amount=int64>"
#define UPDATED "<state=" HOLDER ",output=str>"
#define LOOKUP_MEMBERS "\"type\": \"str\", \"query\": \"SELECT text FROM slices WHERE id = :key\""
_Static_assert(PLAN_SIZE == 11, "HOLDER spells out the plan's size");

int32_t trial_rounds(const trial *t) {
    return t->form == BROADCAST ? 1 : 2;
}

int32_t trial_chosen_client(const trial *t) {
    return t->has_blank_clients ? 2 : 1;
}

static void put_native(fc_buffer *job, const char *part, const char *parameter, const char *result,
                       const char *symbol, const char *suffix) {
    fc_buffer_printf(job,
                     "\"%s\": {\"type\": \"(%s -> %s)\", \"engine\": \"native\","
                     " \"library\": \"libsizes.so\", \"symbol\": \"%s%s\"},\n",
                     part, parameter, result, symbol, suffix);
}

static void put_select(const trial *t, const char *arguments, const char *suffix, fc_buffer *job) {
    char *parameter = fc_format("<%s>", arguments);
    fc_buffer_append_text(job, "\"select\": {");
    put_native(job, "client_keys", parameter, "int32[?]", "client_keys", "");
    if (t->select == LOOKUP)
        fc_buffer_append_text(job, "\"lookup\": {" LOOKUP_MEMBERS "},");
    else
        put_native(job, "select_fn", "<state=" HOLDER ",key=int32>", "str", "select_fn", suffix);
    fc_buffer_printf(job, "\"max_key\": %d},\n", INT32_MAX);
    free(parameter);
}

static void put_reduction(const trial *t, const char *suffix, fc_buffer *job) {
    if (t->form != CUSTOM) {
        fc_buffer_append_text(job, "\"aggregate\": \"sum\",");
        put_native(job, "update", "<state=" HOLDER ",total=float32[?]>", UPDATED, "update_floats",
                   suffix);
        return;
    }
    fc_buffer_append_text(
        job, "\"zero\": {\"type\": \"( -> str)\", \"engine\": \"sql\", \"query\": \"SELECT ''\"},"
             "\"report\": {\"type\": \"(str -> str)\", \"engine\": \"sql\","
             " \"query\": \"SELECT value FROM input\"},");
    put_native(job, "accumulate", "<str,str>", "str", "add", "");
    put_native(job, "merge", "<str,str>", "str", "add", "");
    put_native(job, "update", "<state=" HOLDER ",total=str>", UPDATED, "update_text", suffix);
}

static void put_members(const trial *t, const char *suffix, fc_buffer *job) {
    const bool is_broadcast = t->form == BROADCAST, has_floats = !is_broadcast && t->form != CUSTOM;
    const char *arguments =
        is_broadcast ? "context=" HOLDER ",data=" DATA : "data=" DATA ",context=" HOLDER;
    char *parameter = fc_format("<%s%s>", arguments, t->select ? ",slices=str*" : "");
    put_native(job, is_broadcast ? "compute_server_context" : "prepare", HOLDER, HOLDER, "prepare",
               suffix);
    put_native(job, is_broadcast ? "client_processing" : "work", parameter,
               has_floats ? "float32[?]" : "str", has_floats ? "work_floats" : "work_text", suffix);
    if (t->select) put_select(t, arguments, suffix, job);
    if (!is_broadcast) put_reduction(t, suffix, job);
    free(parameter);
}

static void put_steps(const trial *t, const char *suffix, fc_buffer *job) {
    fc_buffer_append_text(job, "\"client_state\": {\"initialize\": {\"type\": \"( -> str)\","
                               " \"engine\": \"sql\", \"query\": \"SELECT ''\"}},\n"
                               "\"steps\": [{\"select\": {\"lookup\": {");
    put_native(job, "write_back", "<row=str,total=" AMOUNT ">", "str", "write_back", suffix);
    fc_buffer_append_text(job, LOOKUP_MEMBERS "},");
    put_native(job, "client_keys", "<data=" DATA ",context=" HOLDER ">", "int32[?]", "client_keys",
               "");
    fc_buffer_printf(job, "\"max_key\": %d},\n", INT32_MAX);
    put_native(job, "prepare", HOLDER, HOLDER, "prepare", suffix);
    put_native(job, "work", "<data=" DATA ",context=" HOLDER ",slices=str*,kept=str>",
               "<amounts=" AMOUNT "*,kept=str>", "work_amounts", suffix);
    put_native(job, "update", "<state=" HOLDER ",total=" AMOUNT "*>", UPDATED, "update_amounts",
               suffix);
    fc_buffer_append_text(job, "\"aggregate\": \"sum_by_key\", \"uses_client_state\": true,"
                               " \"name\": \"train\"}, {\n");
    put_members(t, suffix, job);
    fc_buffer_append_text(job, "\"name\": \"evaluate\"}],\n");
}

static void write_job(const trial *t, const char *path, const char *suffix) {
    static const char *const forms[] = {"broadcast", "mapreduce", "mapreduce", "steps"};
    fc_buffer job = {0};
    fc_buffer_append_text(&job, "{\"format\": 1,\n");
    if (t->form == STEPS)
        put_steps(t, suffix, &job);
    else
        put_members(t, suffix, &job);
    fc_buffer_printf(&job, "\"form\": \"%s\"}\n", forms[t->form]);
    fc_test_write_bytes(path, fc_buffer_bytes(&job));
    fc_buffer_free(&job);
}

/* Replaces the content of `text`, and gives it. */
static const char *make_text(uint64_t seed, int32_t size, fc_buffer *text) {
    text->size = 0;
    fill_text(seed, fc_buffer_extend(text, (size_t)size), (size_t)size);
    return fc_buffer_text(text);
}

static uint64_t mix_buffer(uint64_t seed, const fc_buffer *text) {
    return mix_text(seed, (const char *)text->data, text->size);
}

static const char *make_client(const trial *t, int32_t position, fc_buffer *text) {
    const bool is_planned = t->has_equal_clients || position == trial_chosen_client(t);
    const bool is_blank = t->has_blank_clients && position % 2;
    return make_text(mix(mix(t->seed, CLIENT), (uint64_t)position),
                     is_blank     ? 0
                     : is_planned ? t->plan[CLIENT]
                                  : SHORT_CLIENT,
                     text);
}

static void put_holder(const trial *t, const char *text, fc_buffer *out) {
    for (size_t i = 0; i < PLAN_SIZE; i++)
        fc_buffer_printf(out, "%s%" PRId32, i ? "," : "{\"plan\":[", t->plan[i]);
    fc_buffer_printf(out, "],\"text\":\"%s\"}\n", text);
}

static void put_data(int32_t position, const char *text, fc_buffer *out) {
    fc_buffer_printf(out, "{\"position\":%" PRId32 ",\"text\":\"%s\"}", position, text);
}

static void write_and_clear(const char *path, fc_buffer *content) {
    fc_test_write_bytes(path, fc_buffer_bytes(content));
    content->size = 0;
}

void trial_write(const trial *t) {
    write_job(t, "job.json", "");
    write_job(t, "changed.json", "_changed");

    fc_buffer file = {0}, text = {0};
    put_holder(t, make_text(t->seed, t->plan[STATE], &text), &file);
    write_and_clear("server.json", &file);
    for (int32_t i = 0; i < t->clients; i++) {
        fc_buffer_printf(&file, "{\"client_id\":\"c%" PRId32 "\",\"data\":", i);
        put_data(i, make_client(t, i, &text), &file);
        fc_buffer_append_text(&file, "}\n");
    }
    write_and_clear("clients.jsonl", &file);

    if (t->select == LOOKUP) {
        for (int32_t key = 0; key < t->plan[KEY_SETS] * t->plan[KEYS]; key++)
            fc_buffer_printf(&file, "{\"id\":%" PRId32 ",\"text\":\"%s\"}\n", key,
                             make_text(mix(t->seed, (uint64_t)key), t->plan[SLICE], &text));
        write_and_clear("slices.jsonl", &file);
        unlink("slices.db");
        free(fc_test_run_ok(ARGS("db", "import", "slices.jsonl", "--db", "slices.db",
                                 "--key-column", "id", "--type", "<text=str>"),
                            NULL));
    }
    fc_buffer_free(&file);
    fc_buffer_free(&text);
}

/* A run under way. Each text but the state is held as its seed. */
typedef struct model {
    const trial *t;
    fc_buffer state;
    uint64_t state_seed, context_seed;
    uint64_t *rows; /* Of a lookup, by key. */
    uint64_t *kept; /* By client; 0 until it has a state. */
} model;

static int32_t key_count(const trial *t) {
    return t->plan[KEY_SETS] * t->plan[KEYS];
}

/* False if the client fails. */
static bool mix_inputs(const model *m, int32_t position, uint64_t *seed) {
    const trial *t = m->t;
    fc_buffer text = {0};
    const bool succeeds = *make_client(t, position, &text);
    *seed = mix(m->context_seed, mix_buffer(0, &text));
    for (int32_t i = 0; i < t->plan[KEYS]; i++) {
        const int32_t key = first_key(t->plan, position) + i;
        make_text(t->select == LOOKUP ? m->rows[key] : mix(m->state_seed, (uint64_t)key),
                  t->plan[SLICE], &text);
        *seed = mix_buffer(*seed, &text);
    }
    fc_buffer_free(&text);
    return succeeds;
}

/* Replaces *text by the client's result. */
static bool compute_client(const model *m, int32_t position, fc_buffer *text) {
    uint64_t seed;
    if (!mix_inputs(m, position, &seed)) return false;
    make_text(seed, m->t->plan[RESULT], text);
    return true;
}

static void begin_step(model *m) {
    fc_buffer text = {0};
    m->state_seed = mix_buffer(0, &m->state);
    make_text(mix(m->state_seed, CONTEXT), m->t->plan[CONTEXT], &text);
    m->context_seed = mix_buffer(0, &text);
    fc_buffer_free(&text);
}

static void expect_inputs(const model *m, fc_buffer *inputs) {
    const int32_t chosen = trial_chosen_client(m->t);
    fc_buffer text = {0};
    inputs->size = 0;
    fc_buffer_append_text(inputs, ",\"context\":");
    put_holder(m->t, make_text(mix(m->state_seed, CONTEXT), m->t->plan[CONTEXT], &text), inputs);
    fc_buffer_append_text(inputs, ",\"data\":");
    put_data(chosen, make_client(m->t, chosen, &text), inputs);
    fc_buffer_free(&text);
}

static void expect_result(const model *m, fc_buffer *result) {
    static const char *const numbers[LETTERS] = {"0.0",  "1.0",  "2.0",  "3.0", "4.0",  "5.0",
                                                 "6.0",  "7.0",  "8.0",  "9.0", "10.0", "11.0",
                                                 "12.0", "13.0", "14.0", "15.0"};
    fc_buffer text = {0};
    compute_client(m, trial_chosen_client(m->t), &text);
    result->size = 0;
    fc_buffer_append_text(result, ",\"result\":");
    if (m->t->form != BUILT_IN) fc_buffer_printf(result, "\"%s\"", fc_buffer_text(&text));
    for (size_t i = 0; m->t->form == BUILT_IN && i < text.size; i++) {
        fc_buffer_append_text(result, i ? "," : "[");
        fc_buffer_append_text(result, numbers[number_of((char)text.data[i])]);
    }
    fc_buffer_free(&text);
}

static void compute_broadcast(const model *m, fc_buffer *output) {
    fc_buffer text = {0};
    for (int32_t i = 0; i < m->t->clients; i++) {
        fc_buffer_printf(output, "{\"client_id\":\"c%" PRId32 "\",", i);
        if (compute_client(m, i, &text))
            fc_buffer_printf(output, "\"result\":\"%s\"}\n", fc_buffer_text(&text));
        else
            fc_buffer_append_text(output, "\"error\":\"client_processing: blank\"}\n");
    }
    fc_buffer_free(&text);
}

static void update(model *m, const char *total, size_t size, fc_buffer *output) {
    const uint64_t seed = mix_text(m->state_seed, total, size);
    fc_buffer text = {0};
    make_text(mix(seed, STATE), m->t->plan[STATE], &m->state);
    fc_buffer_printf(output, "\"%s\"", make_text(mix(seed, OUTPUT), m->t->plan[OUTPUT], &text));
    fc_buffer_free(&text);
}

static void compute_sum(model *m, fc_buffer *output) {
    const size_t size = (size_t)m->t->plan[RESULT];
    char *total = memset(fc_alloc(size, 1), letter_of(0), size);
    fc_buffer text = {0};
    for (int32_t i = 0; i < m->t->clients; i++) {
        if (compute_client(m, i, &text)) add_text(total, fc_buffer_text(&text), size);
    }
    update(m, total, size, output);
    fc_buffer_free(&text);
    free(total);
}

static const char *make_kept(const model *m, int32_t position, fc_buffer *text) {
    return make_text(m->kept[position], m->kept[position] ? m->t->plan[KEPT] : 0, text);
}

/* Every key of a client that succeeds is trained, even with an amount of 0. */
static void compute_training(model *m, expectation *expected) {
    const trial *t = m->t;
    int64_t *amounts = fc_alloc((size_t)key_count(t), sizeof *amounts), total = 0;
    bool *is_trained = fc_alloc((size_t)key_count(t), sizeof *is_trained);
    fc_buffer text = {0};
    for (int32_t i = 0; i < t->clients; i++) {
        uint64_t seed;
        if (!mix_inputs(m, i, &seed)) continue;
        make_kept(m, i, &text);
        m->kept[i] = mix_buffer(seed, &text);
        for (int32_t key = first_key(t->plan, i); key < first_key(t->plan, i) + t->plan[KEYS];
             key++) {
            amounts[key] += amount_of(m->kept[i]);
            total += amount_of(m->kept[i]);
            is_trained[key] = true;
        }
    }
    for (int32_t key = 0; key < key_count(t); key++) {
        make_text(m->rows[key], t->plan[SLICE], &text);
        if (is_trained[key]) m->rows[key] = mix(mix_buffer(0, &text), (uint64_t)amounts[key]);
    }
    update(m, (const char *)&total, sizeof total, &expected->output);
    expected->result.size = 0;
    fc_buffer_printf(&expected->result, ",\"new_client_state\":\"%s\"",
                     make_kept(m, trial_chosen_client(t), &text));
    fc_buffer_free(&text);
    free(is_trained);
    free(amounts);
}

static void compute_round(model *m, int32_t round, expectation *expected) {
    fc_buffer *output = &expected->output;
    fc_buffer_printf(output, "{\"round\":%" PRId32 ",\"output\":", round);
    if (m->t->form == STEPS) {
        fc_buffer_append_text(output, "{\"train\":");
        compute_training(m, expected);
        fc_buffer_append_text(output, ",\"evaluate\":");
        begin_step(m);
    }
    compute_sum(m, output);
    fc_buffer_append_text(output, m->t->form == STEPS ? "}}\n" : "}\n");
}

void trial_compute(const trial *t, expectation *expected) {
    model m = {.t = t,
               .rows = fc_alloc((size_t)key_count(t) + 1, sizeof *m.rows),
               .kept = fc_alloc((size_t)t->clients, sizeof *m.kept)};
    for (int32_t key = 0; key < key_count(t); key++)
        m.rows[key] = mix(t->seed, (uint64_t)key);
    expected->output.size = expected->state.size = 0;
    make_text(t->seed, t->plan[STATE], &m.state);
    for (int32_t round = 1; round <= trial_rounds(t); round++) {
        begin_step(&m);
        expect_inputs(&m, &expected->inputs);
        if (t->form != STEPS) expect_result(&m, &expected->result);
        if (t->form == BROADCAST)
            compute_broadcast(&m, &expected->output);
        else
            compute_round(&m, round, expected);
    }
    put_holder(t, fc_buffer_text(&m.state), &expected->state);
    fc_buffer_free(&m.state);
    free(m.rows);
    free(m.kept);
}

void expectation_free(expectation *expected) {
    fc_buffer_free(&expected->output);
    fc_buffer_free(&expected->state);
    fc_buffer_free(&expected->inputs);
    fc_buffer_free(&expected->result);
}
