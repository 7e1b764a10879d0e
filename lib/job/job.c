/* Owning a job and describing it. */
#include "job/definition.h"
#include "job/privacy.h"

#include "base/text.h"

static void free_spec(fc_computation_spec *spec) {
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
    if (!spec->borrows_graph) fc_buffer_free(&spec->graph);
    free(spec->python.file);
    free(spec->python.shard_function);
    fc_buffer_free(&spec->python.entry_files);
    free(spec->python.folder);
    for (size_t i = 0; i < spec->python.include_count; i++)
        free(spec->python.includes[i]);
    free((void *)spec->python.includes);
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

static void free_step(fc_step *step) {
    free(step->name);
    free_select(step->select);
    if (step->fold) free(step->fold->privacy);
    free(step->fold);
    fc_type_free(step->state_type);
    fc_type_free(step->own_type);
    fc_type_free(step->context_type);
    fc_type_free(step->data_type);
    fc_type_free(step->result_type);
    fc_type_free(step->output_type);
}

void fc_job_free(fc_job *job) {
    if (!job) return;
    free(job->server_data_label);
    free(job->client_data_label);
    for (size_t i = 0; i < job->computation_count; i++) {
        free_spec(job->computations[i].spec);
        free(job->computations[i].name);
    }
    free(job->computations);
    for (size_t i = 0; i < job->step_count; i++)
        free_step(&job->steps[i]);
    free(job->steps);
    fc_type_free(job->server_type);
    fc_type_free(job->client_state_type);
    fc_type_free(job->output_type);
    free(job);
}

const char *fc_part_key(fc_form form, fc_part part) {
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
        [FC_PART_WRITE_BACK] = "write_back",
        [FC_PART_UPDATE] = "update",
        [FC_PART_STOP] = "stop",
        [FC_PART_FIRST_CLIENT_STATE] = "initialize",
        [FC_PART_SERVER_RESULT] = "server_result",
    };
    if (form == FC_FORM_BROADCAST && part == FC_PART_CONTEXT) return "compute_server_context";
    if (form == FC_FORM_BROADCAST && part == FC_PART_CLIENT) return "client_processing";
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
    return job->steps[0].data_type;
}

const fc_type *fc_job_output_type(const fc_job *job) {
    return job->output_type;
}

const fc_type *fc_job_client_state_type(const fc_job *job) {
    return job->client_state_type;
}

size_t fc_job_step_count(const fc_job *job) {
    return job->step_count;
}

const char *fc_job_step_name(const fc_job *job, size_t step) {
    return job->steps[step].name;
}

const fc_type *fc_job_step_data_type(const fc_job *job, size_t step) {
    return job->steps[step].data_type;
}

const fc_type *fc_job_computation_type(const fc_job *job, const char *name) {
    for (size_t i = 0; i < job->computation_count; i++) {
        if (strcmp(name, job->computations[i].name) == 0) return job->computations[i].spec->type;
    }
    return NULL;
}

static void summarize_part(const fc_step *step, fc_part part, int width,
                           void (*print_line)(const char *line, void *context), void *context) {
    if (!step->parts[part]) return;
    char *line = fc_format("%-*s: %s", width, step->part_names[part],
                           fc_type_compact(step->parts[part]->type));
    print_line(line, context);
    free(line);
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
        FC_PART_WRITE_BACK,
        FC_PART_STOP,
        FC_PART_FIRST_CLIENT_STATE,
        FC_PART_SERVER_RESULT,
    };
    /* TFF pads to the form's longest name. */
    const fc_part longest =
        job->form == FC_FORM_BROADCAST ? FC_PART_CONTEXT : FC_PART_SECURE_MODULAR_SUM_MODULUS;
    size_t width = job->steps[0].name ? 0 : strlen(fc_part_key(job->form, longest));
    for (size_t i = 0; i < job->computation_count; i++)
        width = FC_MAX(width, strlen(job->computations[i].name));
    const bool has_steps = job->steps[0].name != NULL;
    for (size_t i = 0; i < job->step_count * FC_PART_COUNT; i++) {
        const fc_part part = order[i % FC_PART_COUNT];
        if (!has_steps || !fc_part_is_shared(part))
            summarize_part(&job->steps[i / FC_PART_COUNT], part, (int)width, print_line, context);
    }
    for (fc_part part = 0; has_steps && part < FC_PART_COUNT; part++) {
        if (fc_part_is_shared(part))
            summarize_part(job->steps, part, (int)width, print_line, context);
    }
}

bool fc_job_draws(const fc_job *job) {
    if (fc_job_private_steps(job)) return true;
    for (size_t i = 0; i < job->computation_count; i++) {
        if (fc_computation_draws(job->computations[i].spec)) return true;
    }
    return false;
}

bool fc_job_any_step(const fc_job *job, bool (*holds)(const fc_step *step)) {
    for (size_t i = 0; i < job->step_count; i++) {
        if (holds(&job->steps[i])) return true;
    }
    return false;
}

fc_status fc_job_find_step(const fc_job *job, fc_bytes name, size_t *index, fc_error *err) {
    if (!job->steps[0].name)
        return fc_fail(err, FC_ERR_INPUT, "there is no step %s: the job is not one of steps",
                       fc_quote(name).text);
    for (*index = 0; *index < job->step_count; ++*index) {
        if (fc_bytes_equal(name, fc_bytes_of(job->steps[*index].name))) return FC_OK;
    }
    fc_buffer names = {0};
    for (size_t i = 0; i < job->step_count; i++)
        fc_buffer_printf(&names, "%s%s", i ? ", " : "", job->steps[i].name);
    fc_error_set(err, "there is no step %s; the job has %s", fc_quote(name).text,
                 fc_buffer_text(&names));
    fc_buffer_free(&names);
    return FC_ERR_INPUT;
}

const fc_select_spec *fc_job_trained_table(const fc_job *job, size_t table) {
    for (size_t i = 0; table != FC_CLIENT_STATE_TABLE && i < job->step_count; i++) {
        const fc_select_spec *select = job->steps[i].select;
        if (select && select->table == table) return select;
    }
    return NULL;
}

/* A job whose whole type would pass a limit gets NULL here, and does not load. */
fc_type *fc_job_round_type(const fc_job *job, uint64_t absent) {
    if (job->form != FC_FORM_STEPS) return fc_type_copy(fc_job_last_step(job)->output_type);
    const char *names[FC_MAX_STEPS];
    const fc_type *fields[FC_MAX_STEPS];
    size_t count = 0;
    for (const fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (fc_step_is_before(step) || absent >> step->output_index & 1) continue;
        names[count] = step->name;
        fields[count++] = step->output_type;
    }
    fc_type *type = NULL;
    fc_error too_large;
    fc_type_new_struct(names, fields, count, &type, &too_large);
    return type;
}

fc_type *fc_job_results_type(const fc_job *job, uint64_t absent, bool is_last) {
    const fc_type *servers = is_last ? fc_job_server_result(job) : NULL;
    return servers ? fc_type_copy(servers) : fc_job_round_type(job, absent);
}
