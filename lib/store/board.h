/* What the topic `runs` says of every run and data set. For one thread at a time. */
#ifndef FC_STORE_BOARD_H
#define FC_STORE_BOARD_H

#include "store/catalog.h"

/* It stays at its address until the board is freed, or swept after the run is forgotten. */
typedef struct fc_run_entry {
    fc_message run;        /* Never changes. */
    fc_message checkpoint; /* Replaced by a refresh. */
    fc_message delivery;   /* The latest Mark about its out_topic, if any. */
    bool is_cancelled, is_freed;
    int64_t retries;    /* Asked for. The checkpoint has those that were taken up. */
    int64_t last_round; /* Likewise: up to which it is to be extended, or 0. */
    int64_t written_ms; /* The time of its latest record, other than those of gc. */
    /* The kind of its record that is damaged, if one is. The run has then failed, with that cause;
     * what the record said is not known, and `run` may hold only the id. */
    fc_message_kind damaged;
} fc_run_entry;

fc_run_state fc_run_entry_state(const fc_run_entry *entry);
int64_t fc_run_entry_last_round(const fc_run_entry *entry);  /* With any extension asked for. */
int64_t fc_run_entry_rounds(const fc_run_entry *entry);      /* From its first round to that one. */
int64_t fc_run_entry_rounds_done(const fc_run_entry *entry); /* Likewise from its first. */

/* The run has only exchanges below this one, as far as `stop` and extensions are known. */
int64_t fc_run_entry_end_exchange(const fc_run_entry *entry);

/* The run as its checkpoint's exchange sees it, with a typical cohort until the true one is known.
 */
fc_run_record fc_run_entry_exchange(const fc_run_entry *entry);

/* In all steps of all rounds. Where the cohort varies, those yet to come are an estimate. */
int64_t fc_run_entry_clients_total(const fc_run_entry *entry);

bool fc_run_entry_has_ended(const fc_run_entry *entry);
bool fc_run_entry_may_be_retried(
    const fc_run_entry *entry);                           /* Failed or cancelled, and not freed. */
int64_t fc_run_entry_ended_ms(const fc_run_entry *entry); /* Of a run that has ended. */

/* Whether standing workers have yet to copy results, or the run's ending, to its out_topic. */
bool fc_run_entry_awaits_delivery(const fc_run_entry *entry);
const char *fc_run_state_name(fc_run_state state);

/* Whether the run is live, and reads the data set. */
bool fc_run_entry_needs(const fc_run_entry *entry, const fc_data_catalog_entry *data_set);

/* Takes in a Checkpoint or a Mark of the entry's run, and ignores any other message. */
void fc_run_entry_apply(fc_run_entry *entry, const fc_message *message);

/* Hears of a record that is foreign or damaged. {0} hears nothing. */
typedef struct fc_reject_hook {
    void (*reject)(void *context, const fc_record *record, const char *cause);
    void *context;
} fc_reject_hook;

/* A Mark that said that a run is forgotten. */
typedef struct fc_forgetting {
    char run[FC_MAX_RUN_ID_BYTES + 1];
    int64_t time_ms;
} fc_forgetting;

/* Doubles, so that no sum can overflow. */
typedef struct fc_work_counts {
    double clients_done, clients_failed, rounds, slice_bytes;
} fc_work_counts;

/* Starts with `queue` set and the rest zero; `offset` may skip older runs. */
typedef struct fc_board {
    fc_queue *queue;
    int64_t offset;
    fc_reject_hook on_reject;
    fc_buffer entries;      /* fc_run_entry *, sorted by id. */
    fc_buffer forgotten;    /* fc_run_entry * */
    fc_buffer too_new;      /* The ids of runs that have a record of a newer fedcast. */
    fc_buffer forgettings;  /* fc_forgetting: those read since the last sweep. */
    fc_work_counts dropped; /* What entries counted before they were forgotten or retried. */
    fc_data_catalog catalog;
} fc_board;

void fc_board_free(fc_board *board);

/* Reads what is new. FC_SCAN_FOLLOW does not wait. */
fc_status fc_board_refresh(fc_board *board, fc_scan_reach reach, fc_error *err);

void fc_board_sweep(fc_board *board); /* Frees the entries of forgotten runs. */

/* All the work that the board has heard of. No count ever goes down. */
fc_work_counts fc_board_work(const fc_board *board);

size_t fc_board_count(const fc_board *board);
const fc_run_entry *fc_board_entry(const fc_board *board, size_t index);
const fc_run_entry *fc_board_find(const fc_board *board, fc_bytes run); /* NULL if unknown. */

/* Whether a newer fedcast has written of the run. What its entry says, if any, may be outdated. */
bool fc_board_is_too_new(const fc_board *board, fc_bytes run);
bool fc_board_may_be_live(const fc_board *board, fc_bytes run);

/* Refreshes, then finds a run that a user named. FC_ERR_INPUT: there is none. FC_ERR_CORRUPT: one
 * of its records is damaged. */
fc_status fc_board_require(fc_board *board, const char *run, const fc_run_entry **entry,
                           fc_error *err);

#endif
