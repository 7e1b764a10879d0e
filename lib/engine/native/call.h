/* What lies behind the handles of fedcast/native.h. */
#ifndef FC_ENGINE_NATIVE_CALL_H
#define FC_ENGINE_NATIVE_CALL_H

#include "engine/budget.h"

#include <fedcast/native.h>

#include <setjmp.h>

typedef void fc_native_function(fc_in in, fc_out out);

/* One node of the parameter's or the result's declared type, and the column that holds it. */
typedef struct fc_native_place fc_native_place;
struct fc_native_place {
    const fc_type *type; /* NULL for the parameter of a function that has none. */
    fc_type_kind kind;
    const char *name; /* NULL if unnamed. */
    fc_native_place *parent, *children;
    size_t index, child_count; /* `index` is its place among its parent's children. */

    const fc_column *source;   /* Reading. NULL for a struct whose fields are separate arguments. */
    fc_native_place *or_zeros; /* Of a tensor with `?`: its copy for fc_in_or_zeros. */
    bool shows_missing;        /* It is such a copy. */

    fc_column *target; /* Writing. The rest describes the tensors about to be written. */
    bool shaped;
    int64_t dims[FC_MAX_RANK];
    size_t rank, elements, texts_written;
};

typedef struct fc_native_call {
    fc_call public; /* First, so that a handle leads here. */
    fc_native_place parameter, result;
    const fc_calls *calls;
    size_t first, count; /* The calls of the batch that are running. */
    fc_buffer scratch;   /* An fc_buffer for each request, kept for later calls. */
    size_t scratch_used;
    fc_budget budget; /* Of scratch and results. */
    jmp_buf escape;
    fc_error cause;
} fc_native_call;

void fc_native_call_init(fc_native_call *call, const fc_type *function);
void fc_native_call_free(fc_native_call *call);

/* Borrows a batch's arguments and the column for its results. */
void fc_native_call_bind(fc_native_call *call, const fc_calls *calls, fc_column *results);

/* Runs `function` once, for `count` calls of the batch. It adds a row for each, or else adds
 * nothing, sets `cause` or the budget's overrun, and gives false. */
bool fc_native_call_run(fc_native_call *call, fc_native_function *function, size_t first,
                        size_t count);

/* The rest serves native_read.c and native_write.c. These checks return only if they pass. */

_Noreturn void fc_native_misuse(fc_call *call, const fc_native_place *place, const char *format,
                                ...) FC_PRINTF(3, 4);
void fc_native_check_room(fc_call *call, size_t result_bytes);
void fc_native_check_dtype(fc_call *call, const fc_native_place *place, fc_dtype dtype);
void fc_native_check_index(fc_call *call, const fc_native_place *place, size_t index, size_t count);
void fc_native_check_kind(fc_call *call, const fc_native_place *place, fc_type_kind kind);
void fc_native_check_single(fc_call *call, const fc_native_place *place, size_t count);
size_t fc_native_find_field(fc_call *call, const fc_native_place *place, const char *name,
                            size_t index);

fc_in fc_native_in_field(const fc_in *in, const char *name, size_t index);
fc_in fc_native_in_items(const fc_in *in);
fc_in fc_native_in_at(const fc_in *in, size_t index);
const int64_t *fc_native_in_shape(const fc_in *in, size_t *rank);
const void *fc_native_in_elements(const fc_in *in, fc_dtype dtype, size_t *count);
fc_str fc_native_in_text(const fc_in *in, size_t index);
bool fc_native_in_is_missing(const fc_in *in, size_t index);
fc_in fc_native_in_or_zeros(const fc_in *in);

fc_out fc_native_out_field(const fc_out *out, const char *name, size_t index);
fc_out fc_native_out_append(const fc_out *out, size_t count);
fc_out fc_native_out_at(const fc_out *out, size_t index);
void fc_native_out_shape(const fc_out *out, const int64_t *dims, size_t rank);
void *fc_native_out_elements(const fc_out *out, fc_dtype dtype, size_t *count);
void fc_native_out_text(const fc_out *out, const char *data, size_t size);
void fc_native_out_missing(const fc_out *out);

/* Ends the rows that a function has written, which must bring the place's column to `rows`. */
void fc_native_finish(fc_call *call, fc_native_place *place, size_t rows);

#endif
