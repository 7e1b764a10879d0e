/* The files of schemas/, as the generator sees them. Any failure ends the build with its cause. */
#ifndef FC_GENERATOR_SCHEMA_H
#define FC_GENERATOR_SCHEMA_H

#include <avro.h>
#include <jansson.h>

typedef struct schema {
    json_t *source;       /* Avro C drops the attributes that it does not know. */
    avro_schema_t parsed; /* With the records of other files written into it. */
} schema;

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An object with each file's content under its record's full name. */
json_t *read_schema_files(char **paths, int count);

/* Version 1 is in the namespace fedcast, and version N in fedcast.vN. `source` is NULL if there is
 * no such version. */
schema find_schema(json_t *files, const char *name, int version);

/* CRC-64-AVRO of the parsing canonical form, neither of which Avro C has. */
uint64_t schema_fingerprint(avro_schema_t parsed);

#endif
