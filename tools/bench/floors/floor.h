/* What the floors share. A floor is a short-lived program: any failure ends it with a message. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "formats/avro/container.h"

/* Each takes the operands that main.c lists for it. */
void floor_totals(char **operands);
void floor_tiny(char **operands);
void floor_embed(char **operands);
void floor_fashion(char **operands);
void floor_fedavg(char **operands);
void floor_fedavg_plan(char **operands);
void floor_embedded_hops(char **operands);
void floor_kafka_hops(char **operands);
void floor_kafka_bytes(char **operands);
void floor_kafka_drop(char **operands);
void floor_shard_size(char **operands);

/* A round passes through context, fan-out, map and collect. */
#define FLOOR_HOPS 4

__attribute__((noreturn, format(printf, 1, 2))) void floor_die(const char *format, ...);
void floor_check(fc_status status, const fc_error *err);
size_t floor_number(const char *operand);
double floor_seconds(void);
fc_bytes floor_map_file(const char *path); /* Stays mapped. */

/* Calls `body` for every index below `count`, on all cores. `thread` is below floor_cores(). */
typedef void (*floor_body)(void *context, size_t index, size_t thread);
void floor_parallel(size_t count, floor_body body, void *context);
size_t floor_cores(void);

/* Runs `body` once for every index below `count`, each on a thread of its own. */
void floor_threads(size_t count, floor_body body, void *context);

/* Calls `take` for each client of an Avro file. It must read the client's data from `in`. */
typedef void (*floor_taker)(void *context, fc_bytes id, fc_wire *in);
void floor_read_clients(const char *path, floor_taker take, void *context);

/* An Avro file of {client_id, result}, where the result is a float or an array of them. */
typedef struct floor_results {
    fc_draft draft;
    fc_avro_writer writer;
    size_t width;
} floor_results;

void floor_results_open(floor_results *results, const char *path, size_t width);
void floor_results_add(floor_results *results, fc_bytes id, const float *values);
void floor_results_close(floor_results *results);

#endif
