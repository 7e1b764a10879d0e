/* What Python's side of the child (fedcast/_child/bridge.py) calls through ctypes. Nothing here
 * knows Python's headers or objects, so one build serves every interpreter. */
#ifndef FC_HOST_PYTHON_BRIDGE_H
#define FC_HOST_PYTHON_BRIDGE_H

#include "../serve.h"

#include "engine/budget.h"

#define FC_TWISTER_WORDS 624

/* The state of a Mersenne Twister that lies within some Python object. */
typedef struct fc_twister {
    uint32_t *words; /* NULL if it is not known where. */
    int *position;
} fc_twister;

typedef struct fc_bridge fc_bridge;

/* Python's functions. Those that fail have called fc_bridge_set_cause. FC_ERR_COMPUTE: the code or
 * its result is wrong. FC_ERR_UNEQUIPPED: a package is lacking. FC_ERR_EXHAUSTED: memory is. */
typedef struct fc_bridge_callbacks {
    int (*load)(fc_bridge *bridge, const fc_column *results, const char *type, const char *file,
                const char *function, const char *shard_function);
    /* Before a request's first call. `results` tells the part, here as in `load`. */
    int (*bind)(const fc_column *results, size_t argument_count, int64_t round);
    /* Several calls are one of the shard function. `first` counts rows of the arguments. */
    int (*call)(size_t first, size_t count);
    void (*drop_views)(void); /* Between requests: unmaps those that wait for the next call. */
} fc_bridge_callbacks;

struct fc_bridge {
    host host; /* First, so that a host leads here. */
    fc_bridge_callbacks python;
    fc_error cause;
    fc_versions versions; /* Of the part that is being loaded. */

    size_t bound_request;
    const fc_calls *calls; /* NULL while loading. */
    size_t first;          /* Among `calls`, the first that is running. */
    fc_budget budget;

    uint64_t key[4]; /* Of the running call's generators. */
    fc_twister standard, numpy;
    uint32_t numpy_start[2]; /* Its first words as they were last written. */
    int page_map;            /* /proc/self/pagemap, or -1. */
};

/* calls.c */

/* Returns only if the greeting is another release's. */
FC_API void fc_bridge_serve(const char *greeting, const char *folder,
                            const fc_bridge_callbacks *python);
FC_API void fc_bridge_set_cause(fc_bridge *bridge, const char *cause);
FC_API void fc_bridge_add_version(fc_bridge *bridge, const char *name, const char *version);

typedef struct fc_bridge_argument {
    const fc_column *column;
    const uint8_t *mapping; /* Of the file that the column lies in. */
    int file;
    bool shared;
    size_t value_bytes; /* As in host_source. */
} fc_bridge_argument;

FC_API void fc_bridge_get_argument(const fc_bridge *bridge, size_t index, fc_bridge_argument *out);

/* Of the running calls' number `index`. The id is NULL if there is no client. */
FC_API uint64_t fc_bridge_seed(const fc_bridge *bridge, size_t index);
FC_API const uint8_t *fc_bridge_client_id(const fc_bridge *bridge, size_t index, size_t *size);

/* columns.c */

typedef struct fc_bridge_layout {
    const char *kind, *type, *dtype;
    const int64_t *shape;
    int64_t rank; /* -1 if it is unknown. */
    size_t child_count;
    bool optional;
} fc_bridge_layout;

typedef struct fc_bridge_content {
    size_t rows;
    fc_bytes data, ends, text_ends, dims, dim_ends, missing;
} fc_bridge_content;

FC_API void fc_bridge_get_layout(const fc_column *column, fc_bridge_layout *out);
FC_API void fc_bridge_get_content(const fc_column *column, fc_bridge_content *out);
FC_API const fc_column *fc_bridge_child(const fc_column *column, size_t index);
FC_API const char *fc_bridge_field_name(const fc_column *column, size_t index);

/* These give false if the call has passed its budget, or else with a cause. */

/* Adds `rows` tensors of the type's own shape. For str, the texts have been added, and `size` is 0.
 */
FC_API bool fc_bridge_add_fixed(fc_bridge *bridge, fc_column *tensor, const void *data, size_t size,
                                size_t rows);
/* The same for one tensor of a type that leaves the shape open. */
FC_API bool fc_bridge_add_shaped(fc_bridge *bridge, fc_column *tensor, const void *data,
                                 size_t size, const int64_t *dims, size_t rank);
FC_API bool fc_bridge_add_texts(fc_bridge *bridge, fc_column *tensor, const uint8_t *data,
                                const int64_t *sizes, size_t count);
FC_API const char *fc_bridge_cause(const fc_bridge *bridge);
FC_API void fc_bridge_add_missing(fc_column *tensor);

/* Ends a row of a sequence, whose tensors have each been given `count` more rows. */
FC_API void fc_bridge_end_sequence(fc_column *sequence, size_t count);
void fc_bridge_end_structs(fc_column *column, size_t count);

/* generators.c */

void fc_bridge_draw_key(fc_bridge *bridge);

/* The words of the running call's generator number `stream`, of which 0 and 1 are the twisters'. */
FC_API void fc_bridge_fill(const fc_bridge *bridge, uint64_t stream, uint32_t *words, size_t count);
FC_API void fc_bridge_set_twisters(fc_bridge *bridge, const fc_twister *standard,
                                   const fc_twister *numpy);

/* Starts both twisters anew. Gives whether NumPy's had been used since the last time. */
FC_API bool fc_bridge_seed_twisters(fc_bridge *bridge);

/* views.c. A view is a private mapping of a part of an argument's file: it shows the shared pages
 * until they are written to. */

FC_API uint8_t *fc_bridge_map_view(int file, size_t offset, size_t size); /* NULL on failure. */
FC_API void fc_bridge_unmap_view(uint8_t *view, size_t size);
FC_API void fc_bridge_restore_view(const fc_bridge *bridge, uint8_t *view, size_t size);
FC_API void fc_bridge_detach_view(uint8_t *view, size_t size); /* From later changes of the file. */

#endif
