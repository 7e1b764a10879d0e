/* The jobs' computations. Each NAME_changed differs from NAME in the last letter of its results. */
#include "model.h"

#include <fedcast/native.h>

#include <stdbool.h>
#include <unistd.h>

#define EXPORT_BOTH(name, put)                                                                     \
    FC_EXPORT(name);                                                                               \
    void name(fc_in in, fc_out out) {                                                              \
        put(in, out, false);                                                                       \
    }                                                                                              \
    FC_EXPORT(name##_changed);                                                                     \
    void name##_changed(fc_in in, fc_out out) {                                                    \
        put(in, out, true);                                                                        \
    }

static const int32_t *plan_of(fc_in holder) {
    return fc_in_int32(fc_in_field(holder, "plan")).data;
}

static uint64_t mix_texts(uint64_t seed, fc_in texts) {
    for (size_t i = 0; i < texts.count; i++)
        seed = mix_text(seed, fc_in_text(texts, i).data, fc_in_text(texts, i).size);
    return seed;
}

static uint64_t seed_of(fc_in holder) {
    return mix_texts(0, fc_in_field(holder, "text"));
}

static char *make_text(fc_in in, uint64_t seed, int32_t size, bool is_changed) {
    char *text = fc_call_scratch(in.call, (size_t)size, 1);
    fill_text(seed, text, (size_t)size);
    if (is_changed) text[size - 1] = letter_of(number_of(text[size - 1]) + 1);
    return text;
}

static void put_text(fc_in in, fc_out out, uint64_t seed, int32_t size, bool is_changed) {
    fc_out_text(out, make_text(in, seed, size, is_changed), (size_t)size);
}

static void put_holder(fc_in state, fc_out out, uint64_t seed, plan_item value, bool is_changed) {
    const int32_t *plan = plan_of(state);
    memcpy(fc_out_int32(fc_out_field(out, "plan")).data, plan, PLAN_SIZE * sizeof *plan);
    put_text(state, fc_out_field(out, "text"), mix(seed, value), plan[value], is_changed);
}

static void put_context(fc_in state, fc_out out, bool is_changed) {
    put_holder(state, out, seed_of(state), CONTEXT, is_changed);
}
EXPORT_BOTH(prepare, put_context)

static int32_t position_of(fc_in in) {
    return fc_in_int32(fc_in_field(fc_in_field(in, "data"), "position")).data[0];
}

static bool is_blank(fc_in in) {
    return fc_in_text(fc_in_field(fc_in_field(in, "data"), "text"), 0).size == 0;
}

FC_EXPORT(client_keys);
void client_keys(fc_in in, fc_out out) {
    const int32_t *plan = plan_of(fc_in_field(in, "context"));
    const int64_t count = is_blank(in) ? 0 : plan[KEYS];
    const int32_t first = first_key(plan, position_of(in));
    int32_t *keys = fc_out_int32(fc_out_shape(out, &count, 1)).data;
    for (int32_t i = 0; i < count; i++)
        keys[i] = first + i;
}

static void put_slice(fc_in in, fc_out out, bool is_changed) {
    const fc_in state = fc_in_field(in, "state");
    const int32_t key = fc_in_int32(fc_in_field(in, "key")).data[0];
    put_text(in, out, mix(seed_of(state), (uint64_t)key), plan_of(state)[SLICE], is_changed);
}
EXPORT_BOTH(select_fn, put_slice)

static void wait_while_held(fc_in in, const int32_t *plan) {
    if (fc_call_round(in.call) != plan[HELD_ROUND] || position_of(in) < plan[FIRST_HELD]) return;
    while (access(HOLD_FILE, F_OK) == 0)
        usleep(10000);
}

static uint64_t mix_inputs(fc_in in) {
    const fc_in context = fc_in_field(in, "context");
    const int32_t *plan = plan_of(context);
    wait_while_held(in, plan);
    if (is_blank(in)) fc_call_fail(in.call, "blank");
    const uint64_t seed = mix(seed_of(context), seed_of(fc_in_field(in, "data")));
    return plan[KEYS] > 0 ? mix_texts(seed, fc_in_items(fc_in_field(in, "slices"))) : seed;
}

static const char *make_result(fc_in in, bool is_changed, int64_t *size) {
    const int32_t *plan = plan_of(fc_in_field(in, "context"));
    const uint64_t seed = mix_inputs(in);
    *size = plan[RESULT];
    /* The changes of many clients could cancel out in a sum. */
    return make_text(in, seed, plan[RESULT], is_changed && position_of(in) < 3);
}

static void put_result_text(fc_in in, fc_out out, bool is_changed) {
    int64_t size;
    const char *text = make_result(in, is_changed, &size);
    fc_out_text(out, text, (size_t)size);
}
EXPORT_BOTH(work_text, put_result_text)

static void put_result_floats(fc_in in, fc_out out, bool is_changed) {
    int64_t size;
    const char *text = make_result(in, is_changed, &size);
    float *numbers = fc_out_float32(fc_out_shape(out, &size, 1)).data;
    for (int64_t i = 0; i < size; i++)
        numbers[i] = (float)number_of(text[i]);
}
EXPORT_BOTH(work_floats, put_result_floats)

/* Only the client's state is changed, which its own round's output does not show. */
static void put_training(fc_in in, fc_out out, bool is_changed) {
    const int32_t *plan = plan_of(fc_in_field(in, "context"));
    const uint64_t seed = mix_texts(mix_inputs(in), fc_in_field(in, "kept"));
    const fc_out amounts = fc_out_append(fc_out_field(out, "amounts"), (size_t)plan[KEYS]);
    int32_t *keys = fc_out_int32(fc_out_field(amounts, "key")).data;
    int64_t *each = fc_out_int64(fc_out_field(amounts, "amount")).data;
    for (int32_t i = 0; i < plan[KEYS]; i++) {
        keys[i] = first_key(plan, position_of(in)) + i;
        each[i] = amount_of(seed);
    }
    put_text(in, fc_out_field(out, "kept"), seed, plan[KEPT], is_changed);
}
EXPORT_BOTH(work_amounts, put_training)

static void put_row(fc_in in, fc_out out, bool is_changed) {
    const fc_in row = fc_in_field(in, "row");
    const int64_t amount = fc_in_int64(fc_in_field(fc_in_field(in, "total"), "amount")).data[0];
    put_text(in, out, mix(mix_texts(0, row), (uint64_t)amount), (int32_t)fc_in_text(row, 0).size,
             is_changed);
}
EXPORT_BOTH(write_back, put_row)

/* Both accumulate and merge. */
FC_EXPORT(add);
void add(fc_in in, fc_out out) {
    const fc_in a = fc_in_field_at(in, 0), b = fc_in_field_at(in, 1);
    const bool is_a_longer = fc_in_text(a, 0).size > fc_in_text(b, 0).size;
    const fc_in longer = is_a_longer ? a : b, shorter = is_a_longer ? b : a;
    const size_t size = fc_in_text(longer, 0).size;
    char *total = memcpy(fc_call_scratch(in.call, size, 1), fc_in_text(longer, 0).data, size);
    add_text(total, fc_in_text(shorter, 0).data, fc_in_text(shorter, 0).size);
    fc_out_text(out, total, size);
}

static void put_update(fc_in in, fc_out out, const char *total, size_t size, bool is_changed) {
    const fc_in state = fc_in_field(in, "state");
    const uint64_t seed = mix_text(seed_of(state), total, size);
    put_holder(state, fc_out_field(out, "state"), seed, STATE, is_changed);
    put_text(in, fc_out_field(out, "output"), mix(seed, OUTPUT), plan_of(state)[OUTPUT],
             is_changed);
}

static void update_by_text(fc_in in, fc_out out, bool is_changed) {
    const fc_in total = fc_in_field(in, "total");
    put_update(in, out, fc_in_text(total, 0).data, fc_in_text(total, 0).size, is_changed);
}
EXPORT_BOTH(update_text, update_by_text)

static void update_by_floats(fc_in in, fc_out out, bool is_changed) {
    const fc_view_float32 numbers = fc_in_float32(fc_in_field(in, "total"));
    char *total = fc_call_scratch(in.call, numbers.count, 1);
    for (size_t i = 0; i < numbers.count; i++)
        total[i] = letter_of((unsigned)numbers.data[i]);
    put_update(in, out, total, numbers.count, is_changed);
}
EXPORT_BOTH(update_floats, update_by_floats)

static void update_by_amounts(fc_in in, fc_out out, bool is_changed) {
    const fc_view_int64 amounts =
        fc_in_int64(fc_in_field(fc_in_items(fc_in_field(in, "total")), "amount"));
    int64_t total = 0;
    for (size_t i = 0; i < amounts.count; i++)
        total += amounts.data[i];
    put_update(in, out, (const char *)&total, sizeof total, is_changed);
}
EXPORT_BOTH(update_amounts, update_by_amounts)
