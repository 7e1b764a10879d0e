/* What the fuzz targets share. Each fuzz_NAME.c is linked with libFuzzer by ops/fuzz, and with
 * replay.c by the ordinary build. A broken expectation aborts. */
#ifndef FC_TESTS_FUZZ_H
#define FC_TESTS_FUZZ_H

#include "formats/clients.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Where a parser needs a type, that is the input's first line, so types are explored too. Takes it
 * off *input and gives an empty column, or NULL unless it is a data type of small values. */
fc_column *fc_fuzz_take_column(fc_bytes *input);

/* A file in memory. */
typedef struct fc_fuzz_file {
    int descriptor;
    char path[32];
} fc_fuzz_file;

fc_fuzz_file fc_fuzz_file_open(fc_bytes content);
void fc_fuzz_file_close(const fc_fuzz_file *file);

/* Whether the parser accepted its input. A refusal must blame the input, and say why. */
bool fc_fuzz_accepted(fc_status status, const fc_error *err);

/* Whatever a parser accepts must survive the queue's encoding, and read back from JSON. */
void fc_fuzz_check_column(const fc_column *column);

/* Whole targets, for inputs that are a type and then a file. */
void fc_fuzz_clients(fc_bytes input, const char *format, const char *client_column);
void fc_fuzz_value(fc_bytes input, fc_status (*read)(const char *, fc_column *, fc_error *));

#endif
