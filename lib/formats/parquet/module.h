/* What the Parquet module, which is built from tools/parquet, offers. This header is also C++. */
#ifndef FC_FORMATS_PARQUET_MODULE_H
#define FC_FORMATS_PARQUET_MODULE_H

#include "formats/arrow/abi.h"

#include <fedcast/error.h>

#include <stdbool.h>
#include <stddef.h>

#define FC_PARQUET_MODULE "fedcast-parquet.so"

typedef struct fc_parquet_reader fc_parquet_reader;
typedef struct fc_parquet_writer fc_parquet_writer;

/* False if the bytes could not be written. */
typedef bool fc_parquet_output(void *context, const void *data, size_t size);

/* Its name in the module is fc_module. A function gives false on failure, with the library's own
 * words in `err`, which may hold any bytes. */
typedef struct fc_parquet_module {
    const char *version; /* FC_VERSION */

    /* Borrows `descriptor`, which is of a regular file. The schema is a struct of all columns. */
    bool (*open_reader)(int descriptor, fc_parquet_reader **out, struct ArrowSchema *schema,
                        fc_error *err);
    /* All rows, in batches of bounded size, with only these of the schema's leaves. They are
     * counted depth first, and rise. Release the stream before the reader. */
    bool (*read)(fc_parquet_reader *reader, const int *leaves, size_t count,
                 struct ArrowArrayStream *out, fc_error *err);
    void (*free_reader)(fc_parquet_reader *reader); /* Accepts NULL. */

    /* Takes `schema`, whose metadata goes into the file. */
    bool (*open_writer)(struct ArrowSchema *schema, fc_parquet_output *output, void *context,
                        fc_parquet_writer **out, fc_error *err);
    /* Takes `batch`, which becomes one row group. */
    bool (*write)(fc_parquet_writer *writer, struct ArrowArray *batch, fc_error *err);
    bool (*finish)(fc_parquet_writer *writer, fc_error *err);
    /* Accepts NULL. It writes nothing, so an unfinished file has no footer and cannot be read. */
    void (*free_writer)(fc_parquet_writer *writer);
} fc_parquet_module;

/* FC_ERR_UNEQUIPPED says how to install it. It stays loaded. */
fc_status fc_parquet_module_load(const fc_parquet_module **out, fc_error *err);

#endif
