/* Native computations that tests watch and steer through files in the working directory:
 *
 *     calls         gets the line "ROUND CLIENT WORKER_PID OWN_PID" as each call begins
 *     crash.R.C     client C crashes in round R
 *     hold.R.C      it waits for as long as the file exists
 *     snare.R.C     as hold, but only for the first call, which renames the file to `snared`
 *
 * A client's data is its number. With PROBE_PAUSE_MS set, every call also sleeps for so long. */
#include <fedcast/native.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { POLL_US = 5000, LETTERS = 26 };

typedef struct trap_name {
    char text[64];
} trap_name;

static trap_name trap(const char *kind, int64_t round, int64_t client) {
    trap_name name;
    snprintf(name.text, sizeof name.text, "%s.%" PRId64 ".%" PRId64, kind, round, client);
    return name;
}

static void wait_while_exists(const char *path) {
    while (access(path, F_OK) == 0)
        usleep(POLL_US);
}

/* Gives the client's number. */
static int64_t check_in(fc_in in) {
    const int64_t round = fc_call_round(in.call);
    const int64_t client = fc_in_int64(fc_in_field(in, "data")).data[0];
    FILE *calls = fopen("calls", "a");
    if (!calls) fc_call_fail(in.call, "cannot open the file `calls`");
    fprintf(calls, "%" PRId64 " %" PRId64 " %d %d\n", round, client, (int)getppid(), (int)getpid());
    fclose(calls);

    if (access(trap("crash", round, client).text, F_OK) == 0) raise(SIGABRT);
    wait_while_exists(trap("hold", round, client).text);
    if (rename(trap("snare", round, client).text, "snared") == 0) wait_while_exists("snared");
    const char *pause_ms = getenv("PROBE_PAUSE_MS");
    if (pause_ms) usleep(1000 * (useconds_t)strtoul(pause_ms, NULL, 10));
    return client;
}

FC_EXPORT(scale);
void scale(fc_in in, fc_out out) {
    const int64_t client = check_in(in);
    fc_out_int64(out).data[0] = client * fc_in_int64(fc_in_field(in, "context")).data[0] + 1;
}

/* Reads the slices as digits, so that their order counts. */
FC_EXPORT(join_slices);
void join_slices(fc_in in, fc_out out) {
    int64_t joined = check_in(in);
    const fc_view_int64 slices = fc_in_int64(fc_in_items(fc_in_field(in, "selected")));
    for (size_t i = 0; i < slices.count; i++)
        joined = 1000 * joined + slices.data[i];
    fc_out_int64(out).data[0] = joined;
}

FC_EXPORT(hot_and_cold_key);
void hot_and_cold_key(fc_in in, fc_out out) {
    const int64_t client = check_in(in);
    int32_t *keys = fc_out_int32(out).data;
    keys[0] = (int32_t)(client % 2);
    keys[1] = (int32_t)(2 + (client + fc_in_int64(fc_in_field(in, "context")).data[0]) % 40);
}

/* The sum of a round's results spells out its cohort. */
FC_EXPORT(own_bit);
void own_bit(fc_in in, fc_out out) {
    fc_out_int64(out).data[0] = INT64_C(1) << check_in(in);
}

/* Its state is how often it has taken part. */
FC_EXPORT(remember);
void remember(fc_in in, fc_out out) {
    const int64_t client = check_in(in);
    const int64_t seen = fc_in_int64(fc_in_field(in, "seen")).data[0] + 1;
    const int64_t v = fc_in_int64(fc_in_field(fc_in_field(in, "context"), "v")).data[0];
    const fc_out update = fc_out_field(out, "update");
    fc_out_int64(fc_out_field(update, "who")).data[0] = INT64_C(1) << client;
    fc_out_int64(fc_out_field(update, "total")).data[0] = client * seen + v % 7;
    fc_out_int64(fc_out_field(out, "seen")).data[0] = seen;
}

FC_EXPORT(keep_sum);
void keep_sum(fc_in in, fc_out out) {
    const int64_t sum = check_in(in);
    fc_out_int64(fc_out_field(out, "state")).data[0] = sum;
    fc_out_int64(fc_out_field(out, "output")).data[0] = sum;
}

/* A model too large to ride in a message, with updates whose sum depends on their order. */

FC_EXPORT(zero_model);
void zero_model(fc_in in, fc_out out) {
    (void)in;
    fc_out_float64(out);
}

FC_EXPORT(train_model);
void train_model(fc_in in, fc_out out) {
    static const double swings[] = {1e12, 1, -1e12};
    const int64_t client = check_in(in);
    const fc_view_float64 model = fc_in_float64(fc_in_field(in, "context"));
    double *update = fc_out_float64(out).data;
    for (size_t i = 0; i < model.count; i++)
        update[i] = swings[((size_t)client + i) % 3] + model.data[i] / (double)(client % 97 + 50);
}

FC_EXPORT(update_model);
void update_model(fc_in in, fc_out out) {
    const fc_view_float64 sum = fc_in_float64(fc_in_field(in, "sum"));
    double *model = fc_out_float64(fc_out_field(out, "state")).data, checksum = 0;
    for (size_t i = 0; i < sum.count; i++) {
        model[i] = sum.data[i] - (double)(int64_t)sum.data[i] + 1;
        checksum += model[i];
    }
    fc_out_float64(fc_out_field(out, "output")).data[0] = checksum;
}

/* Values of any size. */

FC_EXPORT(make_key);
void make_key(fc_in in, fc_out out) {
    const int64_t size = fc_in_int64(in).data[0];
    uint8_t *key = fc_out_uint8(fc_out_shape(out, &size, 1)).data;
    for (int64_t i = 0; i < size; i++)
        key[i] = (uint8_t)(i % 251);
}

FC_EXPORT(shift_letters);
void shift_letters(fc_in in, fc_out out) {
    const fc_view_uint8 key = fc_in_uint8(fc_in_field(in, "context"));
    const fc_str text = fc_in_text(fc_in_field(in, "data"), 0);
    if (text.size != key.count) fc_call_fail(in.call, "the text is not as long as the key");
    char *shifted = fc_call_scratch(in.call, text.size, 1);
    for (size_t i = 0; i < text.size; i++)
        shifted[i] = (char)('a' + (text.data[i] - 'a' + key.data[i]) % LETTERS);
    fc_out_text(out, shifted, text.size);
}
