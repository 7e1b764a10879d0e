/* Reads a definition, and lowers its form to steps. */
#include "job/definition.h"

#include "base/text.h"
#include "job/check.h"
#include "job/code.h"
#include "job/members.h"

#include <strings.h>

const char *const fc_form_names[] = {
    [FC_FORM_BROADCAST] = "broadcast",
    [FC_FORM_MAPREDUCE] = "mapreduce",
    [FC_FORM_STEPS] = "steps",
};

static fc_status check_keys(json_t *root, fc_form form, fc_error *err) {
    const char *keys[FC_MAX_STEP_KEYS + 9] = {"format", "form", "server_data_label",
                                              "client_data_label"};
    size_t count = 4;
    if (form == FC_FORM_STEPS)
        keys[count++] = "steps";
    else
        count += fc_step_list_keys(form, keys + count);
    if (form != FC_FORM_STEPS) keys[count++] = "before";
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

/* The object that has the keys of a step that is in no `before`. */
static json_t *owner_object(json_t *root, const fc_job *job, size_t index) {
    return job->form == FC_FORM_STEPS ? json_array_get(json_object_get(root, "steps"), index)
                                      : root;
}

static size_t count_before(const json_t *owner) {
    return json_array_size(json_object_get(owner, "before"));
}

static fc_status make_steps(json_t *root, fc_job *job, fc_error *err) {
    const size_t owners =
        job->form == FC_FORM_STEPS ? json_array_size(json_object_get(root, "steps")) : 1;
    if (owners == 0 || owners > FC_MAX_STEPS)
        return fc_fail(err, FC_ERR_INPUT, "\"steps\" must be an array of 1 to %d steps",
                       FC_MAX_STEPS);
    size_t count = owners;
    for (size_t i = 0; i < owners; i++)
        count += count_before(owner_object(root, job, i));
    if (count > FC_MAX_STEPS)
        return fc_fail(err, FC_ERR_INPUT,
                       "with those in \"before\" the job has %zu steps, and the limit is %d", count,
                       FC_MAX_STEPS);
    job->output_count = owners;
    job->steps = fc_alloc(count, sizeof *job->steps);
    job->step_count = count;
    job->computations = fc_alloc(count * FC_PART_COUNT, sizeof *job->computations);
    fc_step *step = job->steps;
    for (size_t i = 0; i < owners; i++) {
        const fc_step *owner = step + count_before(owner_object(root, job, i));
        while (step <= owner)
            *step++ = (fc_step){.job = job, .every = 1, .owner = owner, .output_index = i};
    }
    return FC_OK;
}

static fc_status read_client_state(json_t *object, const fc_job_origin *origin, fc_job *job,
                                   fc_error *err) {
    static const char *const keys[] = {"initialize"};
    const fc_status status = fc_members_check(object, keys, FC_COUNT_OF(keys), err);
    if (status != FC_OK) return status;
    return fc_step_read_part(object, origin, job, job->steps, FC_PART_FIRST_CLIENT_STATE, err);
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
    for (const fc_step *other = job->steps; other < job->steps + job->step_count; other++) {
        if (other->name && strcasecmp(other->name, name) == 0)
            return fc_fail(err, FC_ERR_INPUT, "%s is called %s too",
                           other < step ? "an earlier step" : "the step that it comes before",
                           other->name);
    }
    step->name = fc_strdup(name);
    return FC_OK;
}

static fc_status name_place(const fc_step *step, const char *list, size_t index, fc_status status,
                            fc_error *err) {
    return step->name ? fc_wrap(err, status, "step %s", step->name)
                      : fc_wrap(err, status, "%s[%zu]", list, index);
}

static fc_status read_step_before(json_t *object, const fc_job_origin *origin, fc_job *job,
                                  fc_step *step, fc_error *err) {
    const char *keys[FC_MAX_STEP_KEYS + 2] = {"name", "keeps"};
    step->every = step->owner->every;
    step->uses_client_state = step->owner->uses_client_state;
    fc_status status =
        fc_members_check(object, keys, 2 + fc_step_list_keys(FC_FORM_STEPS, keys + 2), err);
    if (status == FC_OK) status = read_step_name(object, job, step, err);
    if (status == FC_OK) status = fc_member_flag(object, "keeps", &step->keeps, err);
    if (status == FC_OK) status = fc_step_from_json(object, origin, job, step, err);
    if (status != FC_OK) return status;
    if (step->parts[FC_PART_WRITE_BACK] || step->fold->allows_non_finite_state)
        return fc_fail(err, FC_ERR_INPUT,
                       "a step in \"before\" changes neither the state nor a table, so it has no "
                       "\"write_back\" or \"allow_non_finite_state\"");
    return FC_OK;
}

/* Reads the parts of a step, and those of the steps in its `before`. */
static fc_status read_parts(json_t *object, const fc_job_origin *origin, fc_job *job,
                            fc_step *owner, fc_error *err) {
    json_t *list = json_object_get(object, "before");
    if (list && !json_is_array(list))
        return fc_fail(err, FC_ERR_INPUT, "\"before\" must be an array of steps");
    const size_t count = json_array_size(list);
    for (size_t i = 0; i < count; i++) {
        fc_step *step = owner - count + i;
        const fc_status status = read_step_before(json_array_get(list, i), origin, job, step, err);
        if (status != FC_OK) return name_place(step, "before", i, status, err);
    }
    return fc_step_from_json(object, origin, job, owner, err);
}

static fc_status read_step(json_t *object, const fc_job_origin *origin, fc_job *job, fc_step *step,
                           bool has_client_state, fc_error *err) {
    const char *keys[FC_MAX_STEP_KEYS + 4] = {"name", "every", "uses_client_state", "before"};
    fc_status status =
        fc_members_check(object, keys, 4 + fc_step_list_keys(job->form, keys + 4), err);
    if (status == FC_OK) status = read_step_name(object, job, step, err);
    if (status == FC_OK)
        status = fc_member_flag(object, "uses_client_state", &step->uses_client_state, err);
    if (status != FC_OK) return status;
    if (step->uses_client_state && !has_client_state)
        return fc_fail(err, FC_ERR_INPUT,
                       "it uses the clients' state, but the job has no \"client_state\"");
    const json_t *every = json_object_get(object, "every");
    if (every) step->every = json_integer_value(every);
    if (step->every < 1 || step->every > INT32_MAX)
        return fc_fail(err, FC_ERR_INPUT, "\"every\" must be an integer from 1 to %d", INT32_MAX);
    return read_parts(object, origin, job, step, err);
}

static bool runs_always(const fc_step *step) {
    return step->every == 1;
}

static bool uses_client_state(const fc_step *step) {
    return step->uses_client_state;
}

static fc_status read_steps(json_t *root, const fc_job_origin *origin, fc_job *job, fc_error *err) {
    const bool has_client_state = json_object_get(root, "client_state") != NULL;
    for (fc_step *step = job->steps; step < job->steps + job->step_count; step++) {
        if (fc_step_is_before(step)) continue;
        const fc_status status = read_step(owner_object(root, job, step->output_index), origin, job,
                                           step, has_client_state, err);
        if (status != FC_OK) return name_place(step, "steps", step->output_index, status, err);
    }
    if (!fc_job_any_step(job, runs_always))
        return fc_fail(err, FC_ERR_INPUT, "some step must run in every round, without \"every\"");
    if (has_client_state && !fc_job_any_step(job, uses_client_state))
        return fc_fail(err, FC_ERR_INPUT,
                       "there is a \"client_state\", but no step has \"uses_client_state\": true");
    return FC_OK;
}

/* A BroadcastForm or MapReduceForm. As TFF has them, they need no names for steps. */
static fc_status read_form(json_t *root, const fc_job_origin *origin, fc_job *job, fc_error *err) {
    fc_step *step = &job->steps[job->step_count - 1];
    if (job->step_count > 1 || json_object_get(root, "server_result"))
        step->name = fc_strdup("main");
    step->uses_client_state = json_object_get(root, "client_state") != NULL;
    return read_parts(root, origin, job, step, err);
}

fc_status fc_job_from_json(json_t *root, const fc_job_origin *origin, fc_job **out, fc_error *err) {
    fc_job *job = fc_alloc(1, sizeof *job);
    fc_status status = read_header(root, job, err);
    if (status == FC_OK) status = make_steps(root, job, err);
    if (status == FC_OK) status = read_shared_parts(root, origin, job, err);
    if (status == FC_OK)
        status = job->form == FC_FORM_STEPS ? read_steps(root, origin, job, err)
                                            : read_form(root, origin, job, err);
    if (status == FC_OK) status = fc_job_check_types(job, err);
    if (status == FC_OK) status = fc_job_gather_code(job, err);
    *out = status == FC_OK ? job : NULL;
    if (status != FC_OK) fc_job_free(job);
    return status;
}
