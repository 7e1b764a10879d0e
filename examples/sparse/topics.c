/* A bag-of-words topic classifier whose model has a row of weights for each hashed word. A client
 * sees only the rows of its own words, through federated_select. */
#include <fedcast/native.h>

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 1 << 18, TOPICS = 6 };
static const float rate = 0.1F;

/* The row of the next word at or after *at, or -1 if there is none. The hash is FNV-1a. */
static int32_t next_row(fc_str text, size_t *at) {
    while (*at < text.size && !isalpha((unsigned char)text.data[*at]))
        ++*at;
    if (*at == text.size) return -1;
    uint32_t hash = 2166136261U;
    for (; *at < text.size && isalpha((unsigned char)text.data[*at]); ++*at)
        hash = (hash ^ (uint32_t)tolower((unsigned char)text.data[*at])) * 16777619U;
    return (int32_t)(hash % ROWS);
}

static int compare_keys(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

typedef struct client {
    fc_in texts;
    const int32_t *topics;
    int32_t *keys; /* The rows that its words use: distinct and sorted. */
    size_t key_count;
} client;

static client read_client(fc_in in) {
    const fc_in data = fc_in_items(fc_in_field(in, "data"));
    client c = {.texts = fc_in_field(data, "text"),
                .topics = fc_in_int32(fc_in_field(data, "topic")).data};
    size_t bytes = 1, words = 0;
    for (size_t i = 0; i < data.count; i++) {
        if (c.topics[i] < 0 || c.topics[i] >= TOPICS)
            fc_call_fail(in.call, "there is no topic %d", (int)c.topics[i]);
        bytes += fc_in_text(c.texts, i).size;
    }
    c.keys = fc_call_scratch(in.call, bytes, sizeof *c.keys);
    for (size_t i = 0; i < data.count; i++) {
        const fc_str text = fc_in_text(c.texts, i);
        for (size_t at = 0; (c.keys[words] = next_row(text, &at)) >= 0;)
            words++;
    }
    qsort(c.keys, words, sizeof *c.keys, compare_keys);
    for (size_t i = 0; i < words; i++) {
        if (i == 0 || c.keys[i] != c.keys[i - 1]) c.keys[c.key_count++] = c.keys[i];
    }
    return c;
}

/* Where a word's weights begin among the client's selected rows. */
static size_t place_of(const client *c, int32_t key) {
    const int32_t *found = bsearch(&key, c->keys, c->key_count, sizeof key, compare_keys);
    return (size_t)(found - c->keys) * TOPICS;
}

/* Fills in each topic's score for a text, and gives the best topic. */
static int score(const client *c, const float *rows, fc_str text, float scores[TOPICS]) {
    memset(scores, 0, TOPICS * sizeof *scores);
    size_t at = 0;
    for (int32_t key; (key = next_row(text, &at)) >= 0;) {
        const float *row = rows + place_of(c, key);
        for (int topic = 0; topic < TOPICS; topic++)
            scores[topic] += row[topic];
    }
    int best = 0;
    for (int topic = 1; topic < TOPICS; topic++)
        best = scores[topic] > scores[best] ? topic : best;
    return best;
}

static const float *selected_rows(fc_in in) {
    return fc_in_float32(fc_in_items(fc_in_field(in, "rows"))).data;
}

FC_EXPORT(client_keys);
void client_keys(fc_in in, fc_out out) {
    const client c = read_client(in);
    const fc_mutable_view_int32 keys =
        fc_out_int32(fc_out_shape(out, &(int64_t){(int64_t)c.key_count}, 1));
    for (size_t i = 0; i < c.key_count; i++)
        keys.data[i] = c.keys[i];
}

FC_EXPORT(evaluate);
void evaluate(fc_in in, fc_out out) {
    const client c = read_client(in);
    int32_t correct = 0;
    float scores[TOPICS];
    for (size_t i = 0; i < c.texts.count; i++)
        correct += score(&c, selected_rows(in), fc_in_text(c.texts, i), scores) == c.topics[i];
    fc_out_int32(fc_out_field(out, "texts")).data[0] = (int32_t)c.texts.count;
    fc_out_int32(fc_out_field(out, "correct")).data[0] = correct;
    fc_out_int32(fc_out_field(out, "rows")).data[0] = (int32_t)c.key_count;
}

/* One step down the gradient of the softmax loss, for the client's rows alone. */
FC_EXPORT(work);
void work(fc_in in, fc_out out) {
    const client c = read_client(in);
    const fc_out updates = fc_out_append(out, c.key_count);
    int32_t *keys = fc_out_int32(fc_out_field(updates, "key")).data;
    float *steps = fc_out_float32(fc_out_field(updates, "step")).data;
    for (size_t i = 0; i < c.key_count; i++)
        keys[i] = c.keys[i];

    for (size_t i = 0; i < c.texts.count; i++) {
        const fc_str text = fc_in_text(c.texts, i);
        float scores[TOPICS], odds[TOPICS], total = 0;
        const int best = score(&c, selected_rows(in), text, scores);
        for (int topic = 0; topic < TOPICS; topic++)
            total += odds[topic] = expf(scores[topic] - scores[best]);
        size_t at = 0;
        for (int32_t key; (key = next_row(text, &at)) >= 0;) {
            float *step = steps + place_of(&c, key);
            for (int topic = 0; topic < TOPICS; topic++)
                step[topic] += (float)(topic == c.topics[i]) - odds[topic] / total;
        }
    }
}

/* Each row moves by at most the rate, so that common words do not drown the telling ones. */
FC_EXPORT(train_row);
void train_row(fc_in in, fc_out out) {
    const float *row = fc_in_float32(fc_in_field(in, "row")).data;
    const float *step = fc_in_float32(fc_in_field(fc_in_field(in, "total"), "step")).data;
    float *trained = fc_out_float32(out).data, largest = 1;
    for (int topic = 0; topic < TOPICS; topic++)
        largest = fmaxf(largest, fabsf(step[topic]));
    for (int topic = 0; topic < TOPICS; topic++)
        trained[topic] = row[topic] + rate * step[topic] / largest;
}

/* The model is in the database, so the server's state is empty. */
FC_EXPORT(update);
void update(fc_in in, fc_out out) {
    fc_out_int64(fc_out_field(fc_out_field(out, "output"), "rows_updated")).data[0] =
        (int64_t)fc_in_items(fc_in_field(in, "totals")).count;
}
