#include "api/step_clients.h"

void fc_step_sources_free(fc_step_sources *sources) {
    for (size_t i = 0; i < sources->count; i++)
        fc_clients_free(sources->steps[i].clients);
    free(sources->steps);
    fc_buffer_free(&sources->list);
}

fc_status fc_step_sources_find(fc_step_sources *sources, const fc_job *job, const char *step,
                               size_t *index, fc_error *err) {
    if (!sources->steps) sources->steps = fc_alloc(job->step_count, sizeof *sources->steps);
    sources->count = job->step_count;
    return fc_job_find_step(job, fc_bytes_of(step ? step : ""), index, err);
}

static fc_status list_step(fc_own_clients *own, fc_bytes step, fc_buffer *list, fc_error *err) {
    fc_submission *source = &own->source;
    *source = (fc_submission){.data_name = own->data_name};
    const fc_status status = own->clients ? fc_clients_give(own->clients, source, err) : FC_OK;
    const fc_client_source *files = &source->clients;
    if (source->data_name)
        *FC_PUSH(fc_step_clients, list) = (fc_step_clients){step, .data_name = source->data_name};
    if (source->read_clients)
        *FC_PUSH(fc_step_clients, list) = (fc_step_clients){
            step, .read_clients = source->read_clients, .read_context = source->read_context};
    for (size_t i = 0; files->path && i <= files->more_paths.count; i++)
        *FC_PUSH(fc_step_clients, list) = (fc_step_clients){
            step, .path = i ? files->more_paths.items[i - 1] : files->path, .reading = files};
    return status;
}

fc_status fc_step_sources_give(fc_step_sources *sources, fc_submission *submission, fc_error *err) {
    fc_status status = FC_OK;
    sources->list.size = 0;
    for (size_t i = 0; status == FC_OK && i < sources->count; i++) {
        const char *name = submission->job->steps[i].name;
        if (!name) continue;
        status = fc_wrap(err, list_step(&sources->steps[i], fc_bytes_of(name), &sources->list, err),
                         "step %s", name);
    }
    submission->step_clients = FC_ITEMS(fc_step_clients, &sources->list);
    submission->step_client_count = FC_ITEM_COUNT(fc_step_clients, &sources->list);
    return status;
}
