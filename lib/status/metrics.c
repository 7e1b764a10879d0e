#include "status/metrics.h"

#include "job/privacy.h"

static bool is_number(const fc_column *column) {
    return column->kind == FC_TYPE_TENSOR && fc_type_rank(column->type) == 0 &&
           column->dtype != FC_STR && column->dtype != FC_COMPLEX64 &&
           column->dtype != FC_COMPLEX128;
}

static void list_numbers(const fc_column *column, size_t step, fc_buffer *path, fc_buffer *list) {
    if (is_number(column))
        *FC_PUSH(fc_metric, list) =
            (fc_metric){.name = fc_strdup(path->size ? fc_buffer_text(path) : "output"),
                        .dtype = column->dtype,
                        .step = step};
    const size_t size = path->size;
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++) {
        const char *name = fc_type_field_name(column->type, i);
        if (size) fc_buffer_append_text(path, ".");
        if (name)
            fc_buffer_append_text(path, name);
        else
            fc_buffer_printf(path, "_%zu", i);
        list_numbers(&column->children[i], step, path, list);
        path->size = size;
    }
}

fc_metrics fc_metrics_of(const fc_job *job) {
    fc_metrics metrics = {.has_steps = job->form == FC_FORM_STEPS,
                          .has_epsilon = fc_job_private_steps(job) != 0,
                          .step_count = fc_job_has_rounds(job) ? job->output_count : 0};
    fc_buffer list = {0};
    if (metrics.has_epsilon)
        *FC_PUSH(fc_metric, &list) =
            (fc_metric){.name = fc_strdup("epsilon spent"), .dtype = FC_FLOAT64};
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (fc_step_is_before(step) || !step->fold) continue;
        fc_column *output = fc_column_new(step->output_type);
        fc_buffer path = {0};
        if (metrics.has_steps) fc_buffer_append_text(&path, step->name);
        list_numbers(output, step->output_index, &path, &list);
        fc_buffer_free(&path);
        fc_column_free(output);
    }
    metrics.items = FC_ITEMS(fc_metric, &list);
    metrics.count = FC_ITEM_COUNT(fc_metric, &list);
    return metrics;
}

void fc_metrics_free(fc_metrics *metrics) {
    for (size_t i = 0; i < metrics->count; i++)
        free(metrics->items[i].name);
    free(metrics->items);
}

static void take_numbers(const fc_column *column, fc_metrics *metrics, size_t *next) {
    if (is_number(column)) {
        fc_metric *metric = &metrics->items[(*next)++];
        metric->is_given = true;
        metric->element = fc_column_is_missing(column, 0) ? NULL : fc_column_elements(column, 0);
    }
    for (size_t i = 0; column->kind == FC_TYPE_STRUCT && i < column->child_count; i++)
        take_numbers(&column->children[i], metrics, next);
}

bool fc_metrics_take(fc_metrics *metrics, const fc_output *output, const fc_results *results) {
    if (results->ids->rows > 0 || metrics->step_count == 0) return false;
    for (size_t i = 0; i < metrics->count; i++) {
        metrics->items[i].is_given = false;
        metrics->items[i].element = NULL;
    }
    size_t next = 0;
    if (metrics->has_epsilon) {
        metrics->items[next].is_given = true;
        metrics->items[next++].element = &output->epsilon;
    }
    if (results->values->rows != 1) return metrics->has_epsilon;
    for (size_t step = 0, field = 0; step < metrics->step_count; step++) {
        if (output->absent >> step & 1) continue;
        while (next < metrics->count && metrics->items[next].step < step)
            next++;
        take_numbers(metrics->has_steps ? &results->values->children[field++] : results->values,
                     metrics, &next);
    }
    return true;
}
