#include "floor.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>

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

typedef struct shared_loop {
    atomic_size_t next;
    size_t count;
    floor_body body;
    void *context;
} shared_loop;

static void *take_turns(void *argument) {
    shared_loop *loop = argument;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->body(loop->context, index);
    return NULL;
}

void floor_parallel(size_t count, floor_body body, void *context) {
    cpu_set_t allowed;
    const size_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
    shared_loop loop = {.count = count, .body = body, .context = context};
    pthread_t *threads = fc_alloc(cores, sizeof *threads);
    for (size_t i = 0; i < cores; i++) {
        if (pthread_create(&threads[i], NULL, take_turns, &loop) != 0)
            floor_die("cannot start a thread");
    }
    for (size_t i = 0; i < cores; i++)
        pthread_join(threads[i], NULL);
    free(threads);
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
