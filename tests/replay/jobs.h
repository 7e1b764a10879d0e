/* Jobs and recordings for these tests, made in the working directory. */
#ifndef FC_TESTS_REPLAY_JOBS_H
#define FC_TESTS_REPLAY_JOBS_H

#include "queue/queue.h"
#include "support/cli.h"

extern const char stored_recording[], shop_job[], shop_clients[], shop_state[];

/* The inputs of the shop job, once import_items has made its database. */
#define SHOP_INPUTS "--server", shop_state, "--clients", shop_clients, "--db", "items.db"
void import_items(void);

/* Copies a job file, with `old`, which must be in it, replaced. */
void change_job(const char *from, const char *old, const char *replacement, const char *to);

/* Writes words.json, a BroadcastForm with a context and a select_fn, and its inputs. The client
 * "bad" asks for a key above max_key. */
#define WORDS_INPUTS "--server", "server.json", "--clients", "clients.jsonl"
void write_words_job(void);

/* Runs fedcast. It must exit with `status`, and print exactly `out` unless that is NULL. */
void assert_run(const char *const *arguments, int status, const char *out);

/* The whole pipeline and each stage must give what was recorded. */
void assert_replays(const char *recording);

/* A load that breaks off in the output, and then a whole one, must leave each record there once. */
void assert_a_broken_load_repeats_nothing(const fc_queue_options *options);

#endif
