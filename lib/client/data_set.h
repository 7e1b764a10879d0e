/* Finding a data set, and keeping it from being removed while it is in use. */
#ifndef FC_CLIENT_DATA_SET_H
#define FC_CLIENT_DATA_SET_H

#include "client/hold.h"
#include "store/board.h"

fc_status fc_data_set_check_name(const char *name, fc_error *err);

/* Finds a data set that a user named, on a board that is up to date. FC_ERR_INPUT: there is none.
 * FC_ERR_CORRUPT, FC_ERR_UNEQUIPPED: its record is damaged, or a newer fedcast's. */
fc_status fc_data_set_find(const fc_board *board, fc_bytes name, const fc_message **set,
                           fc_error *err);

/* The same for one that was found before. FC_ERR_GONE: it has been removed. */
fc_status fc_data_set_find_again(const fc_board *board, fc_bytes name, uint64_t nonce,
                                 const fc_message **set, fc_error *err);

/* FC_ERR_GONE if the set's oldest page is lost, which is the first that gc or retention takes. */
fc_status fc_data_set_check_pages(fc_queue *queue, const fc_message *set, fc_error *err);

/* What stands for a run's id in the holds on all that is stored under `name`. */
typedef struct fc_hold_id {
    char text[32];
} fc_hold_id;

fc_hold_id fc_data_set_hold_id(fc_bytes name);

/* Every record of a name is committed by this writer, so opening it stops all others. */
fc_status fc_data_set_open_writer(fc_queue *queue, fc_bytes name, fc_writer **out, fc_error *err);
fc_status fc_data_set_commit(fc_writer *writer, const fc_message *set, fc_error *err);

/* A data set that cannot be removed until this is released. Starts as {0}. */
typedef struct fc_held_data_set {
    fc_hold *hold;
    fc_message set;
} fc_held_data_set;

/* Both fail as fc_data_set_find does. Release it even then. */
fc_status fc_data_set_hold(fc_queue *queue, const char *name, fc_held_data_set *held,
                           fc_error *err);
/* Makes sure of it again, if its hold has lapsed. */
fc_status fc_data_set_confirm(fc_queue *queue, fc_held_data_set *held, fc_error *err);

void fc_data_set_release(fc_held_data_set *held);

/* Starts as {0}. */
typedef struct fc_held_data_sets {
    fc_held_data_set *items;
    size_t count;
} fc_held_data_sets;

/* Holds those that a run's steps read. FC_ERR_GONE: one has been removed. Release them even then.
 */
fc_status fc_data_sets_hold_for_run(fc_queue *queue, const fc_message *run, fc_held_data_sets *held,
                                    fc_error *err);
void fc_data_sets_release(fc_held_data_sets *held);

#endif
