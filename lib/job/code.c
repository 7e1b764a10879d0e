#include "job/code.h"

#include "base/digest.h"
#include "base/random.h"
#include "engine/python/bundle.h"
#include "engine/python/sources.h"
#include "job/members.h"

#include <libgen.h>

enum { MOST_THREADS = 1024 };

static fc_status read_options(json_t *object, fc_python_spec *python, fc_error *err) {
    const json_t *member = json_object_get(object, "threads");
    const json_int_t threads = member ? json_integer_value(member) : 1;
    if (threads < 1 || threads > MOST_THREADS)
        return fc_fail(err, FC_ERR_INPUT, "\"threads\" must be an integer from 1 to %d",
                       MOST_THREADS);
    python->threads = (int)threads;
    return fc_member_optional_text(object, "shard_function", &python->shard_function, err);
}

static fc_status read_includes(const json_t *list, fc_python_spec *python, fc_error *err) {
    const size_t count = json_array_size(list);
    python->includes = (char **)fc_alloc(count, sizeof *python->includes);
    for (const char *text; (text = json_string_value(json_array_get(list, python->include_count)));)
        python->includes[python->include_count++] = fc_strdup(text);
    if (!list || (json_is_array(list) && python->include_count == count)) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "\"include\" must be an array of strings");
}

/* As in Python, a link's modules lie beside the file that it leads to. */
static fc_status find_file(const fc_job_origin *origin, const char *file, fc_python_spec *python,
                           fc_error *err) {
    char *path = fc_job_resolve(origin, file);
    char *real = realpath(path, NULL);
    const fc_status status =
        real ? FC_OK : fc_fail_errno(err, FC_ERR_INPUT, "cannot find the file %s", path);
    if (real) {
        python->file = fc_strdup(strrchr(real, '/') + 1);
        python->folder = fc_strdup(dirname(real));
    }
    free(real);
    free(path);
    return status;
}

fc_status fc_code_from_json(json_t *object, const char *key, const fc_job_origin *origin,
                            fc_computation_spec *spec, fc_error *err) {
    const char *file;
    fc_status status = fc_member_text(object, key, &file, err);
    if (status == FC_OK) status = read_options(object, &spec->python, err);
    if (status != FC_OK) return status;
    if (origin->folder) {
        status = read_includes(json_object_get(object, "include"), &spec->python, err);
        return status == FC_OK ? find_file(origin, file, &spec->python, err) : status;
    }
    fc_bytes bundle;
    status = fc_job_find_graph(object, "bundle", origin, &bundle, err);
    if (status != FC_OK) return status;
    spec->python.file = fc_strdup(file);
    spec->graph = (fc_buffer){(uint8_t *)bundle.data, bundle.size, bundle.size};
    spec->borrows_graph = true;
    return fc_bundle_check(bundle, file, err);
}

static bool share_bundle(const fc_computation_spec *a, const fc_computation_spec *b) {
    if (!a->python.file || !b->python.file) return false;
    if (a->python.folder) return strcmp(a->python.folder, b->python.folder) == 0;
    return a->graph.data == b->graph.data;
}

static fc_status make_bundle(const fc_job *job, const fc_computation_spec *first, fc_buffer *bundle,
                             fc_error *err) {
    if (!first->python.folder) {
        fc_buffer_append(bundle, first->graph.data, first->graph.size);
        return FC_OK;
    }
    fc_sources sources = {.folder = first->python.folder};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < job->computation_count; i++) {
        const fc_job_part *each = &job->computations[i];
        if (!share_bundle(first, each->spec)) continue;
        status = fc_wrap(err, fc_sources_add(&sources, &each->spec->python, err), "%s", each->name);
    }
    if (status == FC_OK) fc_sources_write_bundle(&sources, bundle);
    fc_sources_free(&sources);
    return status;
}

static void list_entry_files(const fc_job *job, const fc_computation_spec *first, fc_buffer *out) {
    for (size_t i = 0; i < job->computation_count; i++) {
        const fc_computation_spec *spec = job->computations[i].spec;
        if (share_bundle(first, spec))
            fc_buffer_append(out, spec->python.file, strlen(spec->python.file) + 1);
    }
}

/* The first part of the bundle owns it. A child has one number of threads. */
static fc_status gather_bundle(fc_job *job, size_t first, fc_error *err) {
    fc_computation_spec *owner = job->computations[first].spec;
    fc_buffer bundle = {0};
    const fc_status status = make_bundle(job, owner, &bundle, err);
    if (status != FC_OK) return status;
    fc_buffer files = {0};
    list_entry_files(job, owner, &files);
    const uint64_t digest =
        fc_random_derive(fc_digest(fc_buffer_bytes(&bundle)), fc_digest(fc_buffer_bytes(&files)));
    for (size_t i = job->computation_count; i-- > first;) {
        fc_computation_spec *spec = job->computations[i].spec;
        if (!share_bundle(owner, spec)) continue;
        fc_buffer_append(&spec->python.entry_files, files.data, files.size);
        spec->graph = bundle;
        spec->borrows_graph = spec != owner;
        spec->family = fc_random_derive(digest, (uint64_t)spec->python.threads) | 1;
    }
    fc_buffer_free(&files);
    return FC_OK;
}

fc_status fc_job_gather_code(fc_job *job, fc_error *err) {
    uint64_t families[FC_ENGINE_COUNT] = {0};
    for (size_t i = 0; i < job->computation_count; i++) {
        const fc_computation_spec *spec = job->computations[i].spec;
        if (spec->python.file) {
            const fc_status status = spec->family ? FC_OK : gather_bundle(job, i, err);
            if (status != FC_OK) return status;
        } else if (fc_engine_of(spec)->find_code) {
            families[spec->engine] =
                fc_random_derive(families[spec->engine], fc_computation_digest(spec));
        }
    }
    for (size_t i = 0; i < job->computation_count; i++) {
        fc_computation_spec *spec = job->computations[i].spec;
        if (!spec->family) spec->family = families[spec->engine];
    }
    return FC_OK;
}
