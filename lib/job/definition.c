/* Reads a definition, and lowers its form to steps. */
#include "job/definition.h"

#include "base/text.h"
#include "job/check.h"
#include "job/members.h"

#include <strings.h>

const char *const fc_form_names[] = {
    [FC_FORM_BROADCAST] = "broadcast",
    [FC_FORM_MAPREDUCE] = "mapreduce",
    [FC_FORM_STEPS] = "steps",
};

static fc_status check_keys(json_t *root, fc_form form, fc_error *err) {
    const char *keys[FC_MAX_STEP_KEYS + 8] = {"format", "form", "server_data_label",
                                              "client_data_label"};
    size_t count = 4;
    if (form == FC_FORM_STEPS)
        keys[count++] = "steps";
    else
        count += fc_step_list_keys(form, keys + count);
    if (form != FC_FORM_BROADCAST) {
        keys[count++] = "initialize";
        keys[count++] = "stop";
        keys[count++] = "client_state";
    }
    return fc_members_check(root, keys, count, err);
}

static fc_status read_header(json_t *root, fc_job *job, fc_error *err) {
    /* A later format may have other keys, so this comes before any complaint about them. */
    const json_t *format = json_object_get(root, "format");
    if (format && json_number_value(format) != FC_JOB_FORMAT)
        return fc_fail(err, FC_ERR_INPUT, "this fedcast reads only \"format\": %d", FC_JOB_FORMAT);
    size_t form;
    fc_status status =
        fc_member_choice(root, "form", fc_form_names, FC_COUNT_OF(fc_form_names), &form, err);
    if (status != FC_OK) return status;
    job->form = (fc_form)form;
    status = check_keys(root, job->form, err);
    if (status != FC_OK) return status;
    if (!format) return fc_fail(err, FC_ERR_INPUT, "\"format\": %d is missing", FC_JOB_FORMAT);
    status = fc_member_optional_text(root, "server_data_label", &job->server_data_label, err);
    if (status != FC_OK) return status;
    return fc_member_optional_text(root, "client_data_label", &job->client_data_label, err);
}

static fc_status make_steps(json_t *list, fc_job *job, fc_error *err) {
    const size_t count = job->form == FC_FORM_STEPS ? json_array_size(list) : 1;
    if (count == 0 || count > FC_MAX_STEPS)
        return fc_fail(err, FC_ERR_INPUT, "\"steps\" must be an array of 1 to %d steps",
                       FC_MAX_STEPS);
    job->steps = fc_alloc(count, sizeof *job->steps);
    job->step_count = count;
    job->computations = fc_alloc(count * FC_PART_COUNT, sizeof *job->computations);
    for (size_t i = 0; i < count; i++)
        job->steps[i] = (fc_step){.job = job, .every = 1};
    return FC_OK;
}

static fc_status read_client_state(json_t *object, const fc_job_origin *origin, fc_job *job,
                                   fc_error *err) {
    static const char *const keys[] = {"initialize"};
    fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status == FC_OK)
        status =
            fc_step_read_part(object, origin, job, job->steps, FC_PART_FIRST_CLIENT_STATE, err);
    if (status != FC_OK || fc_job_shared_part(job, FC_PART_FIRST_CLIENT_STATE)) return status;
    return fc_fail(err, FC_ERR_INPUT, "\"initialize\" is missing");
}

static fc_status read_shared_parts(json_t *root, const fc_job_origin *origin, fc_job *job,
                                   fc_error *err) {
    fc_step *first = job->steps;
    json_t *client_state = json_object_get(root, "client_state");
    fc_status status = fc_step_read_part(root, origin, job, first, FC_PART_INITIALIZE, err);
    if (status == FC_OK) status = fc_step_read_part(root, origin, job, first, FC_PART_STOP, err);
    if (status == FC_OK && client_state)
        status = fc_wrap(err, read_client_state(client_state, origin, job, err), "client_state");
    for (fc_part part = 0; part < FC_PART_COUNT; part++) {
        for (size_t i = 1; fc_part_is_shared(part) && i < job->step_count; i++) {
            job->steps[i].parts[part] = first->parts[part];
            job->steps[i].part_names[part] = first->part_names[part];
        }
    }
    first->uses_client_state = client_state && job->form == FC_FORM_MAPREDUCE;
    return status;
}

/* A name is a field of the output, a column of a CSV file, and the STEP of STEP=FILE. */
static fc_status read_step_name(json_t *object, const fc_job *job, fc_step *step, fc_error *err) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-0123456789";
    const char *name;
    const fc_status status = fc_member_text(object, "name", &name, err);
    if (status != FC_OK) return status;
    if (name[strspn(name, allowed)] || strlen(name) > FC_MAX_STEP_NAME_BYTES)
        return fc_fail(err, FC_ERR_INPUT, "the name %s must be 1 to %d letters, digits, '_' or '-'",
                       fc_quote(fc_bytes_of(name)).text, FC_MAX_STEP_NAME_BYTES);
    for (const fc_step *earlier = job->steps; earlier < step; earlier++) {
        if (strcasecmp(earlier->name, name) == 0)
            return fc_fail(err, FC_ERR_INPUT, "an earlier step is called %s too", earlier->name);
    }
    step->name = fc_strdup(name);
    return FC_OK;
}

static fc_status read_step(json_t *object, const fc_job_origin *origin, fc_job *job, fc_step *step,
                           fc_error *err) {
    const char *keys[FC_MAX_STEP_KEYS + 3] = {"name", "every", "uses_client_state"};
    fc_status status =
        fc_members_check(object, keys, 3 + fc_step_list_keys(job->form, keys + 3), err);
    if (status == FC_OK) status = read_step_name(object, job, step, err);
    if (status == FC_OK)
        status = fc_member_flag(object, "uses_client_state", &step->uses_client_state, err);
    if (status != FC_OK) return status;
    if (step->uses_client_state && !step->parts[FC_PART_FIRST_CLIENT_STATE])
        return fc_fail(err, FC_ERR_INPUT,
                       "it uses the clients' state, but the job has no \"client_state\"");
    const json_t *every = json_object_get(object, "every");
    if (every) step->every = json_integer_value(every);
    if (step->every < 1 || step->every > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "\"every\" must be an integer from 1 to %d", INT32_MAX);
    return fc_step_from_json(object, origin, job, step, err);
}

static bool runs_always(const fc_step *step) {
    return step->every == 1;
}

static bool uses_client_state(const fc_step *step) {
    return step->uses_client_state;
}

static fc_status read_steps(json_t *list, const fc_job_origin *origin, fc_job *job, fc_error *err) {
    for (size_t i = 0; i < job->step_count; i++) {
        fc_step *step = &job->steps[i];
        const fc_status status = read_step(json_array_get(list, i), origin, job, step, err);
        if (status == FC_OK) continue;
        return step->name ? fc_wrap(err, status, "step %s", step->name)
                          : fc_wrap(err, status, "steps[%zu]", i);
    }
    if (!fc_job_any_step(job, runs_always))
        return fc_fail(err, FC_ERR_INPUT, "some step must run in every round, without \"every\"");
    if (fc_job_shared_part(job, FC_PART_FIRST_CLIENT_STATE) &&
        !fc_job_any_step(job, uses_client_state))
        return fc_fail(err, FC_ERR_INPUT,
                       "there is a \"client_state\", but no step has \"uses_client_state\": true");
    return FC_OK;
}

fc_status fc_job_from_json(json_t *root, const fc_job_origin *origin, fc_job **out, fc_error *err) {
    fc_job *job = fc_alloc(1, sizeof *job);
    json_t *list = json_object_get(root, "steps");
    fc_status status = read_header(root, job, err);
    if (status == FC_OK) status = make_steps(list, job, err);
    if (status == FC_OK) status = read_shared_parts(root, origin, job, err);
    if (status == FC_OK)
        status = job->form == FC_FORM_STEPS ? read_steps(list, origin, job, err)
                                            : fc_step_from_json(root, origin, job, job->steps, err);
    if (status == FC_OK) status = fc_job_check_types(job, err);
    *out = status == FC_OK ? job : NULL;
    if (status != FC_OK) fc_job_free(job);
    return status;
}
