#include "trial.h"

#include <inttypes.h>
#include <unistd.h>

enum { SHORT_CLIENT = 9 };

#define HOLDER "<plan=int32[10],text=str>"
#define DATA "<position=int32,text=str>"
_Static_assert(PLAN_SIZE == 10, "HOLDER spells out the plan's size");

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
        fc_buffer_append_text(job, "\"lookup\": {\"type\": \"str\", \"query\":"
                                   " \"SELECT text FROM slices WHERE id = :key\"},");
    else
        put_native(job, "select_fn", "<state=" HOLDER ",key=int32>", "str", "select_fn", suffix);
    fc_buffer_printf(job, "\"max_key\": %d},\n", INT32_MAX);
    free(parameter);
}

static void put_reduction(const trial *t, const char *suffix, fc_buffer *job) {
    static const char updated[] = "<state=" HOLDER ",output=str>";
    if (t->form == BUILT_IN) {
        fc_buffer_append_text(job, "\"aggregate\": \"sum\",");
        put_native(job, "update", "<state=" HOLDER ",total=float32[?]>", updated, "update_floats",
                   suffix);
        return;
    }
    fc_buffer_append_text(
        job, "\"zero\": {\"type\": \"( -> str)\", \"engine\": \"sql\", \"query\": \"SELECT ''\"},"
             "\"report\": {\"type\": \"(str -> str)\", \"engine\": \"sql\","
             " \"query\": \"SELECT value FROM input\"},");
    put_native(job, "accumulate", "<str,str>", "str", "add", "");
    put_native(job, "merge", "<str,str>", "str", "add", "");
    put_native(job, "update", "<state=" HOLDER ",total=str>", updated, "update_text", suffix);
}

static void write_job(const trial *t, const char *path, const char *suffix) {
    const bool is_broadcast = t->form == BROADCAST, has_floats = t->form == BUILT_IN;
    const char *arguments =
        is_broadcast ? "context=" HOLDER ",data=" DATA : "data=" DATA ",context=" HOLDER;
    char *parameter = fc_format("<%s%s>", arguments, t->select ? ",slices=str*" : "");
    fc_buffer job = {0};
    fc_buffer_append_text(&job, "{\"format\": 1,\n");
    put_native(&job, is_broadcast ? "compute_server_context" : "prepare", HOLDER, HOLDER, "prepare",
               suffix);
    put_native(&job, is_broadcast ? "client_processing" : "work", parameter,
               has_floats ? "float32[?]" : "str", has_floats ? "work_floats" : "work_text", suffix);
    if (t->select) put_select(t, arguments, suffix, &job);
    if (!is_broadcast) put_reduction(t, suffix, &job);
    fc_buffer_printf(&job, "\"form\": \"%s\"}\n", is_broadcast ? "broadcast" : "mapreduce");
    fc_test_write_bytes(path, fc_buffer_bytes(&job));
    fc_buffer_free(&job);
    free(parameter);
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

typedef struct round_inputs {
    uint64_t state_seed, context_seed;
} round_inputs;

/* Replaces *text by the client's result. False if the client fails. */
static bool compute_client(const trial *t, round_inputs from, int32_t position, fc_buffer *text) {
    if (!*make_client(t, position, text)) return false;
    uint64_t seed = mix(from.context_seed, mix_buffer(0, text));
    for (int32_t i = 0; i < t->plan[KEYS]; i++) {
        const int32_t key = first_key(t->plan, position) + i;
        make_text(mix(t->select == LOOKUP ? t->seed : from.state_seed, (uint64_t)key),
                  t->plan[SLICE], text);
        seed = mix_buffer(seed, text);
    }
    make_text(seed, t->plan[RESULT], text);
    return true;
}

static round_inputs begin_round(const trial *t, const fc_buffer *state, expectation *expected) {
    const int32_t chosen = trial_chosen_client(t);
    fc_buffer text = {0};
    round_inputs inputs = {.state_seed = mix_buffer(0, state)};
    make_text(mix(inputs.state_seed, CONTEXT), t->plan[CONTEXT], &text);
    inputs.context_seed = mix_buffer(0, &text);

    expected->inputs.size = expected->result.size = 0;
    fc_buffer_append_text(&expected->inputs, ",\"context\":");
    put_holder(t, fc_buffer_text(&text), &expected->inputs);
    fc_buffer_append_text(&expected->inputs, ",\"data\":");
    put_data(chosen, make_client(t, chosen, &text), &expected->inputs);

    compute_client(t, inputs, chosen, &text);
    fc_buffer_append_text(&expected->result, ",\"result\":");
    if (t->form != BUILT_IN) fc_buffer_printf(&expected->result, "\"%s\"", fc_buffer_text(&text));
    for (size_t i = 0; t->form == BUILT_IN && i < text.size; i++) {
        static const char *const numbers[LETTERS] = {"0.0",  "1.0",  "2.0",  "3.0", "4.0",  "5.0",
                                                     "6.0",  "7.0",  "8.0",  "9.0", "10.0", "11.0",
                                                     "12.0", "13.0", "14.0", "15.0"};
        fc_buffer_append_text(&expected->result, i ? "," : "[");
        fc_buffer_append_text(&expected->result, numbers[number_of((char)text.data[i])]);
    }
    fc_buffer_free(&text);
    return inputs;
}

static void compute_broadcast(const trial *t, round_inputs inputs, fc_buffer *output) {
    fc_buffer text = {0};
    for (int32_t i = 0; i < t->clients; i++) {
        fc_buffer_printf(output, "{\"client_id\":\"c%" PRId32 "\",", i);
        if (compute_client(t, inputs, i, &text))
            fc_buffer_printf(output, "\"result\":\"%s\"}\n", fc_buffer_text(&text));
        else
            fc_buffer_append_text(output, "\"error\":\"client_processing: blank\"}\n");
    }
    fc_buffer_free(&text);
}

static void compute_round(const trial *t, round_inputs inputs, int32_t round, fc_buffer *state,
                          fc_buffer *output) {
    const size_t size = (size_t)t->plan[RESULT];
    char *total = memset(fc_alloc(size, 1), letter_of(0), size);
    fc_buffer text = {0};
    for (int32_t i = 0; i < t->clients; i++) {
        if (compute_client(t, inputs, i, &text)) add_text(total, fc_buffer_text(&text), size);
    }
    const uint64_t seed = mix_text(inputs.state_seed, total, size);
    make_text(mix(seed, STATE), t->plan[STATE], state);
    fc_buffer_printf(output, "{\"round\":%" PRId32 ",\"output\":\"%s\"}\n", round,
                     make_text(mix(seed, OUTPUT), t->plan[OUTPUT], &text));
    fc_buffer_free(&text);
    free(total);
}

void trial_compute(const trial *t, expectation *expected) {
    fc_buffer state = {0};
    expected->output.size = expected->state.size = 0;
    make_text(t->seed, t->plan[STATE], &state);
    for (int32_t round = 1; round <= trial_rounds(t); round++) {
        const round_inputs inputs = begin_round(t, &state, expected);
        if (t->form == BROADCAST)
            compute_broadcast(t, inputs, &expected->output);
        else
            compute_round(t, inputs, round, &state, &expected->output);
    }
    put_holder(t, fc_buffer_text(&state), &expected->state);
    fc_buffer_free(&state);
}

void expectation_free(expectation *expected) {
    fc_buffer_free(&expected->output);
    fc_buffer_free(&expected->state);
    fc_buffer_free(&expected->inputs);
    fc_buffer_free(&expected->result);
}
