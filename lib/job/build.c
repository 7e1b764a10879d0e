/* Jobs built in C. They become a definition first, so they meet the very checks that a file does.
 */
#include "base/text.h"
#include "job/definition.h"

struct fc_job_computation {
    json_t *definition;
};

static fc_status set_text(json_t *object, const char *key, const char *text, fc_error *err) {
    if (text && json_object_set_new(object, key, json_string(text)) == 0) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "%s and its value must be UTF-8 text",
                   fc_quote(fc_bytes_of(key)).text);
}

static json_t *begin(const fc_type *type, const fc_engine *engine) {
    return json_pack("{ss ss}", "type", fc_type_compact(type), "engine", engine->name);
}

/* Takes `definition`, and passes `status` on. */
static fc_status finish(json_t *definition, fc_status status, fc_job_computation **out) {
    *out = NULL;
    if (status != FC_OK) {
        json_decref(definition);
        return status;
    }
    *out = fc_alloc(1, sizeof **out);
    (*out)->definition = definition;
    return FC_OK;
}

fc_status fc_job_computation_new_sql(const fc_type *type, const char *query,
                                     fc_job_computation **out, fc_error *err) {
    json_t *definition = begin(type, &fc_sql_engine);
    return finish(definition, set_text(definition, "query", query, err), out);
}

fc_status fc_job_computation_new_sql_tables(const fc_type *type, const char *const *tables,
                                            const char *const *queries, size_t count,
                                            fc_job_computation **out, fc_error *err) {
    json_t *definition = begin(type, &fc_sql_engine);
    json_t *by_table = json_object();
    json_object_set_new(definition, "query", by_table);
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < count; i++) {
        if (json_object_get(by_table, tables[i]))
            status = fc_fail(err, FC_ERR_INPUT, "the table %s has two queries",
                             fc_quote(fc_bytes_of(tables[i])).text);
        else
            status = set_text(by_table, tables[i], queries[i], err);
    }
    return finish(definition, status, out);
}

fc_status fc_job_computation_new_native(const fc_type *type, const char *library,
                                        const char *symbol, fc_job_computation **out,
                                        fc_error *err) {
    json_t *definition = begin(type, &fc_native_engine);
    fc_status status = set_text(definition, "library", library, err);
    if (status == FC_OK) status = set_text(definition, "symbol", symbol, err);
    return finish(definition, status, out);
}

void fc_job_computation_free(fc_job_computation *computation) {
    if (computation) json_decref(computation->definition);
    free(computation);
}

fc_status fc_job_new_broadcast(const fc_job_computation *compute_server_context,
                               const fc_job_computation *client_processing,
                               const char *server_data_label, const char *client_data_label,
                               fc_job **out, fc_error *err) {
    *out = NULL;
    json_t *root =
        json_pack("{si ss sO* sO*}", "format", FC_JOB_FORMAT, "form",
                  fc_form_names[FC_FORM_BROADCAST], "compute_server_context",
                  compute_server_context ? compute_server_context->definition : NULL,
                  "client_processing", client_processing ? client_processing->definition : NULL);
    fc_status status = FC_OK;
    if (server_data_label) status = set_text(root, "server_data_label", server_data_label, err);
    if (status == FC_OK && client_data_label)
        status = set_text(root, "client_data_label", client_data_label, err);
    if (status == FC_OK) status = fc_job_from_local_json(root, ".", out, err);
    json_decref(root);
    return status;
}
