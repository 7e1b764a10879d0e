#include "formats/json/guess.h"

#include "formats/json/leaf.h"
#include "formats/json/members.h"
#include "formats/json/observer.h"
#include "formats/json/records.h"

static fc_status observe_row(void *context, fc_json_scanner *scanner, fc_error *err) {
    const fc_status status = fc_json_observe_row(context, scanner, err);
    if (status != FC_OK || !fc_json_observer_so_far(context)->fault) return status;
    return fc_fail(err, FC_ERR_INPUT,
                   "the rows have more than %d different keys, too many to guess their type",
                   FC_MAX_GUESSED_KEYS);
}

fc_status fc_json_fields_guess(const fc_client_source *source, fc_buffer *guesses, fc_error *err) {
    fc_json_file file = {0};
    fc_json_observer *observer = fc_json_observer_new("");
    fc_status status = fc_json_file_open(source, &file, err);
    if (status == FC_OK)
        status = fc_json_file_visit(&file, &(fc_json_visitor){observe_row, NULL, observer}, err);
    status = fc_json_file_close(&file, status, err);
    if (status == FC_OK)
        fc_survey_guess_fields(fc_json_observer_finish(observer), fc_source_name(source), guesses);
    fc_json_observer_free(observer);
    return status;
}

typedef struct client_survey {
    fc_json_observer *observer;
    fc_json_members *members;
    fc_column *ids;
    bool is_by_column; /* Each client's data is an object of arrays of one length. */
} client_survey;

static bool holds_columns(const fc_survey *data) {
    const size_t count = data->kind == FC_SURVEY_STRUCT ? fc_survey_child_count(data) : 0;
    for (size_t i = 0; i < count; i++) {
        const fc_survey *field = fc_survey_child(data, i);
        if (field->kind != FC_SURVEY_ARRAY || field->has_missing || field->fault ||
            field->last_length != fc_survey_child(data, 0)->last_length)
            return false;
    }
    return count > 0 && !data->has_missing;
}

static fc_status observe_data(void *context, fc_json_scanner *scanner, fc_error *err) {
    client_survey *survey = context;
    const fc_status status = fc_json_observe(survey->observer, scanner, err);
    survey->is_by_column =
        survey->is_by_column && holds_columns(fc_json_observer_so_far(survey->observer));
    return status;
}

static fc_status observe_member(void *context, size_t index, fc_json_scanner *scanner,
                                fc_error *err) {
    return index == FC_JSON_CLIENT_DATA ? observe_data(context, scanner, err)
                                        : fc_json_skip_value(scanner, err);
}

static fc_status observe_client(void *context, fc_json_scanner *scanner, fc_error *err) {
    const client_survey *survey = context;
    size_t found;
    const fc_status status =
        fc_json_members_scan(survey->members, scanner, observe_member, context, &found, err);
    if (status != FC_OK || found == 2) return status;
    return fc_json_refuse_client(survey->members, err);
}

static fc_status drop_id(void *context, fc_error *err) {
    (void)err;
    fc_column_truncate(((client_survey *)context)->ids, 0);
    return FC_OK;
}

static fc_status guess_client_type(const fc_client_source *source, fc_json_layout layout,
                                   fc_field_guess *out, fc_error *err) {
    fc_json_file file = {0};
    client_survey survey = {fc_json_observer_new("data"), fc_json_members_of_client(),
                            fc_column_new_texts(), .is_by_column = true};
    fc_status status = fc_json_file_open(source, &file, err);
    if (status == FC_OK && fc_json_file_is_leaf(&file, layout))
        status = fc_json_leaf_visit(&file, survey.ids,
                                    &(fc_json_visitor){observe_data, drop_id, &survey}, err);
    else if (status == FC_OK)
        status = fc_json_file_visit(&file, &(fc_json_visitor){observe_client, NULL, &survey}, err);
    status = fc_json_file_close(&file, status, err);
    const fc_survey *data = fc_json_observer_finish(survey.observer);
    if (status == FC_OK)
        status = fc_survey_guess_client_type(data, survey.is_by_column && holds_columns(data),
                                             fc_source_name(source), out, err);
    fc_column_free(survey.ids);
    fc_json_members_free(survey.members);
    fc_json_observer_free(survey.observer);
    return status;
}

fc_status fc_jsonl_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                     fc_error *err) {
    return guess_client_type(file, FC_JSON_LINES, out, err);
}

fc_status fc_leaf_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                    fc_error *err) {
    return guess_client_type(file, FC_JSON_LEAF, out, err);
}

fc_status fc_json_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                    fc_error *err) {
    return guess_client_type(file, FC_JSON_ANY_LAYOUT, out, err);
}
