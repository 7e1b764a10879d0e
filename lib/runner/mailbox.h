/* The messages of one run that a runner has read and not yet handled, in their order. */
#ifndef FC_RUNNER_MAILBOX_H
#define FC_RUNNER_MAILBOX_H

#include "messages/message.h"
#include "queue/queue.h"

typedef struct fc_letter {
    fc_message message;
    fc_place place;
    uint64_t identity; /* Its repeats have the same. */
    size_t bytes;
    int64_t received_ms;
    struct fc_letter *next;
} fc_letter;

/* Takes *message, which was decoded from the record. Unless it `may_borrow`, the letter outlives
 * the record. */
fc_letter *fc_letter_new(const fc_record *record, fc_message *message, bool may_borrow,
                         int64_t now_ms);
void fc_letter_free(fc_letter *letter); /* Accepts NULL. */

/* Starts as {0}. It owns its letters. */
typedef struct fc_mailbox {
    fc_letter *first;
    size_t bytes;
} fc_mailbox;

/* A repeat takes the place of the letter before it, so a mailbox holds no more than a window. */
void fc_mailbox_add(fc_mailbox *mailbox, fc_letter *letter);

fc_letter *fc_mailbox_take(fc_mailbox *mailbox); /* NULL if it is empty. */
void fc_mailbox_put_back(fc_mailbox *mailbox, fc_letter *letter);

/* Frees the letters that `is_dropped` picks; all of them if it is NULL. */
void fc_mailbox_drop(fc_mailbox *mailbox,
                     bool (*is_dropped)(const fc_letter *letter, const void *context),
                     const void *context);

#endif
