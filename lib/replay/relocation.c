#include "replay/relocation.h"

typedef struct place {
    uint64_t nonce;
    int64_t partition, offset;
} place;

void fc_relocation_free(fc_relocation *relocation) {
    fc_buffer_free(&relocation->places);
}

void fc_relocation_add(fc_relocation *relocation, const fc_record *copy) {
    uint64_t nonce;
    if (fc_payload_begins_with(copy->key, &nonce))
        *FC_PUSH(place, &relocation->places) = (place){nonce, copy->partition, copy->offset};
}

static int compare_places(const void *a, const void *b) {
    const uint64_t left = ((const place *)a)->nonce, right = ((const place *)b)->nonce;
    return (left > right) - (left < right);
}

static void follow(const fc_relocation *relocation, fc_payload *payload) {
    if (!payload->is_stored || relocation->places.size == 0) return;
    const place *found =
        bsearch(&(place){.nonce = payload->nonce}, relocation->places.data,
                FC_ITEM_COUNT(place, &relocation->places), sizeof(place), compare_places);
    if (!found) return;
    payload->partition = found->partition;
    payload->offset = found->offset;
}

/* *link borrows from `scratch`. *previous is its member that names the link before it. */
static fc_status load_link(const fc_relocation *relocation, const fc_payload *payload,
                           fc_buffer *scratch, fc_message *link, fc_payload **previous,
                           fc_error *err) {
    fc_bytes bytes;
    fc_status status = fc_payload_load(&relocation->blobs, payload, scratch, &bytes, err);
    if (status == FC_OK) status = fc_message_decode(bytes, link, err);
    *previous =
        link->kind == FC_MESSAGE_CHANGES ? &link->changes.previous : &link->saved_state.previous;
    if (status != FC_OK || link->kind == FC_MESSAGE_CHANGES || link->kind == FC_MESSAGE_SAVEDSTATE)
        return status;
    return fc_fail(err, FC_ERR_CORRUPT, "a %s stands in a log", fc_message_name(link->kind));
}

/* Newest first. */
static fc_status list_links(const fc_relocation *relocation, fc_payload at, fc_buffer *links,
                            fc_error *err) {
    fc_buffer scratch = {0};
    fc_message link = {0};
    fc_status status = FC_OK;
    for (fc_payload *previous; at.is_stored; at = *previous) {
        follow(relocation, &at);
        *FC_PUSH(fc_payload, links) = at;
        status = load_link(relocation, &at, &scratch, &link, &previous, err);
        if (status != FC_OK) break;
    }
    fc_message_free(&link);
    fc_buffer_free(&scratch);
    return status;
}

/* The decoded message owns its pages. */
static void follow_content(const fc_relocation *relocation, fc_message *link) {
    if (link->kind == FC_MESSAGE_SAVEDSTATE) {
        follow(relocation, &link->saved_state.state);
        return;
    }
    fc_changed_page *pages = (fc_changed_page *)link->changes.pages;
    for (size_t i = 0; i < link->changes.page_count; i++) {
        follow(relocation, &pages[i].keys);
        follow(relocation, &pages[i].rows);
    }
}

/* `earlier` is NULL, or names one of the links too. */
static fc_status relink(const fc_relocation *relocation, fc_payload *head, fc_payload *earlier,
                        fc_error *err) {
    fc_buffer links = {0}, scratch = {0}, encoded = {0};
    fc_message link = {0};
    fc_payload copy = {0};
    fc_status status = list_links(relocation, *head, &links, err);
    for (size_t i = FC_ITEM_COUNT(fc_payload, &links); status == FC_OK && i-- > 0;) {
        const fc_payload *old = &FC_ITEMS(fc_payload, &links)[i];
        fc_payload *previous;
        status = load_link(relocation, old, &scratch, &link, &previous, err);
        if (status != FC_OK) break;
        *previous = copy;
        follow_content(relocation, &link);
        encoded.size = 0;
        fc_message_encode(&link, &encoded);
        status = fc_payload_store(&relocation->blobs, old->round, fc_buffer_bytes(&encoded), 0,
                                  &copy, err);
        if (earlier && earlier->digest == old->digest) *earlier = copy;
        *head = copy;
    }
    fc_message_free(&link);
    fc_buffer_free(&links);
    fc_buffer_free(&scratch);
    fc_buffer_free(&encoded);
    return status;
}

fc_status fc_relocation_apply(fc_relocation *relocation, fc_run_record *run, fc_checkpoint *last,
                              fc_error *err) {
    if (relocation->places.size)
        qsort(relocation->places.data, FC_ITEM_COUNT(place, &relocation->places), sizeof(place),
              compare_places);
    follow(relocation, &run->job);
    follow(relocation, &last->server_state);
    const fc_status status = relink(relocation, &last->changes, &run->changes, err);
    return status == FC_OK ? relink(relocation, &last->saved_states, NULL, err) : status;
}
