#include "input_options.h"

#include "base/text.h"
#include "client/defaults.h"
#include "log.h"
#include "signals.h"

#define AT(member) offsetof(fc_input_settings, member)
#define SPELLED(number) #number
#define TYPED(number, unit) SPELLED(number) unit

enum { FAIL, SKIP };
static const char *const error_policies[] = {[FAIL] = "fail", [SKIP] = "skip", NULL};

static const char *const keeps[] = {"all", "latest", NULL};

const fc_option fc_client_option_list[] = {
    {"--clients", FC_OPTION_LIST, AT(clients), "FILE",
     .help = "the clients' data: a file, a folder of parts, kafka:TOPIC, or - for standard input"},
    {"--clients-format", FC_OPTION_TEXT, AT(reading.format), "NAME",
     .help = "jsonl, csv, avro, parquet, sqlite, leaf, tff or parts, where the file's name does "
             "not say"},
    {"--client-column", FC_OPTION_TEXT, AT(reading.client_column), "NAME",
     .help = "the column that groups rows into clients"},
    {"--client-per-file", FC_OPTION_FLAG, AT(reading.client_per_file),
     .help = "each file's rows are a client, whose id is the file's name without extensions"},
    {"--skip-missing-ids", FC_OPTION_FLAG, AT(reading.skip_missing_ids),
     .help = "leave out rows whose client column is missing or empty, and say how many"},
    {"--csv", FC_OPTION_LIST, AT(reading.csv), "KEY=VALUE",
     .help = "says what is not guessed: columns, quote, escape, null, separator or decimal"},
    {"--clients-table", FC_OPTION_TEXT, AT(reading.table), "NAME",
     .help = "the table of an SQLite file, if it has several"},
    {"--clients-schema", FC_OPTION_LIST, AT(reading.schemas), "[ID=]FILE",
     .help = "the schema of a topic's Avro records, or of those with this Confluent id"},
    {"--clients-keep", FC_OPTION_TEXT, AT(reading.keep), "all|latest", .choices = keeps,
     .help = "a topic's records, or each key's last; latest for a compacted one if not given"},
    {"--split", FC_OPTION_TEXT, AT(reading.split), "NAME",
     .help = "the split of a TFF ClientData file"},
    {0},
};

const fc_option fc_input_option_list[] = {
    {"--data", FC_OPTION_TEXT, AT(data), "NAME",
     .help = "a data set from `data add`, in place of --clients"},
    {"--clients-of", FC_OPTION_LIST, AT(clients_of), "STEP=FILE",
     .help = "clients of a step's own, all of whom take part; read as --clients is"},
    {"--data-of", FC_OPTION_LIST, AT(data_of), "STEP=NAME", .help = "the same from a data set"},
    {"--server", FC_OPTION_TEXT, AT(server), "FILE",
     .help = "server data, or the first state: JSON, CSV, safetensors or .npz"},
    {"--db", FC_OPTION_TEXT, AT(db), "FILE", .help = "the server database, for select's lookup"},
    {"--client-state", FC_OPTION_TEXT, AT(client_state), "FILE",
     .help = "the clients' first states, as --client-state-out saves them"},
    {"--rounds", FC_OPTION_INTEGER, AT(rounds), "N", .fallback = "1", .min = 1,
     .max = FC_MAX_ROUNDS, .help = "rounds of a mapreduce job"},
    {"--first-round", FC_OPTION_INTEGER, AT(first_round), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "number the rounds from N, with round N's cohorts and seeds; if not given, 1, or the "
             "round after a state that --state-out saved as safetensors"},
    {"--save-every", FC_OPTION_INTEGER, AT(save_every), "N", .min = 1, .max = FC_MAX_ROUNDS,
     .help = "keep the state after every Nth round; --state-out m.json gets m-N.json beside it"},
    {"--cohort", FC_OPTION_INTEGER, AT(cohort), "N", .min = 1,
     .help = "clients to sample for each round; all if not given"},
    {"--cohorts", FC_OPTION_TEXT, AT(cohorts), "FILE",
     .help = "or the clients of round N, as a JSON array of ids on line N"},
    {"--sample-rate", FC_OPTION_OPTIONAL_NUMBER, AT(sample_rate), "Q",
     .help = "or take each client with this chance, drawn from the key; a cohort may be empty"},
    {"--seed", FC_OPTION_OPTIONAL_INTEGER, AT(seed), "N", .min = INT64_MIN,
     .help =
         "for cohorts and native code's seeds, 0 if not given; if given, also for clients' draws"},
    {"--key-file", FC_OPTION_TEXT, AT(key_file), "FILE",
     .help = "the secret key behind noise and other draws, made if missing; fresh if not given"},
    {"--on-client-error", FC_OPTION_CHOICE, AT(on_client_error), .choices = error_policies,
     .fallback = "fail", .help = "fail the run, or list the client and go on"},
    {"--client-timeout", FC_OPTION_DURATION, AT(client_timeout_ms), "TIME",
     .fallback = TYPED(FC_DEFAULT_CLIENT_TIMEOUT_MINUTES, "m"),
     .help = "a client that computes for longer has failed; 0 is no limit"},
    {"--client-memory-mb", FC_OPTION_INTEGER, AT(client_memory_mb), "N",
     .fallback = TYPED(FC_DEFAULT_CLIENT_MEMORY_MB, ""), .max = 1 << 30,
     .help = "so has one that takes more MiB of memory; 0 is no limit"},
    {"--client-disk-mb", FC_OPTION_INTEGER, AT(client_disk_mb), "N",
     .fallback = TYPED(FC_DEFAULT_CLIENT_DISK_MB, ""), .max = 1 << 30,
     .help = "or more MiB of temporary files; 0 is no limit"},
    {"--server-timeout", FC_OPTION_DURATION, AT(server_timeout_ms), "TIME",
     .fallback = TYPED(FC_DEFAULT_SERVER_TIMEOUT_HOURS, "h"),
     .help = "a computation of the server's that takes longer fails the run; 0 is no limit"},
    {"--run-id", FC_OPTION_TEXT, AT(run_id), "ID",
     .help = "names the run; the same command again takes it up instead of making another"},
    {"--keep", FC_OPTION_FLAG, AT(keep), .help = "keep every round's records, for `record`"},
    {"--shard-size", FC_OPTION_INTEGER, AT(shard_size), "N", .min = 1, .max = FC_MAX_SHARD_SIZE,
     .help = "clients in a unit of work; chosen from the input if not given"},
    {0},
};

static bool beat(void *progress) {
    fc_progress_show_reading(progress);
    return !fc_signal_caught();
}

static bool is_uninterrupted(void *context) {
    (void)context;
    return !fc_signal_caught();
}

fc_client_source fc_reading_settings_source(const fc_reading_settings *settings, fc_words paths) {
    fc_client_source source = {.format = settings->format,
                               .client_column = settings->client_column,
                               .is_client_per_file = settings->client_per_file,
                               .skips_missing_ids = settings->skip_missing_ids,
                               .split = settings->split,
                               .table = settings->table,
                               .schemas = {settings->schemas.items, settings->schemas.count},
                               .keep = settings->keep,
                               .csv = {settings->csv.items, settings->csv.count}};
    if (paths.count == 0) return source;
    source.path = paths.items[0];
    source.more_paths = (fc_texts){paths.items + 1, paths.count - 1};
    return source;
}

fc_submission fc_input_settings_submission(const fc_input_settings *settings, const fc_job *job,
                                           fc_progress *progress) {
    fc_client_source clients = fc_reading_settings_source(&settings->reading, settings->clients);
    clients.pulse = (fc_pulse){beat, progress};
    return (fc_submission){.job = job,
                           .run_id = settings->run_id,
                           .server_path = settings->server,
                           .clients = clients,
                           .data_name = settings->data,
                           .db_path = settings->db,
                           .client_state_path = settings->client_state,
                           .remarks = fc_progress_remarks(progress),
                           .log = fc_log_over_progress(progress->is_enabled),
                           .rounds = settings->rounds,
                           .first_round = settings->first_round,
                           .save_every = settings->save_every,
                           .cohort = settings->cohort,
                           .cohorts_path = settings->cohorts,
                           .sample_rate = settings->sample_rate.value,
                           .has_sample_rate = settings->sample_rate.is_given,
                           .shard_size = settings->shard_size,
                           .limits = {settings->client_timeout_ms, settings->server_timeout_ms,
                                      settings->client_memory_mb * (int64_t)FC_MIB,
                                      settings->client_disk_mb * (int64_t)FC_MIB},
                           .patience = {FC_DEFAULT_OUTAGE_MS, {is_uninterrupted, NULL}},
                           .key_path = settings->key_file,
                           .seed = (uint64_t)settings->seed.value,
                           .has_seed = settings->seed.is_given,
                           .skips_failures = settings->on_client_error == SKIP,
                           .keeps_rounds = settings->keep,
                           .clients_read = &progress->clients_read};
}

fc_status fc_input_settings_add_steps(const fc_input_settings *settings, fc_submission *submission,
                                      fc_buffer *storage, fc_error *err) {
    const fc_words files = settings->clients_of, sets = settings->data_of;
    for (size_t i = 0; i < files.count + sets.count; i++) {
        const bool is_file = i < files.count;
        const char *word = is_file ? files.items[i] : sets.items[i - files.count];
        const char *sign = strchr(word, '=');
        if (!sign || !sign[1])
            return fc_fail(err, FC_ERR_INPUT, "%s %s: expected STEP=%s",
                           is_file ? "--clients-of" : "--data-of", fc_quote(fc_bytes_of(word)).text,
                           is_file ? "FILE" : "NAME");
        *FC_PUSH(fc_step_clients, storage) =
            (fc_step_clients){.step = {(const uint8_t *)word, (size_t)(sign - word)},
                              .path = is_file ? sign + 1 : NULL,
                              .data_name = is_file ? NULL : sign + 1};
    }
    submission->step_clients = FC_ITEMS(fc_step_clients, storage);
    submission->step_client_count = FC_ITEM_COUNT(fc_step_clients, storage);
    return FC_OK;
}
