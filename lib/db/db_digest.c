#include "db/db_digest.h"

#include "base/digest.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/thread.h"

#define BLOCK_BYTES (64 * FC_KIB)

enum { LEAST_BLOCKS_IN_PART = 128, MOST_PARTS = 4 };

typedef struct part {
    fc_errand errand;
    sqlite3 *connection;
    size_t file_size, first, end; /* The last two count blocks. */
    uint64_t *digests;            /* Of all the file's blocks. */
} part;

int fc_db_read_block(sqlite3 *connection, void *block, size_t size, int64_t offset) {
    sqlite3_file *file = NULL;
    const int code = sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return code == SQLITE_OK ? file->pMethods->xRead(file, block, (int)size, offset) : code;
}

static fc_status digest_part(void *context, fc_error *err) {
    const part *own = context;
    uint8_t *block = fc_alloc(BLOCK_BYTES, 1);
    int code = SQLITE_OK;
    for (size_t i = own->first; code == SQLITE_OK && i < own->end; i++) {
        const size_t size = FC_MIN(BLOCK_BYTES, own->file_size - i * BLOCK_BYTES);
        code = fc_db_read_block(own->connection, block, size, (int64_t)(i * BLOCK_BYTES));
        own->digests[i] = fc_digest((fc_bytes){block, size});
    }
    free(block);
    return code == SQLITE_OK ? FC_OK : fc_fail(err, FC_ERR_INPUT, "%s", sqlite3_errstr(code));
}

fc_status fc_db_digest(sqlite3 *connection, int64_t size, uint64_t *digest, fc_error *err) {
    const size_t blocks = ((size_t)size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    const size_t count = FC_MAX(FC_MIN(blocks / LEAST_BLOCKS_IN_PART, MOST_PARTS), 1);
    uint64_t *digests = fc_alloc(blocks, sizeof *digests);
    part parts[MOST_PARTS];
    for (size_t i = 0; i < count; i++) {
        parts[i] = (part){.file_size = (size_t)size,
                          .first = blocks * i / count,
                          .end = blocks * (i + 1) / count,
                          .digests = digests};
        if (i > 0 && sqlite3_open_v2(sqlite3_db_filename(connection, "main"), &parts[i].connection,
                                     SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
            fc_errand_start(&parts[i].errand, digest_part, &parts[i]);
    }
    /* This thread reads the first part, and any that another could not. */
    fc_status status = FC_OK;
    for (part *each = parts; each < parts + count; each++) {
        fc_error ignored;
        const bool is_done =
            each->errand.is_running && fc_errand_wait(&each->errand, &ignored) == FC_OK;
        sqlite3_close(each->connection);
        each->connection = connection;
        if (status == FC_OK && !is_done) status = digest_part(each, err);
    }
    *digest = 0;
    for (size_t i = 0; i < blocks; i++)
        *digest = fc_random_derive(*digest, digests[i]);
    free(digests);
    return status;
}
