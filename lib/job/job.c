/* Owning a job and describing it. */
#include "job/job.h"

static void free_spec(fc_computation_spec *spec) {
    if (!spec) return;
    fc_type_free(spec->type);
    for (size_t i = 0; i < spec->query_count; i++) {
        free(spec->queries[i].table);
        free(spec->queries[i].text);
        free(spec->queries[i].file);
    }
    free(spec->queries);
    free(spec->library);
    free(spec->library_path);
    free(spec->symbol);
    fc_buffer_free(&spec->graph);
    free(spec);
}

static void free_select(fc_select_spec *select) {
    if (!select) return;
    fc_type_free(select->slice_type);
    free(select->lookup_query);
    free(select->lookup_table);
    fc_column_free(select->default_slice);
    free(select->default_json);
    free(select);
}

void fc_job_free(fc_job *job) {
    if (!job) return;
    free(job->server_data_label);
    free(job->client_data_label);
    for (fc_part part = 0; part < FC_PART_COUNT; part++)
        free_spec(job->parts[part]);
    free_select(job->select);
    free(job->fold);
    fc_type_free(job->server_type);
    fc_type_free(job->context_type);
    fc_type_free(job->data_type);
    fc_type_free(job->result_type);
    fc_type_free(job->output_type);
    free(job);
}

const char *fc_job_part_name(const fc_job *job, fc_part part) {
    static const char *const names[FC_PART_COUNT] = {
        [FC_PART_CONTEXT] = "prepare",
        [FC_PART_CLIENT] = "work",
        [FC_PART_CLIENT_KEYS] = "client_keys",
        [FC_PART_MAX_KEY] = "max_key",
        [FC_PART_SELECT_FN] = "select_fn",
        [FC_PART_INITIALIZE] = "initialize",
        [FC_PART_ZERO] = "zero",
        [FC_PART_ACCUMULATE] = "accumulate",
        [FC_PART_MERGE] = "merge",
        [FC_PART_REPORT] = "report",
        [FC_PART_SECURE_SUM_BITWIDTH] = "secure_sum_bitwidth",
        [FC_PART_SECURE_SUM_MAX_INPUT] = "secure_sum_max_input",
        [FC_PART_SECURE_MODULAR_SUM_MODULUS] = "secure_modular_sum_modulus",
        [FC_PART_UPDATE] = "update",
    };
    if (job->form == FC_FORM_BROADCAST && part == FC_PART_CONTEXT) return "compute_server_context";
    if (job->form == FC_FORM_BROADCAST && part == FC_PART_CLIENT) return "client_processing";
    return names[part];
}

fc_form fc_job_form(const fc_job *job) {
    return job->form;
}

const char *fc_job_server_data_label(const fc_job *job) {
    return job->server_data_label;
}

const char *fc_job_client_data_label(const fc_job *job) {
    return job->client_data_label;
}

const fc_type *fc_job_server_data_type(const fc_job *job) {
    return job->server_type;
}

const fc_type *fc_job_client_data_type(const fc_job *job) {
    return job->data_type;
}

const fc_type *fc_job_output_type(const fc_job *job) {
    return job->output_type;
}

const fc_type *fc_job_computation_type(const fc_job *job, const char *name) {
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (job->parts[part] && strcmp(name, fc_job_part_name(job, part)) == 0)
            return job->parts[part]->type;
    }
    return NULL;
}

void fc_job_summary(const fc_job *job, void (*print_line)(const char *line, void *context),
                    void *context) {
    static const fc_part order[FC_PART_COUNT] = {
        FC_PART_CONTEXT,
        FC_PART_CLIENT,
        FC_PART_ZERO,
        FC_PART_ACCUMULATE,
        FC_PART_MERGE,
        FC_PART_REPORT,
        FC_PART_SECURE_SUM_BITWIDTH,
        FC_PART_SECURE_SUM_MAX_INPUT,
        FC_PART_SECURE_MODULAR_SUM_MODULUS,
        FC_PART_UPDATE,
        FC_PART_INITIALIZE,
        FC_PART_CLIENT_KEYS,
        FC_PART_MAX_KEY,
        FC_PART_SELECT_FN,
    };
    /* TFF pads to the form's longest name. */
    const fc_part longest =
        job->form == FC_FORM_BROADCAST ? FC_PART_CONTEXT : FC_PART_SECURE_MODULAR_SUM_MODULUS;
    const int width = (int)strlen(fc_job_part_name(job, longest));
    for (size_t i = 0; i < FC_PART_COUNT; i++) {
        const fc_computation_spec *spec = job->parts[order[i]];
        if (!spec) continue;
        char *line = fc_format("%-*s: %s", width, fc_job_part_name(job, order[i]),
                               fc_type_compact(spec->type));
        print_line(line, context);
        free(line);
    }
}

bool fc_job_draws(const fc_job *job) {
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        if (fc_computation_draws(job->parts[part])) return true;
    }
    return false;
}
