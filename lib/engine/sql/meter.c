#include "engine/sql/meter.h"

#include <pthread.h>
#include <sqlite3.h>

/* SQLite's allocator takes no context. */
static _Thread_local fc_budget *current;

/* Stands before each block, since the size that malloc would tell depends on the heap's past. */
typedef int64_t header;

fc_budget *fc_sql_meter_swap(fc_budget *budget) {
    fc_budget *before = current;
    current = budget;
    return before;
}

fc_budget *fc_sql_meter_budget(void) {
    return current;
}

void fc_sql_meter_note_refusal(size_t bytes) {
    if (!current) fc_out_of_memory("a value of SQLite's", bytes);
    fc_budget_refuse(current, FC_SHORT_OF_MEMORY);
}

static void *finish_block(header *block, int size) {
    if (block) {
        *block = size;
        return block + 1;
    }
    if (current) fc_budget_refuse(current, FC_SHORT_OF_MEMORY);
    return NULL;
}

static void *allocate(int size) {
    const size_t bytes = sizeof(header) + (size_t)size;
    if (current && !fc_budget_take(current, (size_t)size)) return NULL;
    return finish_block(malloc(bytes), size);
}

static int size_of(void *memory) {
    return (int)((header *)memory)[-1];
}

static void release(void *memory) {
    if (current) current->memory -= size_of(memory);
    free((header *)memory - 1);
}

static void *resize(void *memory, int size) {
    const int growth = size - size_of(memory);
    if (current && growth > 0 && !fc_budget_take(current, (size_t)growth)) return NULL;
    if (current && growth < 0) current->memory += growth;
    return finish_block(realloc((header *)memory - 1, sizeof(header) + (size_t)size), size);
}

static int round_up(int size) {
    return (size + 7) & ~7;
}

static int begin(void *unused) {
    (void)unused;
    return SQLITE_OK;
}

static void end(void *unused) {
    (void)unused;
}

static void install(void) {
    const sqlite3_mem_methods methods = {allocate, release, resize, size_of,
                                         round_up, begin,   end,    NULL};
    sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
}

void fc_sql_meter_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}
