/* Checks a submission against its job, and reads what it names other than the clients. */
#ifndef FC_CLIENT_INPUTS_H
#define FC_CLIENT_INPUTS_H

#include "client/submit.h"

fc_status fc_inputs_check_id(const char *run_id, fc_error *err);

/* Whether it has clients to read, as opposed to a data set or nothing. */
bool fc_inputs_name_clients(const fc_submission *submission);

/* All that can be checked without reading a file. */
fc_status fc_inputs_check(const fc_submission *submission, fc_error *err);

/* The job's computations, for the user who named it. None is open yet. */
fc_program fc_inputs_program(const fc_job *job);

/* Opens the job's libraries, so that a missing symbol is an input error. */
fc_status fc_inputs_try_computations(fc_program *program, fc_error *err);

/* Opens the graphs ahead of their use. One that fails is left to fail then. */
void fc_inputs_load_graphs(fc_program *program);

/* FC_ERR_UNEQUIPPED, saying how to add it, if the job needs an engine that is not built. */
fc_status fc_inputs_find_engines(const fc_job *job, fc_error *err);

/* Adds the versions that decide the job's bytes on this machine, opening what it must for that. */
fc_status fc_inputs_add_versions(fc_program *program, fc_versions *versions, fc_error *err);

/* Whether the first state comes from an `initialize` that draws from the run's key. */
bool fc_inputs_draw_server(const fc_submission *submission);

/* Adds the server data: given, read from a file, or made by `initialize`. */
fc_status fc_inputs_read_server(const fc_submission *submission, fc_program *program,
                                fc_column *server, fc_error *err);

/* Sets the database's identity and each step's max_key, and adds the lookups' versions. */
fc_status fc_inputs_read_database(const fc_submission *submission, fc_db_identity *identity,
                                  fc_step_record *steps, fc_versions *versions, fc_error *err);

#endif
