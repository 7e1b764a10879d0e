/* A run's results as an Avro container: records {client_id, result, error} or {round, output}. */
#ifndef FC_FORMATS_AVRO_RESULTS_H
#define FC_FORMATS_AVRO_RESULTS_H

#include "base/file.h"
#include "values/column.h"
#include "values/failures.h"

/* The functions are those of formats/result_file.h. Any data type can be written. */
typedef struct fc_avro_results fc_avro_results;

/* Borrows `draft`, which is open and empty. */
fc_status fc_avro_results_open(fc_draft *draft, const fc_type *type, bool by_round,
                               bool has_epsilon, fc_avro_results **out, fc_error *err);
fc_status fc_avro_results_add_clients(fc_avro_results *file, const fc_column *ids,
                                      const fc_column *results, const fc_failures *failures,
                                      fc_error *err);

/* The round is in the draft's stream when this returns. */
fc_status fc_avro_results_add_round(fc_avro_results *file, int64_t round, const fc_column *output,
                                    const double *epsilon, fc_error *err);

/* Writes the last records. Committing the draft is then up to the caller. */
fc_status fc_avro_results_finish(fc_avro_results *file, fc_error *err);
void fc_avro_results_free(fc_avro_results *file); /* Accepts NULL. */

#endif
