#include "formats/avro/result_writer.h"

#include "formats/avro/results.h"

static fc_status open_file(fc_draft *draft, const fc_type *type, bool by_round, bool has_epsilon,
                           void **out, fc_error *err) {
    fc_avro_results *file = NULL;
    const fc_status status = fc_avro_results_open(draft, type, by_round, has_epsilon, &file, err);
    *out = file;
    return status;
}

static fc_status add_clients(void *file, const fc_column *ids, const fc_column *results,
                             const fc_failures *failures, fc_error *err) {
    return fc_avro_results_add_clients(file, ids, results, failures, err);
}

static fc_status add_round(void *file, int64_t round, const fc_column *output,
                           const double *epsilon, fc_error *err) {
    return fc_avro_results_add_round(file, round, output, epsilon, err);
}

static fc_status finish(void *file, fc_error *err) {
    return fc_avro_results_finish(file, err);
}

static void free_file(void *file) {
    fc_avro_results_free(file);
}

const fc_result_writer fc_avro_result_writer = {open_file, add_clients, add_round, finish,
                                                free_file};
