/* The tensorflow engine: a computation that feeds each call's arguments to an exported graph. */
#include "engine/child/module.h"
#include "base/random.h"
#include "engine/child/protocol.h"
#include "feeds.h"
#include "fetches.h"
#include "session.h"
#include "tensors.h"

#include <dlfcn.h>
#include <malloc.h>

typedef struct argument {
    fc_buffer tensors;
    uint64_t digest; /* Of the shared value that the tensors show and of its addresses, or 0. */
} argument;

typedef struct computation {
    fc_computation base;
    const fc_type *type;
    fc_session *session;
    argument arguments[FC_MAX_ARGUMENTS];
    size_t argument_count;
    bool is_version_1, writes_to_feeds;
    size_t draw_words;
    fc_buffer randomness, fetched;
    fc_buffer fed; /* Borrows the tensors of `randomness` and `arguments`. */
} computation;

static uint64_t with_addresses(uint64_t digest, const fc_column *column) {
    for (size_t i = 0; i < column->child_count; i++)
        digest = with_addresses(digest, &column->children[i]);
    return fc_random_derive(digest, (uintptr_t)column->data.data);
}

/* A context's tensors serve call after call, for as long as it lies in the same place. */
static void feed_argument(computation *self, const fc_calls *calls, size_t index, size_t call) {
    const fc_argument *given = &calls->arguments[index];
    argument *held = &self->arguments[index];
    const bool is_kept = given->shared && given->digest && !self->writes_to_feeds;
    const uint64_t digest = is_kept ? with_addresses(given->digest, given->column) : 0;
    if (!digest || digest != held->digest || self->argument_count != calls->argument_count) {
        fc_tensors_clear(&held->tensors);
        fc_feeds_add(&held->tensors,
                     fc_host_argument_type(self->type, index, calls->argument_count), given->column,
                     given->first + (given->shared ? 0 : call));
        if (self->writes_to_feeds) fc_feeds_stop_borrowing(&held->tensors);
        held->digest = digest;
    }
    fc_buffer_append(&self->fed, held->tensors.data, held->tensors.size);
}

static void feed_randomness(computation *self, const fc_calls *calls, size_t call) {
    fc_buffer *tensors = &self->randomness;
    fc_tensors_clear(tensors);
    if (self->is_version_1) {
        uint64_t word;
        fc_calls_draw(calls, call, &word, 1);
        fc_feeds_add_int64(tensors, (int64_t)word);
    } else {
        fc_feeds_add_int64(tensors, calls->seeds ? (int64_t)calls->seeds[call] : 0);
        uint64_t *words = (uint64_t *)fc_feeds_add_int64s(tensors, self->draw_words);
        fc_calls_draw(calls, call, words, self->draw_words);
    }
    fc_buffer_append(&self->fed, tensors->data, tensors->size);
}

static fc_status make_call(computation *self, const fc_calls *calls, size_t call,
                           fc_column *results, fc_error *err) {
    self->fed.size = 0;
    feed_randomness(self, calls, call);
    for (size_t i = 0; i < calls->argument_count; i++)
        feed_argument(self, calls, i, call);
    self->argument_count = calls->argument_count;

    fc_status status = fc_session_run(self->session, &self->fed, &self->fetched, err);
    if (status == FC_OK) status = fc_fetches_read(&self->fetched, results, err);
    fc_tensors_clear(&self->fetched);
    return status;
}

static fc_status map(fc_computation *base, const fc_calls *calls, fc_column *results,
                     fc_failures *failures, size_t *done, fc_error *err) {
    for (*done = 0; *done < calls->count;) {
        const fc_status status = make_call((computation *)base, calls, *done, results, err);
        if (status == FC_ERR_COMPUTE)
            fc_failures_add(failures, *done, err->message);
        else if (status != FC_OK)
            return status;
        ++*done;
        if (status != FC_OK && calls->stop_at_failure) break;
        if (calls->byte_budget && fc_column_bytes(results) > calls->byte_budget) break;
    }
    return FC_OK;
}

static void free_tensors(fc_buffer *tensors) {
    fc_tensors_clear(tensors);
    fc_buffer_free(tensors);
}

static void close_computation(fc_computation *base) {
    computation *self = (computation *)base;
    fc_session_free(self->session);
    for (size_t i = 0; i < FC_MAX_ARGUMENTS; i++)
        free_tensors(&self->arguments[i].tensors);
    free_tensors(&self->randomness);
    free_tensors(&self->fetched);
    fc_buffer_free(&self->fed);
    free(self);
}

static fc_status check_counts(const fc_graph_file *file, const fc_type *type, fc_error *err) {
    const fc_type *parameter = fc_type_parameter(type);
    const size_t feeds = (file->is_version_1 ? 1 : 2) + (parameter ? fc_feeds_count(parameter) : 0);
    if (FC_ITEM_COUNT(fc_bytes, &file->feeds) == feeds &&
        FC_ITEM_COUNT(fc_bytes, &file->fetches) == fc_fetches_count(fc_type_result(type)))
        return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the graph's feeds and fetches do not match its type");
}

/* TensorFlow 2.19 logs through Abseil, but does not pass TF_CPP_MIN_LOG_LEVEL on to it. */
static void apply_log_level(void) {
    const char *level = getenv("TF_CPP_MIN_LOG_LEVEL");
    void (*set_level)(int);
    *(void **)&set_level = dlsym(RTLD_DEFAULT, FC_SET_MIN_LOG_LEVEL);
    if (level && set_level) set_level((int)strtol(level, NULL, 10));
}

/* A step of training frees and allocates tensors of the model's size. malloc would hand those back
 * to the kernel each time, until it had raised these limits to the same values by itself. */
static void keep_freed_tensors(void) {
    mallopt(M_MMAP_THRESHOLD, 32 * FC_MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * FC_MIB);
}

static fc_status open_computation(const fc_computation_spec *spec, fc_computation **out,
                                  fc_error *err) {
    *out = NULL;
    apply_log_level();
    keep_freed_tensors();
    fc_graph_file file;
    fc_session *session = NULL;
    fc_status status = fc_graph_file_read(fc_buffer_bytes(&spec->graph), spec->type, &file, err);
    if (status == FC_OK) status = check_counts(&file, spec->type, err);
    if (status == FC_OK) status = fc_session_new(&file, &session, err);
    fc_graph_file_free(&file);
    if (status != FC_OK) return status;

    computation *self = fc_alloc(1, sizeof *self);
    *self = (computation){.base = {.map = map, .close = close_computation},
                          .type = spec->type,
                          .session = session,
                          .is_version_1 = file.is_version_1,
                          .writes_to_feeds = file.writes_to_feeds,
                          .draw_words = file.draw_words};
    fc_versions_add(&self->base.versions, "TensorFlow", TF_Version());
    *out = &self->base;
    return FC_OK;
}

const fc_host_module fc_module = {FC_VERSION, open_computation};
