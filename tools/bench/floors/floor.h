/* What the floors share. A floor is a short-lived program: any failure ends it with a message. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "formats/avro/container.h"

/* Each takes the operands that main.c lists for it. */
void floor_fedavg(char **operands);
void floor_fedavg_plan(char **operands);
void floor_shard_size(char **operands);

__attribute__((noreturn, format(printf, 1, 2))) void floor_die(const char *format, ...);
void floor_check(fc_status status, const fc_error *err);
size_t floor_number(const char *operand);

/* Calls `body` for every index below `count`, on all cores. */
typedef void (*floor_body)(void *context, size_t index);
void floor_parallel(size_t count, floor_body body, void *context);

/* Calls `take` for each client of an Avro file. It must read the client's data from `in`. */
typedef void (*floor_taker)(void *context, fc_bytes id, fc_wire *in);
void floor_read_clients(const char *path, floor_taker take, void *context);

#endif
