/* TFF's compact and formatted notations. */
#include "base/memory.h"
#include "types/brief.h"
#include "types/node.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum style {
    COMPACT,
    FORMATTED,
    WITHOUT_CHILDREN, /* One node's share of the compact notation. */
} style;

typedef struct printer {
    style style;
    size_t level;
    fc_buffer text;
} printer;

static void print_type(printer *p, const fc_type *type);

static void put(printer *p, const char *text) {
    fc_buffer_append_text(&p->text, text);
}

static void print_child(printer *p, const fc_type *child) {
    if (p->style != WITHOUT_CHILDREN) print_type(p, child);
}

static void break_line(printer *p) {
    if (p->style != FORMATTED) return;
    put(p, "\n");
    for (size_t i = 0; i < p->level; i++)
        put(p, "  ");
}

static void print_tensor(printer *p, const fc_type *type) {
    if (type->rank == FC_UNKNOWN_RANK) {
        fc_buffer_printf(&p->text, "'%s'(shape=None)", fc_dtype_name(type->dtype));
        return;
    }
    put(p, fc_dtype_name(type->dtype));
    for (size_t i = 0; i < type->rank; i++) {
        put(p, i ? "," : "[");
        if (type->dims[i] == FC_UNKNOWN_DIM)
            put(p, "?");
        else
            fc_buffer_printf(&p->text, "%" PRId64, type->dims[i]);
    }
    if (type->rank) put(p, "]");
}

static void print_struct(printer *p, const fc_type *type) {
    put(p, "<");
    p->level++;
    for (size_t i = 0; i < type->child_count; i++) {
        if (i) put(p, ",");
        break_line(p);
        const char *name = fc_type_field_name(type, i);
        if (name) {
            put(p, name);
            put(p, "=");
        }
        print_child(p, type->children[i]);
    }
    p->level--;
    if (type->child_count) break_line(p);
    put(p, ">");
}

static void print_type(printer *p, const fc_type *type) {
    switch (type->kind) {
    case FC_TYPE_TENSOR:
        print_tensor(p, type);
        if (type->optional) put(p, "?");
        break;
    case FC_TYPE_STRUCT: print_struct(p, type); break;
    case FC_TYPE_SEQUENCE:
        print_child(p, type->children[0]);
        put(p, "*");
        break;
    case FC_TYPE_FUNCTION:
        put(p, "(");
        if (fc_type_parameter(type)) print_child(p, fc_type_parameter(type));
        put(p, " -> ");
        print_child(p, fc_type_result(type));
        put(p, ")");
        break;
    case FC_TYPE_FEDERATED:
        if (!type->all_equal) put(p, "{");
        print_child(p, type->children[0]);
        put(p, type->all_equal ? "@" : "}@");
        put(p, fc_placement_name(type->placement));
        break;
    case FC_TYPE_PLACEMENT: put(p, "placement"); break;
    case FC_TYPE_ABSTRACT: put(p, type->label); break;
    }
}

size_t fc_type_measure(const fc_type *type) {
    printer p = {.style = WITHOUT_CHILDREN};
    print_type(&p, type);
    size_t size = p.text.size;
    fc_buffer_free(&p.text);
    for (size_t i = 0; i < type->child_count; i++)
        size += type->children[i]->compact_size;
    return size;
}

/* Threads may race to fill `cache`; the losers drop their copies. */
static const char *cached_text(const fc_type *type, style wanted, _Atomic(char *) *cache) {
    char *known = atomic_load(cache);
    if (known) return known;
    printer p = {.style = wanted};
    print_type(&p, type);
    char *text = fc_strdup(fc_buffer_text(&p.text));
    fc_buffer_free(&p.text);
    if (!atomic_compare_exchange_strong(cache, &known, text)) free(text);
    return atomic_load(cache);
}

const char *fc_type_compact(const fc_type *type) {
    return cached_text(type, COMPACT, &((fc_type *)type)->compact);
}

const char *fc_type_formatted(const fc_type *type) {
    return cached_text(type, FORMATTED, &((fc_type *)type)->formatted);
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

fc_brief fc_brief_of(const char *text) {
    fc_brief brief;
    size_t size = strlen(text);
    if (size < sizeof brief.text) {
        memcpy(brief.text, text, size + 1);
        return brief;
    }
    size_t head = (sizeof brief.text - sizeof "...") / 2;
    size_t tail = size - head;
    while (head > 0 && continues_character(text[head]))
        head--;
    while (continues_character(text[tail]))
        tail++;
    (void)snprintf(brief.text, sizeof brief.text, "%.*s...%s", (int)head, text, text + tail);
    return brief;
}

fc_brief fc_type_brief(const fc_type *type) {
    return fc_brief_of(fc_type_compact(type));
}
