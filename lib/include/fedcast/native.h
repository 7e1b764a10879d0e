/* All that a native computation needs; there is nothing to link. See docs/native.md.
 *
 *     FC_EXPORT(total);
 *     void total(fc_in in, fc_out out) { ... }
 *
 * Misuse of any function here fails the call, as fc_call_fail does, so results need no checking.
 * Use them only on the thread that was called. Handles and views last until the call ends. */
#ifndef FEDCAST_NATIVE_H
#define FEDCAST_NATIVE_H

#include <fedcast/type.h>
#include <fedcast/views.h>

#include <stdarg.h>

#ifdef __cplusplus
#define FC_NATIVE_LINKAGE FC_API
#else
#define FC_NATIVE_LINKAGE extern FC_API
#endif

/* Rises when fc_native_table grows. fedcast runs libraries built for its version or a lower one. */
#define FC_NATIVE_ABI 2

/* Declares a computation. Only functions declared this way can be named by a job. */
#define FC_EXPORT(name)                                                                            \
    FC_NATIVE_LINKAGE const uint32_t fc_abi_##name;                                                \
    const uint32_t fc_abi_##name = FC_NATIVE_ABI;                                                  \
    FC_NATIVE_LINKAGE void name(fc_in in, fc_out out)

typedef struct fc_native_table fc_native_table;

typedef struct fc_call {
    const fc_native_table *table;
} fc_call;

/* `count` consecutive values of one type, to read or to write: usually one, but also all the
 * elements of a sequence, or one field of each. Read `call` and `count`, and change nothing. */
typedef struct fc_in {
    fc_call *call;
    void *place;
    size_t first, count;
} fc_in;

typedef struct fc_out {
    fc_call *call;
    void *place;
    size_t first, count;
} fc_out;

/* Reached through the functions below. Members are only ever added, at the end. */
struct fc_native_table {
    void (*fail)(fc_call *call, const char *format, va_list arguments);
    int64_t (*round)(fc_call *call);
    uint64_t (*seed)(fc_call *call, size_t index);
    void *(*scratch)(fc_call *call, size_t count, size_t size);

    fc_in (*in_field)(const fc_in *in, const char *name, size_t index);
    fc_in (*in_items)(const fc_in *in);
    fc_in (*in_at)(const fc_in *in, size_t index);
    const int64_t *(*in_shape)(const fc_in *in, size_t *rank);
    const void *(*in_elements)(const fc_in *in, fc_dtype dtype, size_t *count);
    fc_str (*in_text)(const fc_in *in, size_t index);

    fc_out (*out_field)(const fc_out *out, const char *name, size_t index);
    fc_out (*out_append)(const fc_out *out, size_t count);
    fc_out (*out_at)(const fc_out *out, size_t index);
    void (*out_shape)(const fc_out *out, const int64_t *dims, size_t rank);
    void *(*out_elements)(const fc_out *out, fc_dtype dtype, size_t *count);
    void (*out_text)(const fc_out *out, const char *data, size_t size);

    /* Since version 2. */
    bool (*in_is_missing)(const fc_in *in, size_t index);
    fc_in (*in_or_zeros)(const fc_in *in);
    void (*out_missing)(const fc_out *out);
};

/* The call */

/* Ends the call as a failure with this cause. Like longjmp, it unwinds nothing. */
__attribute__((noreturn, format(printf, 2, 3))) static inline void
fc_call_fail(fc_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    call->table->fail(call, format, arguments);
    va_end(arguments);
    __builtin_unreachable();
}

static inline int64_t fc_call_round(fc_call *call) {
    return call->table->round(call);
}

/* Depends only on the run's seed, the round and the client. */
static inline uint64_t fc_call_seed(fc_call *call) {
    return call->table->seed(call, 0);
}

/* In a whole-shard call, the seed of one of its clients. */
static inline uint64_t fc_call_seed_at(fc_call *call, size_t index) {
    return call->table->seed(call, index);
}

/* Uninitialised memory for `count` items, which is taken back when the call ends or fails. */
static inline void *fc_call_scratch(fc_call *call, size_t count, size_t size) {
    return call->table->scratch(call, count, size);
}

/* Reading */

static inline fc_in fc_in_field(fc_in in, const char *name) {
    return in.call->table->in_field(&in, name, SIZE_MAX);
}

static inline fc_in fc_in_field_at(fc_in in, size_t index) {
    return in.call->table->in_field(&in, NULL, index);
}

/* The elements of a sequence; of several sequences, those of each in turn. */
static inline fc_in fc_in_items(fc_in in) {
    return in.call->table->in_items(&in);
}

/* One of several values. */
static inline fc_in fc_in_at(fc_in in, size_t index) {
    return in.call->table->in_at(&in, index);
}

/* The dimensions of one tensor. */
static inline const int64_t *fc_in_shape(fc_in in, size_t *rank) {
    return in.call->table->in_shape(&in, rank);
}

/* An element of the str tensors, counted through all of them; 0 for a lone string. */
static inline fc_str fc_in_text(fc_in in, size_t index) {
    return in.call->table->in_text(&in, index);
}

/* Whether one of the tensors is missing, which needs a type with `?`; 0 for a lone tensor. Asking
 * for the shape or the elements of a missing tensor fails the call. */
static inline bool fc_in_is_missing(fc_in in, size_t index) {
    return in.call->table->in_is_missing(&in, index);
}

/* The same tensors, of which the missing ones may be read: they hold zeros or empty texts, and any
 * dimension that the type leaves open is 0. */
static inline fc_in fc_in_or_zeros(fc_in in) {
    return in.call->table->in_or_zeros(&in);
}

/* Writing. Fields may be written in any order, but the values of one field go first to last. */

static inline fc_out fc_out_field(fc_out out, const char *name) {
    return out.call->table->out_field(&out, name, SIZE_MAX);
}

static inline fc_out fc_out_field_at(fc_out out, size_t index) {
    return out.call->table->out_field(&out, NULL, index);
}

/* Adds `count` elements to one sequence, which starts empty, and gives them to be written. */
static inline fc_out fc_out_append(fc_out out, size_t count) {
    return out.call->table->out_append(&out, count);
}

static inline fc_out fc_out_at(fc_out out, size_t index) {
    return out.call->table->out_at(&out, index);
}

/* Sets the shape of the tensors about to be written. Needed where the type leaves it open. */
static inline fc_out fc_out_shape(fc_out out, const int64_t *dims, size_t rank) {
    out.call->table->out_shape(&out, dims, rank);
    return out;
}

/* Copies text into the next element of the str tensors. */
static inline void fc_out_text(fc_out out, const char *data, size_t size) {
    out.call->table->out_text(&out, data, size);
}

/* Writes the tensors as missing, which needs a type with `?`. */
static inline void fc_out_missing(fc_out out) {
    out.call->table->out_missing(&out);
}

/* The elements of all the tensors, one after another, for each dtype but str:
 *
 *     fc_view_float32 fc_in_float32(fc_in in);
 *     fc_mutable_view_float32 fc_out_float32(fc_out out);
 *
 * An output's elements start as zeros and are handed out once. Its view lasts until more values of
 * the same field are handed out. */
#define FC_DEFINE_ACCESS(name, element, dtype)                                                     \
    static inline fc_view_##name fc_in_##name(fc_in in) {                                          \
        fc_view_##name view;                                                                       \
        view.data = (const element *)in.call->table->in_elements(&in, dtype, &view.count);         \
        return view;                                                                               \
    }                                                                                              \
    static inline fc_mutable_view_##name fc_out_##name(fc_out out) {                               \
        fc_mutable_view_##name view;                                                               \
        view.data = (element *)out.call->table->out_elements(&out, dtype, &view.count);            \
        return view;                                                                               \
    }
FC_FOR_EACH_FIXED_DTYPE(FC_DEFINE_ACCESS)
#undef FC_DEFINE_ACCESS

#endif
