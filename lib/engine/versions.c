#include "engine/versions.h"

#include "base/text.h"

#include <stdio.h>

typedef struct entry {
    fc_bytes name, version;
} entry;

static fc_bytes take_word(fc_bytes *list) {
    while (list->size > 0 && (*list->data == ' ' || *list->data == ','))
        list->data++, list->size--;
    fc_bytes word = {list->data, 0};
    while (list->size > 0 && *list->data != ' ' && *list->data != ',')
        list->data++, list->size--, word.size++;
    return word;
}

static bool take_entry(fc_bytes *list, entry *next) {
    next->name = take_word(list);
    next->version = take_word(list);
    return next->version.size > 0;
}

static bool find(fc_bytes list, fc_bytes name, entry *found) {
    while (take_entry(&list, found)) {
        if (fc_bytes_equal(found->name, name)) return true;
    }
    return false;
}

static void add(fc_versions *versions, entry item) {
    entry known;
    if (find(fc_bytes_of(versions->text), item.name, &known)) return;
    const size_t size = strlen(versions->text);
    snprintf(versions->text + size, sizeof versions->text - size, "%s%.*s %.*s", size ? ", " : "",
             (int)item.name.size, (const char *)item.name.data, (int)item.version.size,
             (const char *)item.version.data);
}

void fc_versions_add(fc_versions *versions, const char *name, const char *version) {
    add(versions, (entry){fc_bytes_of(name), fc_bytes_of(version)});
}

void fc_versions_add_all(fc_versions *versions, const fc_versions *more) {
    fc_bytes list = fc_bytes_of(more->text);
    for (entry item; take_entry(&list, &item);)
        add(versions, item);
}

bool fc_versions_differ(fc_bytes of_run, const fc_versions *here, fc_error *difference) {
    fc_buffer text = {0};
    for (entry needed, own; take_entry(&of_run, &needed);) {
        if (!find(fc_bytes_of(here->text), needed.name, &own) ||
            fc_bytes_equal(needed.version, own.version))
            continue;
        fc_buffer_append_text(&text, text.size ? "; " : "");
        fc_text_append_printable(&text, needed.name);
        fc_buffer_append_text(&text, " ");
        fc_text_append_printable(&text, needed.version);
        fc_buffer_append_text(&text, ", not ");
        fc_text_append_printable(&text, own.version);
    }
    const bool differ = text.size > 0;
    if (differ) fc_error_set(difference, "%s", fc_buffer_text(&text));
    fc_buffer_free(&text);
    return differ;
}
