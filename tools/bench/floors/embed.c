/* Sums each client's rows, with one autocommit SQLite lookup for each key. */
#include "floor.h"

#include "maths.h"

#include <sqlite3.h>

#define KEYS 32

typedef struct client {
    char id[24];
    int32_t keys[KEYS];
    float sum[EMBEDDING_WIDTH];
} client;

typedef struct lookups {
    fc_buffer clients;
    sqlite3_stmt **statements; /* For each thread, on its own connection. */
} lookups;

static void take(void *context, fc_bytes id, fc_wire *in) {
    client *next = FC_PUSH(client, &((lookups *)context)->clients);
    *next = (client){0};
    snprintf(next->id, sizeof next->id, "%.*s", (int)id.size, (const char *)id.data);
    const fc_bytes keys = fc_wire_get_bytes(in);
    if (keys.size != sizeof next->keys) floor_die("a client must have %d keys", KEYS);
    memcpy(next->keys, keys.data, sizeof next->keys);
}

static void look_up(void *context, size_t index, size_t thread) {
    const lookups *all = context;
    client *self = &FC_ITEMS(client, &all->clients)[index];
    sqlite3_stmt *statement = all->statements[thread];
    for (size_t i = 0; i < KEYS; i++) {
        float row[EMBEDDING_WIDTH];
        sqlite3_bind_int(statement, 1, self->keys[i]);
        if (sqlite3_step(statement) != SQLITE_ROW ||
            (size_t)sqlite3_column_bytes(statement, 0) != sizeof row)
            floor_die("key %d has no row", self->keys[i]);
        memcpy(row, sqlite3_column_blob(statement, 0), sizeof row);
        embedding_add(row, self->sum);
        sqlite3_reset(statement);
    }
}

static sqlite3_stmt *prepare(const char *path) {
    sqlite3 *db;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(db, "SELECT value FROM embeddings WHERE rowid = ?", -1, &statement,
                           NULL) != SQLITE_OK)
        floor_die("%s: %s", path, sqlite3_errmsg(db));
    return statement;
}

void floor_embed(char **operands) {
    const size_t threads = floor_cores();
    lookups all = {.statements = fc_alloc(threads, sizeof *all.statements)};
    for (size_t i = 0; i < threads; i++)
        all.statements[i] = prepare(operands[0]);
    floor_read_clients(operands[1], take, &all);
    const size_t count = FC_ITEM_COUNT(client, &all.clients);
    floor_parallel(count, look_up, &all);

    floor_results results;
    floor_results_open(&results, operands[2], EMBEDDING_WIDTH);
    for (size_t i = 0; i < count; i++) {
        const client *self = &FC_ITEMS(client, &all.clients)[i];
        floor_results_add(&results, fc_bytes_of(self->id), self->sum);
    }
    floor_results_close(&results);

    for (size_t i = 0; i < threads; i++) {
        sqlite3 *db = sqlite3_db_handle(all.statements[i]);
        sqlite3_finalize(all.statements[i]);
        sqlite3_close(db);
    }
    free(all.statements);
    fc_buffer_free(&all.clients);
}
