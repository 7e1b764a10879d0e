/* The options that describe a run, which `run`, `submit` and `upload` share. */
#ifndef FC_TOOL_INPUT_OPTIONS_H
#define FC_TOOL_INPUT_OPTIONS_H

#include "cli.h"
#include "client/submit.h"
#include "progress.h"

/* How to read the files of a source. */
typedef struct fc_reading_settings {
    const char *format, *client_column, *split, *table, *keep;
    fc_words csv, schemas;
    bool client_per_file, skip_missing_ids;
} fc_reading_settings;

/* Borrows its arguments. `paths` may be empty. */
fc_client_source fc_reading_settings_source(const fc_reading_settings *settings, fc_words paths);

typedef struct fc_input_settings {
    const char *server, *data, *db, *run_id, *key_file, *cohorts, *client_state;
    fc_words clients, clients_of, data_of;
    fc_optional_number sample_rate;
    fc_reading_settings reading;
    fc_optional_integer seed;
    int64_t rounds, first_round, save_every, cohort, shard_size, client_timeout_ms,
        server_timeout_ms, client_memory_mb, client_disk_mb;
    int on_client_error;
    bool keep;
} fc_input_settings;

/* Both fill an fc_input_settings. */
extern const fc_option fc_client_option_list[], fc_input_option_list[];

/* Borrows its arguments. Reading shows on `progress`, and stops on a caught signal. */
fc_submission fc_input_settings_submission(const fc_input_settings *settings, const fc_job *job,
                                           fc_progress *progress);

/* Adds --clients-of and --data-of. The submission borrows from `storage`, which starts empty. */
fc_status fc_input_settings_add_steps(const fc_input_settings *settings, fc_submission *submission,
                                      fc_buffer *storage, fc_error *err);

#endif
