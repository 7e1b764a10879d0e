/* The python engine's row: its child is the user's interpreter, running fedcast/_child. */
#include "base/file.h"
#include "engine/child/hosted.h"
#include "engine/child/paths.h"
#include "engine/python/bundle.h"
#include "engine/registry.h"

#include <libgen.h>

static fc_status find_script(const fc_computation_spec *spec, const fc_engine_policy *policy,
                             char **path, fc_error *err) {
    (void)spec;
    if (!policy->allow_python)
        return fc_fail(err, FC_ERR_UNEQUIPPED,
                       "this worker may not run Python code; start it as "
                       "`fedcast worker --allow-python`");
    char *program = NULL;
    fc_status status = fc_hosted_find_program(&program, err);
    if (status != FC_OK) return status;
    char *script = fc_format("%s/fedcast-python/_child/__main__.py", dirname(program));
    *path = realpath(script, NULL);
    if (!*path) status = fc_fail_errno(err, FC_ERR_UNEQUIPPED, "the python engine (%s)", script);
    free(script);
    free(program);
    return status;
}

/* These decide a result's bits, so the job sets them, whatever the worker's environment says. */
static void fix_environment(const fc_python_spec *python, fc_launch *launch) {
    static const char *const thread_counts[] = {
        "OMP_NUM_THREADS",     "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",    "BLIS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS",    "POLARS_MAX_THREADS", "PJRT_NPROC",
    };
    char *threads = fc_format("%d", python->threads);
    for (size_t i = 0; i < FC_COUNT_OF(thread_counts); i++)
        fc_launch_set(launch, thread_counts[i], threads);
    free(threads);
    fc_launch_set(launch, "PYTHONHASHSEED", "0"); /* The order of a set of texts. */
}

static fc_status prepare_launch(const fc_computation_spec *spec, const fc_engine_policy *policy,
                                const char *script, fc_launch *launch, fc_error *err) {
    if (fc_temp_folder(&launch->folder, err) != FC_OK ||
        fc_bundle_unpack(fc_buffer_bytes(&spec->graph), launch->folder, err) != FC_OK)
        return fc_wrap(err, FC_ERR_UNEQUIPPED, "cannot unpack the job's code");
    const char *interpreter = policy->python ? policy->python : getenv("FEDCAST_PYTHON");
    fc_launch_add_argument(launch, interpreter && *interpreter ? interpreter : "python3");
    fc_launch_add_argument(launch, script);
    fc_launch_add_argument(launch, FC_HOST_GREETING);
    fc_launch_add_argument(launch, launch->folder);
    launch->advice = "name a Python interpreter in FEDCAST_PYTHON";
    launch->has_terminal = policy->in_process;
    fc_launch_add_argument(launch, launch->has_terminal ? "debug" : "run");
    const fc_bytes files = fc_buffer_bytes(&spec->python.entry_files);
    for (size_t at = 0; at < files.size; at += strlen((const char *)files.data + at) + 1)
        fc_launch_add_argument(launch, (const char *)files.data + at);
    fix_environment(&spec->python, launch);
    fc_launch_set(launch, "PYTHONUNBUFFERED", "1"); /* A crash must not take half a line with it. */
    return FC_OK;
}

const fc_engine fc_python_engine = {
    .name = "python",
    .keys = {[FC_KEY_CODE] = "file", [FC_KEY_SYMBOL] = "function"},
    .first_opening = FC_OPENS_AT_SUBMIT,
    .draws = true,
    .names_clients = true,
    .starts_slowly = true,
    .open = fc_hosted_open,
    .find_code = find_script,
    .prepare_launch = prepare_launch,
};
