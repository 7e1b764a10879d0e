#include "session.h"

#include "base/memory.h"
#include "base/text.h"
#include "tensors.h"

/* A ConfigProto with intra_op_parallelism_threads = 1 and inter_op_parallelism_threads = -1, which
 * runs everything on the caller's thread. That is several times faster for small graphs, and the
 * order of a sum then does not depend on the number of cores. */
static const uint8_t one_thread[] = {0x10, 0x01, 0x28, 0xFF, 0xFF, 0xFF, 0xFF,
                                     0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x01};

struct fc_session {
    TF_Status *status;
    TF_Graph *graph;
    TF_Session *running; /* NULL until a call needs it. */
    bool keeps_state;
    fc_buffer steps, feeds, fetches; /* TF_Output */
};

static fc_status check(const fc_session *self, fc_status failure, fc_error *err) {
    if (TF_GetCode(self->status) == TF_OK) return FC_OK;
    /* Later lines trace the failure through generated names. */
    const char *message = TF_Message(self->status);
    const char *trace = strstr(message, "\n\t [[");
    const size_t size = trace ? (size_t)(trace - message) : strlen(message);
    return fc_fail(err, failure, "TensorFlow: %.*s", (int)FC_MIN(size, sizeof *err), message);
}

static fc_status import_graph(fc_session *self, fc_bytes graph_def, fc_error *err) {
    const TF_Buffer buffer = {.data = graph_def.data, .length = graph_def.size};
    TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(self->graph, &buffer, options, self->status);
    TF_DeleteImportGraphDefOptions(options);
    return check(self, FC_ERR_INPUT, err);
}

static fc_status find_operations(const fc_session *self, const fc_buffer *names, int least_outputs,
                                 fc_buffer *found, fc_error *err) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_bytes, names); i++) {
        const fc_bytes name = FC_ITEMS(const fc_bytes, names)[i];
        char *text = fc_strndup(name.size ? (const char *)name.data : "", name.size);
        TF_Operation *operation = TF_GraphOperationByName(self->graph, text);
        free(text);
        if (!operation || TF_OperationNumOutputs(operation) < least_outputs)
            return fc_fail(err, FC_ERR_INPUT, "the graph lacks %s", fc_quote(name).text);
        *FC_PUSH(TF_Output, found) = (TF_Output){operation, 0};
    }
    return FC_OK;
}

fc_status fc_session_new(const fc_graph_file *file, fc_session **out, fc_error *err) {
    fc_session *self = fc_alloc(1, sizeof *self);
    self->status = TF_NewStatus();
    self->graph = TF_NewGraph();
    self->keeps_state = file->keeps_state;
    fc_status status = import_graph(self, file->graph_def, err);
    if (status == FC_OK) status = find_operations(self, &file->steps, 0, &self->steps, err);
    if (status == FC_OK) status = find_operations(self, &file->feeds, 1, &self->feeds, err);
    if (status == FC_OK) status = find_operations(self, &file->fetches, 1, &self->fetches, err);
    *out = status == FC_OK ? self : NULL;
    if (status != FC_OK) fc_session_free(self);
    return status;
}

static fc_status start(fc_session *self, fc_error *err) {
    if (self->running) return FC_OK;
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, one_thread, sizeof one_thread, self->status);
    if (TF_GetCode(self->status) == TF_OK)
        self->running = TF_NewSession(self->graph, options, self->status);
    TF_DeleteSessionOptions(options);
    return check(self, FC_ERR_SYSTEM, err);
}

static void stop(fc_session *self) {
    if (self->running) TF_DeleteSession(self->running, self->status);
    self->running = NULL;
}

void fc_session_free(fc_session *session) {
    if (!session) return;
    stop(session);
    TF_DeleteGraph(session->graph);
    TF_DeleteStatus(session->status);
    fc_buffer_free(&session->steps);
    fc_buffer_free(&session->feeds);
    fc_buffer_free(&session->fetches);
    free(session);
}

/* Runs `step` or, if that is NULL, the fetches. */
static fc_status run(fc_session *self, const fc_buffer *fed, const TF_Operation *step,
                     fc_buffer *fetched, fc_error *err) {
    const size_t count = step ? 0 : FC_ITEM_COUNT(TF_Output, &self->fetches);
    TF_SessionRun(self->running, NULL, FC_ITEMS(TF_Output, &self->feeds),
                  FC_ITEMS(TF_Tensor *, fed), (int)FC_ITEM_COUNT(TF_Output, &self->feeds),
                  FC_ITEMS(TF_Output, &self->fetches),
                  fc_buffer_extend(fetched, count * sizeof(TF_Tensor *)), (int)count, &step,
                  step ? 1 : 0, NULL, self->status);
    return check(self, FC_ERR_COMPUTE, err);
}

fc_status fc_session_run(fc_session *session, const fc_buffer *fed, fc_buffer *fetched,
                         fc_error *err) {
    if (session->fetches.size == 0) return FC_OK; /* As in TFF, even if the graph has effects. */
    fc_status status = start(session, err);
    for (size_t i = 0; status == FC_OK && i < FC_ITEM_COUNT(TF_Output, &session->steps); i++)
        status = run(session, fed, FC_ITEMS(TF_Output, &session->steps)[i].oper, fetched, err);
    if (status == FC_OK) status = run(session, fed, NULL, fetched, err);
    if (session->keeps_state) stop(session);
    return status;
}
