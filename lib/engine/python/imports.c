#include "engine/python/imports.h"

#include "base/memory.h"
#include "base/text.h"

typedef enum token_kind { END, NEWLINE, WORD, STRING, MARK } token_kind;

/* At one token, whose text for a string is what lies between the quotes. */
typedef struct scanner {
    const uint8_t *at, *end;
    size_t brackets; /* Within them, a line break is a space. */
    token_kind kind;
    fc_bytes text;
} scanner;

static bool is_in_word(uint8_t byte) {
    return byte >= 0x80 || byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool is_line_break(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

static bool looks_at(const scanner *s, const void *text, size_t size) {
    return (size_t)(s->end - s->at) >= size && memcmp(s->at, text, size) == 0;
}

/* A backslash and what it escapes. */
static void skip_escape(scanner *s) {
    s->at += looks_at(s, "\\\r\n", 3) ? 3 : FC_MIN(2, s->end - s->at);
}

static void skip_spaces(scanner *s) {
    while (s->at < s->end) {
        if (*s->at == '#') {
            while (s->at < s->end && !is_line_break(*s->at))
                s->at++;
        } else if (*s->at == '\\') {
            skip_escape(s);
        } else if (*s->at <= ' ' && (s->brackets || !is_line_break(*s->at))) {
            s->at++;
        } else {
            return;
        }
    }
}

static void read_string(scanner *s) {
    const uint8_t quotes[] = {*s->at, *s->at, *s->at};
    const size_t size = looks_at(s, quotes, 3) ? 3 : 1;
    s->at += size;
    const uint8_t *start = s->at;
    while (s->at < s->end && !looks_at(s, quotes, size) && (size == 3 || !is_line_break(*s->at))) {
        if (*s->at == '\\')
            skip_escape(s);
        else
            s->at++;
    }
    s->kind = STRING;
    s->text = (fc_bytes){start, (size_t)(s->at - start)};
    if (looks_at(s, quotes, size)) s->at += size;
}

static void advance(scanner *s) {
    skip_spaces(s);
    const uint8_t *start = s->at;
    if (start == s->end) {
        s->kind = END;
        return;
    }
    if (*start == '"' || *start == '\'') {
        read_string(s);
        return;
    }
    s->kind = is_in_word(*start) ? WORD : is_line_break(*start) ? NEWLINE : MARK;
    s->at++;
    while (s->kind == WORD && s->at < s->end && is_in_word(*s->at))
        s->at++;
    s->text = (fc_bytes){start, (size_t)(s->at - start)};
    if (*start == '(') s->brackets++;
    if (*start == ')' && s->brackets) s->brackets--;
}

static bool is_at(const scanner *s, const char *text) {
    return (s->kind == WORD || s->kind == MARK) && fc_bytes_equal(s->text, fc_bytes_of(text));
}

static bool take(scanner *s, const char *text) {
    if (!is_at(s, text)) return false;
    advance(s);
    return true;
}

/* Appends words and dots, such as ..a.b, and gives whether there were any. */
static bool read_dotted(scanner *s, fc_buffer *out) {
    const size_t before = out->size;
    for (bool may_be_word = true;
         is_at(s, ".") || (may_be_word && s->kind == WORD && !is_at(s, "import")); advance(s)) {
        fc_buffer_append(out, s->text.data, s->text.size);
        may_be_word = s->kind != WORD;
    }
    return out->size > before;
}

/* What follows `import`, each name behind `prefix`. */
static void read_names(scanner *s, fc_bytes prefix, fc_buffer *names) {
    take(s, "(");
    do {
        if (s->kind != WORD && !is_at(s, "*")) return;
        fc_buffer_append(names, prefix.data, prefix.size);
        if (take(s, "*")) fc_buffer_append_text(names, "*");
        read_dotted(s, names);
        fc_buffer_append(names, "", 1);
        if (take(s, "as")) advance(s);
    } while (take(s, ","));
}

/* `from` also follows `yield` and `raise`, but then no `import` does. */
static void read_from(scanner *s, fc_buffer *names) {
    enum { LONGEST_NAME = 1024 };
    fc_buffer module = {0};
    if (read_dotted(s, &module) && module.size < LONGEST_NAME && take(s, "import")) {
        fc_buffer_append(names, module.data, module.size);
        fc_buffer_append(names, "", 1);
        if (module.data[module.size - 1] != '.') fc_buffer_append_text(&module, ".");
        read_names(s, fc_buffer_bytes(&module), names);
    }
    fc_buffer_free(&module);
}

static void read_call(scanner *s, fc_buffer *names) {
    if (!take(s, "(") || s->kind != STRING) return;
    for (size_t i = 0; i < s->text.size; i++) {
        if (!is_in_word(s->text.data[i]) && s->text.data[i] != '.') return;
    }
    fc_buffer_append(names, s->text.data, s->text.size);
    fc_buffer_append(names, "", 1);
}

void fc_python_list_imports(fc_bytes source, fc_buffer *names) {
    scanner s = {.at = source.data, .end = source.data + source.size};
    if (looks_at(&s, FC_BOM, strlen(FC_BOM))) s.at += strlen(FC_BOM);
    for (advance(&s); s.kind != END;) {
        if (take(&s, "import"))
            read_names(&s, (fc_bytes){0}, names);
        else if (take(&s, "from"))
            read_from(&s, names);
        else if (take(&s, "import_module") || take(&s, "__import__"))
            read_call(&s, names);
        else
            advance(&s);
    }
}
