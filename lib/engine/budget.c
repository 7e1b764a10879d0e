#include "engine/budget.h"

#include <malloc.h>
#include <stdatomic.h>

/* A result is held in a column and again encoded, each in an array that grows by half. A
 * server's value is moved instead. */
enum { RESULT_COPIES = 3 };

/* The sum of `promised`: all threads draw on one process's memory. */
static atomic_size_t promised_in_process;

fc_budget fc_budget_of(const fc_calls *calls) {
    fc_budget budget = {.memory_bytes = calls->memory_bytes,
                        .disk_bytes = calls->disk_bytes,
                        .server_value_limit = calls->server_value_limit,
                        .blames_shortage = calls->blames_shortage,
                        .first_check = FC_SMALL_BYTES};
    if (calls->memory_bytes)
        budget.first_check = (int64_t)FC_MIN(calls->memory_bytes, (size_t)budget.first_check);
    budget.next_check = budget.first_check;
    return budget;
}

void fc_budget_release(fc_budget *budget) {
    atomic_fetch_sub(&promised_in_process, budget->promised);
    budget->promised = 0;
}

bool fc_budget_refuse(fc_budget *budget, fc_overrun overrun) {
    if (!budget->overrun) budget->overrun = overrun;
    budget->next_check = INT64_MIN;
    return false;
}

bool fc_budget_check(fc_budget *budget, size_t bytes) {
    if (budget->overrun) return false;
    const size_t memory = (size_t)FC_MAX(budget->memory, 0);
    if (budget->memory_bytes && memory > budget->memory_bytes)
        return fc_budget_refuse(budget, FC_OVER_MEMORY_BOUND);
    const size_t limit = fc_budget_result_limit(budget);
    if (budget->result > limit) return fc_budget_refuse(budget, FC_OVER_VALUE_LIMIT);

    size_t step = FC_MAX(FC_SMALL_BYTES, memory / 32);
    step = FC_MIN(step, limit - budget->result);
    if (budget->memory_bytes) step = FC_MIN(step, budget->memory_bytes - memory);
    fc_budget_release(budget);
    const size_t copies = budget->server_value_limit ? 1 : RESULT_COPIES;
    budget->promised = bytes + (copies - 1) * budget->result + RESULT_COPIES * step;
    const size_t others = atomic_fetch_add(&promised_in_process, budget->promised);
    if (others + budget->promised > fc_headroom()) {
        fc_budget_release(budget);
        return fc_budget_refuse(budget, FC_SHORT_OF_MEMORY);
    }
    budget->next_check = (int64_t)(memory + step);
    return true;
}

fc_status fc_budget_explain(const fc_budget *budget, fc_error *err) {
    const fc_status shortage = budget->blames_shortage ? FC_ERR_COMPUTE : FC_ERR_EXHAUSTED;
    switch (budget->overrun) {
    case FC_NO_OVERRUN: break;
    case FC_OVER_MEMORY_BOUND:
        return fc_fail(err, FC_ERR_COMPUTE,
                       "needs more than %zu MiB of memory (--client-memory-mb)",
                       budget->memory_bytes / FC_MIB);
    case FC_OVER_DISK_BOUND:
        return fc_fail(err, FC_ERR_COMPUTE,
                       "needs more than %zu MiB of temporary files (--client-disk-mb)",
                       budget->disk_bytes / FC_MIB);
    case FC_OVER_VALUE_LIMIT:
        return fc_fail(err, FC_ERR_COMPUTE, "the result is larger than the limit of %zu GiB",
                       fc_budget_result_limit(budget) / FC_GIB);
    case FC_SHORT_OF_MEMORY: return fc_fail(err, shortage, "needs more memory than the worker has");
    case FC_SHORT_OF_DISK:
        return fc_fail(err, shortage,
                       "needs more room for temporary files than the worker has in TMPDIR");
    case FC_DISK_UNUSABLE:
        return fc_fail(err, FC_ERR_UNEQUIPPED, "this worker's TMPDIR is full or cannot be written");
    }
    return FC_OK;
}

static void shrink(fc_column *column) {
    fc_buffer *buffers[] = {&column->ends, &column->data,     &column->text_ends,
                            &column->dims, &column->dim_ends, &column->missing};
    for (size_t i = 0; i < FC_COUNT_OF(buffers); i++) {
        fc_buffer *buffer = buffers[i];
        if (buffer->capacity <= buffer->size + FC_MIB) continue;
        buffer->capacity = buffer->size + 1;
        buffer->data = fc_realloc(buffer->data, buffer->capacity, 1);
    }
    for (size_t i = 0; i < column->child_count; i++)
        shrink(&column->children[i]);
}

void fc_budget_give_back(fc_column *results) {
    shrink(results);
    malloc_trim(0);
}
