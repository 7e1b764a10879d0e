/* Computations that behave, and computations that do not. */
#include <fedcast/native.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int32_t number(fc_in in) {
    return fc_in_int32(in).data[0];
}

static void die(int signal_number) {
    signal(signal_number, SIG_DFL); /* A sanitizer may have taken it. */
    raise(signal_number);
}

/* The first example of docs/native.md. */
FC_EXPORT(score);
void score(fc_in in, fc_out out) {
    const float limit = fc_in_float32(fc_in_field(in, "limit")).data[0];
    const fc_in readings = fc_in_items(fc_in_field(in, "readings"));
    const fc_view_float32 degrees = fc_in_float32(fc_in_field(readings, "degrees"));
    if (degrees.count == 0) fc_call_fail(in.call, "there are no readings");

    float sum = 0;
    int32_t over = 0;
    for (size_t i = 0; i < degrees.count; i++) {
        sum += degrees.data[i];
        over += degrees.data[i] > limit;
    }
    fc_out_float32(fc_out_field(out, "mean")).data[0] = sum / (float)degrees.count;
    fc_out_int32(fc_out_field(out, "over")).data[0] = over;
}

static void copy_floats(fc_in in, fc_out out) {
    size_t rank;
    const int64_t *dims = fc_in_shape(in, &rank);
    const fc_mutable_view_float32 copy = fc_out_float32(fc_out_shape(out, dims, rank));
    memcpy(copy.data, fc_in_float32(in).data, copy.count * sizeof *copy.data);
}

static void copy_texts(fc_in in, fc_out out) {
    size_t rank;
    const int64_t *dims = fc_in_shape(in, &rank);
    fc_out_shape(out, dims, rank);
    for (size_t i = 0; i < (size_t)dims[0]; i++)
        fc_out_text(out, fc_in_text(in, i).data, fc_in_text(in, i).size);
}

/* Of <grid=float32[?,?],rows=<tags=str[?]>*,pairs=int32[2]*>. */
FC_EXPORT(copy);
void copy(fc_in in, fc_out out) {
    const fc_in rows = fc_in_items(fc_in_field(in, "rows"));
    for (size_t i = 0; i < rows.count; i++) {
        const fc_out row = fc_out_append(fc_out_field(out, "rows"), 1);
        copy_texts(fc_in_field(fc_in_at(rows, i), "tags"), fc_out_field(row, "tags"));
    }
    const fc_in pairs = fc_in_items(fc_in_field(in, "pairs"));
    const fc_mutable_view_int32 matrix =
        fc_out_int32(fc_out_append(fc_out_field(out, "pairs"), pairs.count));
    memcpy(matrix.data, fc_in_int32(pairs).data, matrix.count * sizeof *matrix.data);
    copy_floats(fc_in_field(in, "grid"), fc_out_field(out, "grid"));
}

FC_EXPORT(stamp);
void stamp(fc_in in, fc_out out) {
    fc_out_int64(out).data[0] = 1000 * fc_call_round(in.call) + (int64_t)fc_call_seed(in.call);
}

/* (int32 -> <a=int32,b=float32[?],c=int32*>), wrongly unless it is given 0. */
FC_EXPORT(misuse);
void misuse(fc_in in, fc_out out) {
    const fc_out a = fc_out_field(out, "a"), b = fc_out_field(out, "b");
    const fc_out c = fc_out_append(fc_out_field(out, "c"), 2);
    switch (number(in)) {
    case 1: fc_in_float32(in); break;
    case 2: fc_in_items(in); break;
    case 3: fc_out_field(out, "d"); break;
    case 4: fc_out_field_at(out, 3); break;
    case 5: fc_out_at(c, 2); break;
    case 6: fc_out_float32(b); break;
    case 7: fc_out_shape(b, (int64_t[]){1, 1}, 2); break;
    case 8: fc_out_int32(a); break;
    case 9: fc_out_int32(fc_out_at(c, 1)); break;
    case 10: fc_out_append(fc_out_field(out, "c"), 1); break;
    case 11: fc_out_append(fc_out_field(out, "c"), SIZE_MAX); break;
    case 12: fc_call_scratch(in.call, SIZE_MAX, 2); break;
    case 13: fc_call_seed_at(in.call, 1); break;
    case 14: fc_out_text(a, "x", 1); break;
    case 15: fc_call_fail(in.call, "\033[2Jgone");
    default: break;
    }
    fc_out_int32(a).data[0] = 7;
    fc_out_float32(fc_out_shape(b, (int64_t[]){1}, 1));
    fc_out_int32(c).data[1] = 8;
}

/* Counts calls across processes, in the file "calls" of the working directory. */
static off_t count_call(void) {
    const int fd = open("calls", O_WRONLY | O_APPEND | O_CREAT, 0600);
    if (write(fd, ".", 1) != 1) abort();
    const off_t count = lseek(fd, 0, SEEK_CUR);
    close(fd);
    return count;
}

/* Doubles a number, or does what a negative one stands for. */
FC_EXPORT(act);
void act(fc_in in, fc_out out) {
    static bool poisoned;
    const off_t calls = count_call();
    if (poisoned) die(SIGBUS);
    switch (number(in)) {
    case -1: fc_call_fail(in.call, "refused");
    case -2: die(SIGSEGV); break;
    case -3: _exit(3);
    case -4: pause(); break;
    case -5: poisoned = true; break;
    case -6:
        if (calls <= 2) raise(SIGKILL);
        break;
    case -7: usleep(100000); break;
    case -8: *(volatile int32_t *)fc_in_int32(in).data = 1; break;
    default: break;
    }
    fc_out_int32(out).data[0] = 2 * number(in);
}

/* (<int32,int32> -> int32*): as many elements as the second number says, each the first number.
 * The whole-shard call adds 100, to show that it ran. */
static void repeat_one(fc_in in, fc_out out, int32_t extra) {
    const int32_t count = number(fc_in_field_at(in, 1));
    if (count == -1) fc_call_fail(in.call, "refused");
    if (count == -2) die(SIGSEGV);
    if (count == -4) pause();
    const fc_mutable_view_int32 items = fc_out_int32(fc_out_append(out, (size_t)count));
    for (size_t i = 0; i < items.count; i++)
        items.data[i] = number(fc_in_field_at(in, 0)) + extra;
}

FC_EXPORT(repeat);
void repeat(fc_in in, fc_out out) {
    repeat_one(in, out, 0);
}

FC_EXPORT(repeat_shard);
void repeat_shard(fc_in in, fc_out out) {
    for (size_t i = 0; i < in.count; i++)
        repeat_one(fc_in_at(in, i), fc_out_at(out, i), 100);
}

/* (int32 -> float32[100000]), which fills several pieces. */
FC_EXPORT(fill);
void fill(fc_in in, fc_out out) {
    if (number(in) < 0) die(SIGSEGV);
    fc_out_float32(out).data[99999] = (float)number(in);
}

/* Writes over the file of results behind the host's back. */
FC_EXPORT(scribble);
void scribble(fc_in in, fc_out out) {
    uint8_t junk[64];
    memset(junk, 0xFF, sizeof junk);
    if (number(in) < 0 && pwrite(7, junk, sizeof junk, 0) < 0) abort();
    fc_out_float32(out).data[99999] = (float)number(in);
}

FC_EXPORT(process);
void process(fc_in in, fc_out out) {
    (void)in;
    fc_out_int32(out).data[0] = getpid();
}

/* Leaves its process id in the file "pid", and then creates "waiting". */
FC_EXPORT(hang);
void hang(fc_in in, fc_out out) {
    (void)in, (void)out;
    dprintf(creat("pid", 0600), "%d", getpid());
    creat("waiting", 0600);
    pause();
}

FC_EXPORT(surroundings);
void surroundings(fc_in in, fc_out out) {
    char text[200];
    const int size = snprintf(text, sizeof text, "session %d, descriptor %d, threads %s %s",
                              getsid(0) == getpid(), fcntl(number(in), F_GETFD) >= 0,
                              getenv("OPENBLAS_NUM_THREADS"), getenv("OMP_NUM_THREADS"));
    fc_out_text(out, text, (size_t)size);
}

FC_API const uint32_t fc_abi_from_the_future = FC_NATIVE_ABI + 1;
FC_API void from_the_future(void);
void from_the_future(void) {
}

/* Takes as many MiB as its number says: 1xxx of scratch, 2xxx of result, 3xxx from malloc. */
FC_EXPORT(take);
void take(fc_in in, fc_out out) {
    const int way = number(in) / 1000;
    const int64_t bytes = (int64_t)(number(in) % 1000) << 20;
    if (way == 1) fc_call_scratch(in.call, (size_t)bytes, 1);
    if (way == 3) {
        volatile char *memory = malloc((size_t)bytes);
        for (int64_t i = 0; i < bytes; i += 4096)
            memory[i] = 1;
        sleep(60);
        free((char *)memory);
    }
    fc_out_uint8(fc_out_shape(out, &(int64_t){way == 2 ? bytes : 1}, 1));
}
