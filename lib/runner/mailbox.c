#include "runner/mailbox.h"

#include "base/digest.h"

fc_letter *fc_letter_new(const fc_record *record, fc_message *message, bool may_borrow,
                         int64_t now_ms) {
    fc_letter *letter = fc_alloc(1, sizeof *letter);
    fc_buffer key = {0};
    fc_message_key(message, &key);
    *letter = (fc_letter){.place = {record->partition, record->offset},
                          .identity = fc_digest(fc_buffer_bytes(&key)),
                          .bytes = record->value.size,
                          .received_ms = now_ms};
    fc_buffer_free(&key);
    if (may_borrow) {
        letter->message = *message;
        *message = (fc_message){0};
    } else {
        fc_message_copy(message, &letter->message);
        fc_message_free(message);
    }
    return letter;
}

void fc_letter_free(fc_letter *letter) {
    if (letter) fc_message_free(&letter->message);
    free(letter);
}

static fc_letter *unlink_at(fc_mailbox *mailbox, fc_letter **link) {
    fc_letter *letter = *link;
    *link = letter->next;
    mailbox->bytes -= letter->bytes;
    return letter;
}

static void link_at(fc_mailbox *mailbox, fc_letter **link, fc_letter *letter) {
    letter->next = *link;
    *link = letter;
    mailbox->bytes += letter->bytes;
}

void fc_mailbox_add(fc_mailbox *mailbox, fc_letter *letter) {
    fc_letter **link = &mailbox->first;
    while (*link && (*link)->identity != letter->identity)
        link = &(*link)->next;
    if (*link) fc_letter_free(unlink_at(mailbox, link));
    /* A request for a checkpoint must stay behind the partials that came before it. */
    while (*link && letter->message.kind == FC_MESSAGE_NOTICE)
        link = &(*link)->next;
    link_at(mailbox, link, letter);
}

fc_letter *fc_mailbox_take(fc_mailbox *mailbox) {
    return mailbox->first ? unlink_at(mailbox, &mailbox->first) : NULL;
}

void fc_mailbox_put_back(fc_mailbox *mailbox, fc_letter *letter) {
    link_at(mailbox, &mailbox->first, letter);
}

void fc_mailbox_drop(fc_mailbox *mailbox,
                     bool (*is_dropped)(const fc_letter *letter, const void *context),
                     const void *context) {
    for (fc_letter **link = &mailbox->first; *link;) {
        if (!is_dropped || is_dropped(*link, context))
            fc_letter_free(unlink_at(mailbox, link));
        else
            link = &(*link)->next;
    }
}
