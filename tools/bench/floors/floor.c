#include "floor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void floor_die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("bench-floor: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(1);
}

void floor_check(fc_status status, const fc_error *err) {
    if (status != FC_OK) floor_die("%s", err->message);
}

size_t floor_number(const char *operand) {
    char *rest;
    const size_t number = strtoul(operand, &rest, 10);
    if (*rest || number == 0) floor_die("%s is not a positive number", operand);
    return number;
}

double floor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

fc_bytes floor_map_file(const char *path) {
    struct stat about;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &about) != 0) floor_die("%s: %s", path, strerror(errno));
    const void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED) floor_die("%s: %s", path, strerror(errno));
    close(file);
    return (fc_bytes){data, (size_t)about.st_size};
}

size_t floor_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

typedef struct thread_call {
    pthread_t thread;
    floor_body body;
    void *context;
    size_t index;
} thread_call;

static void *call_body(void *argument) {
    const thread_call *call = argument;
    call->body(call->context, call->index, call->index);
    return NULL;
}

void floor_threads(size_t count, floor_body body, void *context) {
    thread_call *calls = fc_alloc(count, sizeof *calls);
    for (size_t i = 0; i < count; i++) {
        calls[i] = (thread_call){.body = body, .context = context, .index = i};
        if (pthread_create(&calls[i].thread, NULL, call_body, &calls[i]) != 0)
            floor_die("cannot start a thread");
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(calls[i].thread, NULL);
    free(calls);
}

typedef struct shared_loop {
    atomic_size_t next;
    size_t count;
    floor_body body;
    void *context;
} shared_loop;

static void take_turns(void *context, size_t unused, size_t thread) {
    (void)unused;
    shared_loop *loop = context;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->body(loop->context, index, thread);
}

void floor_parallel(size_t count, floor_body body, void *context) {
    shared_loop loop = {.count = count, .body = body, .context = context};
    floor_threads(floor_cores(), take_turns, &loop);
}

void floor_read_clients(const char *path, floor_taker take, void *context) {
    fc_error err;
    fc_avro_reader *reader;
    floor_check(fc_avro_reader_open(path, &reader, &err), &err);
    for (size_t count = 1; count > 0;) {
        fc_wire block = {0};
        floor_check(fc_avro_reader_next(reader, &block, &count, &err), &err);
        for (size_t i = 0; i < count; i++)
            take(context, fc_wire_get_bytes(&block), &block);
        if (count > 0 && !fc_wire_finished(&block)) floor_die("%s has another schema", path);
    }
    fc_avro_reader_close(reader);
}

void floor_results_open(floor_results *results, const char *path, size_t width) {
    fc_error err;
    char *schema = fc_format("{\"type\":\"record\",\"name\":\"Result\",\"fields\":["
                             "{\"name\":\"client_id\",\"type\":\"string\"},"
                             "{\"name\":\"result\",\"type\":%s}]}",
                             width == 1 ? "\"float\"" : "{\"type\":\"array\",\"items\":\"float\"}");
    *results = (floor_results){.width = width};
    floor_check(fc_draft_open(path, &results->draft, &err), &err);
    floor_check(
        fc_avro_writer_begin(&results->writer, &results->draft, fc_bytes_of(schema), NULL, 0, &err),
        &err);
    free(schema);
}

void floor_results_add(floor_results *results, fc_bytes id, const float *values) {
    fc_error err;
    fc_buffer *block = &results->writer.block;
    fc_wire_put_bytes(block, id);
    if (results->width > 1) fc_wire_begin_array(block, results->width);
    fc_buffer_append(block, values, results->width * sizeof *values);
    if (results->width > 1) fc_wire_end_array(block);
    floor_check(fc_avro_writer_end_record(&results->writer, &err), &err);
}

void floor_results_close(floor_results *results) {
    fc_error err;
    floor_check(fc_avro_writer_flush(&results->writer, &err), &err);
    floor_check(fc_draft_commit(&results->draft, &err), &err);
    fc_avro_writer_free(&results->writer);
    fc_draft_close(&results->draft);
}
