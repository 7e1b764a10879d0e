#include "status/job_report.h"

#include "formats/number.h"
#include "messages/exchange.h"
#include "status/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

static void put_limit(fc_buffer *out, const char *flag, int64_t limit_ms) {
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};
    size_t unit = 0;
    while (limit_ms % units[unit].ms != 0)
        unit++;
    char text[32];
    snprintf(text, sizeof text, "%" PRId64 "%s", limit_ms / units[unit].ms,
             limit_ms ? units[unit].name : "");
    fc_put_text(out, flag, text);
}

static void put_clients(fc_buffer *out, const fc_run_record *run) {
    const double rate = fc_run_sample_rate(run);
    if (run->data_name.size) fc_put_bytes(out, "--data", run->data_name);
    if (run->sample_rate) {
        fc_put_name(out, "--sample-rate");
        fc_number_write(FC_FLOAT64, &rate, true, out);
    } else if (run->cohorts.size) {
        fc_put_text(out, "--cohorts", "(given)");
    } else if (run->cohort < run->population) {
        fc_put_count(out, "--cohort", run->cohort);
    }
    if (run->changes.size) fc_put_text(out, "--client-state", "(given)");
}

static void put_options(fc_buffer *out, const fc_run_entry *entry) {
    const fc_run_record *run = &entry->run.record;
    fc_put_raw(out, "options", "{");
    put_clients(out, run);
    if (run->has_fold) fc_put_count(out, "--rounds", fc_run_entry_rounds(entry));
    if (run->rounds_before) fc_put_count(out, "--first-round", run->rounds_before + 1);
    if (run->save_every) fc_put_count(out, "--save-every", run->save_every);
    if (run->db_digest) {
        fc_put_name(out, "--db");
        fc_buffer_printf(out, "\"(digest %016" PRIx64 ")\"", run->db_digest);
    }
    if (run->has_seed) fc_put_text(out, "--seed", "(hidden)");
    if (run->key_id) fc_put_text(out, "--key-file", "(hidden)");
    if (run->keeps_rounds) fc_put_flag(out, "--keep", true);
    fc_put_count(out, "--shard-size", run->shard_size);
    fc_put_text(out, "--on-client-error", run->skips_failures ? "skip" : "fail");
    put_limit(out, "--client-timeout", run->client_timeout_ms);
    fc_put_count(out, "--client-memory-mb", run->client_memory_bytes / (int64_t)FC_MIB);
    fc_put_count(out, "--client-disk-mb", run->client_disk_bytes / (int64_t)FC_MIB);
    put_limit(out, "--server-timeout", run->server_timeout_ms);
    fc_buffer_append_text(out, "}");
}

void fc_report_job(fc_monitor *monitor, const fc_run_entry *entry, fc_buffer *out) {
    const fc_job *job = fc_monitor_job(monitor, entry);
    fc_buffer_append_text(out, "{");
    fc_put_count(out, "population", entry->run.record.population);
    put_options(out, entry);
    fc_put_text_or_null(out, "versions", entry->run.record.versions);
    fc_put_raw(out, "definition", job ? "" : "null");
    if (job) fc_job_write_definition(job, out);
    fc_buffer_append_text(out, "}");
}
