/* The texts that a handle of the public API has copied from its caller. */
#ifndef FC_API_TEXTS_H
#define FC_API_TEXTS_H

#include "base/buffer.h"
#include "base/memory.h"

/* Gives a copy that lasts until `texts` is freed, or NULL for NULL. */
static inline const char *fc_texts_keep(fc_buffer *texts, const char *text) {
    return text ? (*FC_PUSH(char *, texts) = fc_strdup(text)) : NULL;
}

static inline void fc_texts_free(fc_buffer *texts) {
    for (size_t i = 0; i < FC_ITEM_COUNT(char *, texts); i++)
        free(FC_ITEMS(char *, texts)[i]);
    fc_buffer_free(texts);
}

#endif
