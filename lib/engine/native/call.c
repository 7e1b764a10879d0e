#include "engine/native/call.h"

#include "base/text.h"

#include <stdio.h>

static void init_place(fc_native_place *place, const fc_type *type) {
    place->type = type;
    place->kind = type ? fc_type_kind_of(type) : FC_TYPE_STRUCT;
    place->child_count = type ? fc_type_child_count(type) : 0;
    place->children = fc_alloc(place->child_count, sizeof *place->children);
    for (size_t i = 0; i < place->child_count; i++) {
        fc_native_place *child = &place->children[i];
        child->parent = place;
        child->index = i;
        if (place->kind == FC_TYPE_STRUCT) child->name = fc_type_field_name(type, i);
        init_place(child, fc_type_child(type, i));
    }
    if (!type || !fc_type_is_optional(type)) return;
    fc_native_place *copy = fc_alloc(1, sizeof *copy);
    *copy = *place;
    copy->shows_missing = true;
    place->or_zeros = copy;
}

static void free_place(fc_native_place *place) {
    for (size_t i = 0; i < place->child_count; i++)
        free_place(&place->children[i]);
    free(place->children);
    free(place->or_zeros);
}

static void bind_source(fc_native_place *place, const fc_column *column) {
    place->source = column;
    if (place->or_zeros) place->or_zeros->source = column;
    for (size_t i = 0; i < place->child_count; i++)
        bind_source(&place->children[i], &column->children[i]);
}

static void bind_target(fc_native_place *place, fc_column *column) {
    place->target = column;
    place->shaped = false;
    place->texts_written = 0;
    for (size_t i = 0; i < place->child_count; i++)
        bind_target(&place->children[i], &column->children[i]);
}

void fc_native_call_bind(fc_native_call *call, const fc_calls *calls, fc_column *results) {
    call->calls = calls;
    call->budget = fc_budget_of(calls);
    bind_target(&call->result, results);
    if (calls->argument_count == 1) {
        bind_source(&call->parameter, calls->arguments[0].column);
        return;
    }
    call->parameter.source = NULL;
    for (size_t i = 0; i < calls->argument_count; i++)
        bind_source(&call->parameter.children[i], calls->arguments[i].column);
}

/* Such as result.rows[].price or parameter._1. */
static void append_path(fc_buffer *out, const fc_native_place *place) {
    const fc_native_place *parent = place->parent;
    if (parent) append_path(out, parent);
    if (place->name)
        fc_buffer_printf(out, "%s%s", parent ? "." : "", place->name);
    else if (parent && parent->kind == FC_TYPE_STRUCT)
        fc_buffer_printf(out, "._%zu", place->index);
    else
        fc_buffer_append_text(out, "[]");
}

static _Noreturn void escape(fc_native_call *call, const char *cause) {
    fc_text_copy_printable(fc_bytes_of(cause), call->cause.message, sizeof call->cause.message);
    longjmp(call->escape, 1);
}

void fc_native_misuse(fc_call *call, const fc_native_place *place, const char *format, ...) {
    fc_error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    fc_buffer path = {0};
    append_path(&path, place);
    fc_error_prefix(&problem, "%s", fc_buffer_text(&path));
    fc_buffer_free(&path);
    escape((fc_native_call *)call, problem.message);
}

void fc_native_check_room(fc_call *call, size_t result_bytes) {
    fc_native_call *self = (fc_native_call *)call;
    if (!fc_budget_take_result(&self->budget, result_bytes)) longjmp(self->escape, 1);
}

static const char *type_text(const fc_native_place *place) {
    return place->type ? fc_type_compact(place->type) : "<>";
}

void fc_native_check_kind(fc_call *call, const fc_native_place *place, fc_type_kind kind) {
    static const char *const names[] = {
        [FC_TYPE_TENSOR] = "tensor", [FC_TYPE_STRUCT] = "struct", [FC_TYPE_SEQUENCE] = "sequence"};
    if (place->kind != kind)
        fc_native_misuse(call, place, "used as a %s, but its type is %s", names[kind],
                         type_text(place));
}

void fc_native_check_dtype(fc_call *call, const fc_native_place *place, fc_dtype dtype) {
    const fc_column *column = place->source ? place->source : place->target;
    if (place->kind != FC_TYPE_TENSOR || column->dtype != dtype)
        fc_native_misuse(call, place, "used as %s, but its type is %s", fc_dtype_name(dtype),
                         type_text(place));
}

void fc_native_check_index(fc_call *call, const fc_native_place *place, size_t index,
                           size_t count) {
    if (index >= count) fc_native_misuse(call, place, "index %zu is not below %zu", index, count);
}

void fc_native_check_single(fc_call *call, const fc_native_place *place, size_t count) {
    if (count != 1) fc_native_misuse(call, place, "%zu values were used as one", count);
}

size_t fc_native_find_field(fc_call *call, const fc_native_place *place, const char *name,
                            size_t index) {
    fc_native_check_kind(call, place, FC_TYPE_STRUCT);
    if (!name) {
        if (index < place->child_count) return index;
        fc_native_misuse(call, place, "no field %zu in %s", index, type_text(place));
    }
    for (size_t i = 0; i < place->child_count; i++)
        if (place->children[i].name && strcmp(place->children[i].name, name) == 0) return i;
    fc_native_misuse(call, place, "no field %s in %s", fc_quote(fc_bytes_of(name)).text,
                     type_text(place));
}

FC_PRINTF(2, 0) static void call_fail(fc_call *call, const char *format, va_list arguments) {
    fc_error cause;
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    escape((fc_native_call *)call, cause.message);
}

static int64_t call_round(fc_call *call) {
    return ((fc_native_call *)call)->calls->round;
}

static uint64_t call_seed(fc_call *public, size_t index) {
    const fc_native_call *call = (fc_native_call *)public;
    if (index >= call->count)
        fc_call_fail(public, "seed %zu was asked for, but there are %zu", index, call->count);
    return call->calls->seeds ? call->calls->seeds[call->first + index] : 0;
}

static void *call_scratch(fc_call *public, size_t count, size_t size) {
    fc_native_call *call = (fc_native_call *)public;
    if (size && count > FC_MAX_VALUE_BYTES / size)
        fc_call_fail(public, "scratch memory for %zu items of %zu bytes is over 2 GiB", count,
                     size);
    if (!fc_budget_take(&call->budget, count * size)) longjmp(call->escape, 1);
    if (call->scratch_used == FC_ITEM_COUNT(fc_buffer, &call->scratch))
        *FC_PUSH(fc_buffer, &call->scratch) = (fc_buffer){0};
    fc_buffer *block = &FC_ITEMS(fc_buffer, &call->scratch)[call->scratch_used++];
    fc_buffer_reserve(block, count * size);
    return block->data;
}

static const fc_native_table table = {
    .fail = call_fail,
    .round = call_round,
    .seed = call_seed,
    .scratch = call_scratch,
    .in_field = fc_native_in_field,
    .in_items = fc_native_in_items,
    .in_at = fc_native_in_at,
    .in_shape = fc_native_in_shape,
    .in_elements = fc_native_in_elements,
    .in_text = fc_native_in_text,
    .out_field = fc_native_out_field,
    .out_append = fc_native_out_append,
    .out_at = fc_native_out_at,
    .out_shape = fc_native_out_shape,
    .out_elements = fc_native_out_elements,
    .out_text = fc_native_out_text,
    .in_is_missing = fc_native_in_is_missing,
    .in_or_zeros = fc_native_in_or_zeros,
    .out_missing = fc_native_out_missing,
};

void fc_native_call_init(fc_native_call *call, const fc_type *function) {
    *call = (fc_native_call){
        .public.table = &table, .parameter.name = "parameter", .result.name = "result"};
    init_place(&call->parameter, fc_type_parameter(function));
    init_place(&call->result, fc_type_result(function));
}

static void free_scratch(fc_native_call *call) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_buffer, &call->scratch); i++)
        fc_buffer_free(&FC_ITEMS(fc_buffer, &call->scratch)[i]);
    fc_buffer_free(&call->scratch);
}

void fc_native_call_free(fc_native_call *call) {
    free_place(&call->parameter);
    free_place(&call->result);
    free_scratch(call);
}

static size_t first_parameter_row(const fc_native_call *call) {
    const fc_argument *only = &call->calls->arguments[0];
    if (call->calls->argument_count != 1) return call->first;
    return only->first + (only->shared ? 0 : call->first);
}

bool fc_native_call_run(fc_native_call *call, fc_native_function *function, size_t first,
                        size_t count) {
    const size_t rows = call->result.target->rows;
    call->first = first;
    call->count = count;
    call->scratch_used = 0;
    fc_budget_reset(&call->budget);
    if (setjmp(call->escape)) {
        fc_column_truncate(call->result.target, rows);
        bind_target(&call->result, call->result.target);
        if (call->budget.overrun) {
            free_scratch(call);
            fc_budget_give_back(call->result.target);
        }
        return false;
    }
    function((fc_in){&call->public, &call->parameter, first_parameter_row(call), count},
             (fc_out){&call->public, &call->result, rows, count});
    fc_native_finish(&call->public, &call->result, rows + count);
    return true;
}
