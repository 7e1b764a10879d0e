#include "formats/guess.h"

#include "base/text.h"
#include "formats/path_fields.h"

#include <strings.h>

static size_t count_of(const fc_buffer *guesses) {
    return FC_ITEM_COUNT(fc_field_guess, guesses);
}

static fc_field_guess *guess_at(const fc_buffer *guesses, size_t index) {
    return &FC_ITEMS(fc_field_guess, guesses)[index];
}

/* Takes `remark`. */
static void give_up(fc_field_guess *guess, char *remark) {
    char *name = guess->name;
    guess->name = NULL;
    fc_field_guess_free(guess);
    *guess = (fc_field_guess){.name = name, .remark = remark};
}

static bool is_given_up(const fc_field_guess *guess) {
    return !guess->type && !guess->has_no_value;
}

/* Takes `type`. */
static void replace(fc_type **place, fc_type *type) {
    fc_type_free(*place);
    *place = type;
}

/* Some file has no value in the column. */
static void allow_missing(fc_field_guess *guess, const char *file) {
    if (!guess->type) return;
    fc_type *optional = fc_type_allow_missing(guess->type);
    if (optional)
        replace(&guess->type, optional);
    else
        give_up(guess, fc_format("%s: it is missing in some files, which %s cannot be", file,
                                 fc_type_compact(guess->type)));
}

static bool is_text(const fc_type *type) {
    return fc_type_kind_of(type) == FC_TYPE_TENSOR && fc_type_dtype(type) == FC_STR &&
           fc_type_rank(type) == 0;
}

static void keep_as_text(fc_field_guess *all, const fc_field_guess *more) {
    const bool is_optional = fc_type_is_optional(all->type) || fc_type_is_optional(more->type);
    fc_type *text = NULL;
    fc_error impossible;
    fc_type_parse(is_optional ? "str?" : "str", &text, &impossible);
    replace(&all->type, text);
    replace(&all->long_integers, NULL);
}

static void add_long_integers(fc_field_guess *all, const fc_type *more) {
    if (more)
        replace(&all->long_integers,
                all->long_integers ? fc_type_unite(all->long_integers, more) : fc_type_copy(more));
}

/* Both have values. */
static void merge_types(fc_field_guess *all, const fc_field_guess *more, const char *file) {
    static const char rounding[] =
        "some files have floats, and others integers that float64 would round";
    fc_type *wider = fc_type_widen(all->type, more->type);
    const bool rounds = wider && (fc_type_rounds(wider, all->long_integers) ||
                                  fc_type_rounds(wider, more->long_integers));
    if (wider && !rounds) {
        replace(&all->type, wider);
        add_long_integers(all, more->long_integers);
        return;
    }
    fc_type_free(wider);
    if (all->fits_text && more->fits_text) {
        keep_as_text(all, more);
        if (rounds && !all->remark)
            all->remark = fc_format("%s: column %s is kept as text, because %s", file,
                                    fc_quote(fc_bytes_of(all->name)).text, rounding);
    } else if (rounds) {
        give_up(all, fc_format("%s: %s; if the floats are whole, give it the type int64", file,
                               rounding));
    } else {
        give_up(all, fc_format("%s: it holds %s, but in earlier files %s", file,
                               fc_type_compact(more->type), fc_type_compact(all->type)));
    }
}

/* The type that a column without a value was stored as counts only while no file has a value. */
static void merge_field(fc_field_guess *all, const fc_field_guess *more, const char *file) {
    if (is_given_up(all)) return;
    if (is_given_up(more)) {
        give_up(all, more->remark ? fc_strdup(more->remark) : NULL);
        return;
    }
    if (all->has_no_value && more->type) {
        replace(&all->type, fc_type_copy(more->type));
        add_long_integers(all, more->long_integers);
    } else if (!all->has_no_value && !more->has_no_value) {
        merge_types(all, more, file);
    }
    if (all->has_no_value || more->has_no_value) allow_missing(all, file);
    all->has_no_value &= more->has_no_value;
    all->is_row_numbers &= more->is_row_numbers;
    all->fits_text &= more->fits_text;
    if (!all->remark && more->remark) all->remark = fc_strdup(more->remark);
}

/* Only their positions tell such columns apart, and those differ from file to file. */
static void give_up_on_alike(fc_buffer *guesses, const char *name, const char *file) {
    const fc_bytes spelled = fc_bytes_of(name);
    fc_column_names *alone = fc_column_names_new(&spelled, 1);
    for (size_t i = 0; i < count_of(guesses); i++) {
        fc_field_guess *guess = guess_at(guesses, i);
        if (!is_given_up(guess) && fc_column_names_has(alone, guess->name))
            give_up(guess,
                    fc_format("%s: the files differ in how many columns have this name", file));
    }
    fc_column_names_free(alone);
}

/* `others` are the columns of the files that lack it. */
static void mark_absent(fc_buffer *all, size_t index, fc_column_names *others, const char *file) {
    fc_field_guess *guess = guess_at(all, index);
    if (is_given_up(guess)) return;
    if (fc_column_names_has(others, guess->name))
        give_up_on_alike(all, guess->name, file);
    else if (*guess->name || guess->is_row_numbers || guess->has_no_value)
        allow_missing(guess, file);
    else
        give_up(guess, fc_format("%s: it has no name, and only some of the files have it", file));
}

/* Takes the new columns out of `more`. */
static void merge_file(fc_buffer *all, fc_buffer *more, const char *file) {
    const size_t known = count_of(all);
    fc_column_names *old_names = fc_field_guesses_names(all),
                    *new_names = fc_field_guesses_names(more);
    size_t *pairs = fc_alloc(known, sizeof *pairs);
    fc_column_names_pair(old_names, new_names, pairs);
    for (size_t i = 0; i < known; i++) {
        if (pairs[i] == FC_NO_COLUMN) {
            mark_absent(all, i, new_names, file);
            continue;
        }
        fc_field_guess *field = guess_at(all, i), *same = guess_at(more, pairs[i]);
        merge_field(field, same, file);
        if (!fc_column_names_has(new_names, field->name)) { /* The other spelling finds both. */
            free(field->name);
            field->name = fc_strdup(same->name);
        }
        fc_field_guess_free(same);
    }
    for (size_t i = 0; i < count_of(more); i++) {
        if (!guess_at(more, i)->name) continue;
        *FC_PUSH(fc_field_guess, all) = *guess_at(more, i);
        *guess_at(more, i) = (fc_field_guess){0};
        if (known) mark_absent(all, count_of(all) - 1, old_names, file);
    }
    free(pairs);
    fc_column_names_free(old_names);
    fc_column_names_free(new_names);
}

static void add_folder_field(const fc_folder_field *field, fc_buffer *guesses) {
    size_t at = 0;
    while (at < count_of(guesses) && strcasecmp(guess_at(guesses, at)->name, field->name) != 0)
        at++;
    if (at < count_of(guesses)) return;
    fc_type *type = field->value ? fc_folder_field_type(field) : NULL;
    const bool is_long =
        type && !is_text(type) && fc_is_long_integer(strtoll(field->value, NULL, 10));
    *FC_PUSH(fc_field_guess, guesses) =
        (fc_field_guess){.name = fc_strdup(field->name),
                         .type = type,
                         .long_integers = is_long ? fc_type_copy(type) : NULL,
                         .has_no_value = !field->value,
                         .fits_text = true};
}

static fc_status guess_part(const fc_parts *parts, size_t index, fc_buffer *all, fc_error *err) {
    fc_client_source file = fc_parts_file(parts, index);
    const fc_file_format *format;
    fc_status status = fc_file_format_find(&file, FC_READS_ROWS, &format, err);
    if (status != FC_OK) return status;
    if (!format->guess_fields)
        return fc_fail(err, FC_ERR_INPUT, "%s: its types cannot be guessed", fc_source_name(&file));
    fc_buffer folders = {0}, own = {0};
    fc_path_fields_list(parts, index, format, NULL, &folders);
    if (fc_folder_fields_find(&folders, file.client_column)) {
        file.client_column = NULL;
        file.is_client_per_file = true;
    }
    status = format->guess_fields(&file, &own, err);
    if (status == FC_OK && own.size) {
        for (size_t i = 0; i < count_of(&own); i++) {
            fc_field_guess *guess = guess_at(&own, i);
            guess->fits_text = format->reads_cells_as_text || guess->has_no_value ||
                               (guess->type && is_text(guess->type));
        }
        for (size_t i = 0; i < FC_ITEM_COUNT(fc_folder_field, &folders); i++)
            add_folder_field(&FC_ITEMS(fc_folder_field, &folders)[i], &own);
        merge_file(all, &own, fc_source_name(&file));
    }
    fc_field_guesses_free(&own);
    fc_folder_fields_free(&folders);
    return status;
}

fc_status fc_guess_fields(const fc_parts *parts, fc_buffer *guesses, fc_error *err) {
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++)
        status = guess_part(parts, i, guesses, err);
    return status;
}

static fc_status guess_clients(const fc_client_source *file, fc_field_guess *all, fc_error *err) {
    const fc_file_format *format;
    fc_status status = fc_file_format_find(file, FC_READS_CLIENTS, &format, err);
    if (status != FC_OK) return status;
    if (!format->guess_client_type)
        return fc_fail(err, FC_ERR_INPUT, "%s: the type of its clients cannot be guessed",
                       fc_source_name(file));
    fc_field_guess own = {0};
    status = format->guess_client_type(file, &own, err);
    if (own.type && !all->type) {
        *all = own;
        return status;
    }
    if (own.type) merge_types(all, &own, fc_source_name(file));
    if (own.type && !all->type)
        status = fc_fail(err, FC_ERR_INPUT, "no type holds the clients' data: %s", all->remark);
    fc_field_guess_free(&own);
    return status;
}

fc_status fc_guess_client_type(const fc_parts *parts, fc_type **out, fc_error *err) {
    fc_field_guess all = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++) {
        const fc_client_source file = fc_parts_file(parts, i);
        status = guess_clients(&file, &all, err);
    }
    if (status == FC_OK && !all.type)
        status = fc_fail(err, FC_ERR_INPUT, "%s has no data to guess a type from",
                         fc_source_name(&parts->source));
    *out = status == FC_OK ? fc_type_copy(all.type) : NULL;
    fc_field_guess_free(&all);
    return status;
}
