#include "formats/guess.h"

#include "base/text.h"
#include "formats/folder_fields.h"
#include "formats/format.h"
#include "formats/name_index.h"

static size_t count_of(const fc_buffer *guesses) {
    return FC_ITEM_COUNT(fc_field_guess, guesses);
}

/* Takes `remark`. */
static void give_up(fc_field_guess *guess, char *remark) {
    fc_type_free(guess->type);
    free(guess->remark);
    *guess = (fc_field_guess){.name = guess->name, .remark = remark};
}

static bool is_given_up(const fc_field_guess *guess) {
    return !guess->type && !guess->has_no_value;
}

/* Some file has no value in the column. */
static void allow_missing(fc_field_guess *guess, const char *file) {
    if (!guess->type || fc_type_is_optional(guess->type)) return;
    fc_type *optional;
    fc_error unused;
    if (fc_type_new_optional(guess->type, &optional, &unused) != FC_OK) {
        give_up(guess, fc_format("%s: it is missing in some files, which %s cannot be", file,
                                 fc_type_compact(guess->type)));
        return;
    }
    fc_type_free(guess->type);
    guess->type = optional;
}

static fc_leniency leniency_of(const fc_file_format *format) {
    if (format->takes_csv) return FC_READS_CELLS_AS_TEXT;
    return format->reads_absent_as_missing ? FC_READS_ABSENT_AS_MISSING : FC_READS_EXACTLY;
}

static void merge_field(fc_field_guess *all, const fc_field_guess *more, const char *file,
                        const fc_file_format *format) {
    if (is_given_up(all)) return;
    if (is_given_up(more)) {
        give_up(all, more->remark ? fc_strdup(more->remark) : NULL);
        return;
    }
    fc_type *wider = all->type && more->type
                         ? fc_type_widen(all->type, more->type, leniency_of(format))
                         : fc_type_copy(all->type ? all->type : more->type);
    if (all->type && !wider) {
        give_up(all, fc_format("%s: it holds %s, but in earlier files %s", file,
                               fc_type_compact(more->type), fc_type_compact(all->type)));
        return;
    }
    fc_type_free(all->type);
    all->type = wider;
    if (all->has_no_value || more->has_no_value) allow_missing(all, file);
    all->has_no_value &= more->has_no_value;
    all->is_row_numbers &= more->is_row_numbers;
    if (!all->remark && more->remark) all->remark = fc_strdup(more->remark);
}

static void mark_absent(fc_field_guess *guess, const char *file, const fc_file_format *format) {
    if (format->reads_absent_as_missing)
        allow_missing(guess, file);
    else if (!is_given_up(guess))
        give_up(guess, fc_format("%s: only some of the files have it", file));
}

/* Takes the new columns out of `more`. Repeated names are matched by position. */
static void merge_file(fc_buffer *all, fc_buffer *more, const char *file,
                       const fc_file_format *format) {
    const size_t known = count_of(all);
    bool *is_met = fc_alloc(known, sizeof *is_met);
    fc_name_index names = {0};
    for (size_t i = 0; i < known; i++)
        fc_name_index_add(&names, fc_bytes_of(FC_ITEMS(fc_field_guess, all)[i].name), i);
    fc_name_index_sort(&names);

    for (size_t i = 0; i < count_of(more); i++) {
        fc_field_guess *field = &FC_ITEMS(fc_field_guess, more)[i];
        size_t at = i;
        if ((i < known && strcmp(FC_ITEMS(fc_field_guess, all)[i].name, field->name) == 0) ||
            fc_name_index_find(&names, fc_bytes_of(field->name), &at)) {
            merge_field(&FC_ITEMS(fc_field_guess, all)[at], field, file, format);
            is_met[at] = true;
            continue;
        }
        if (known) mark_absent(field, file, format);
        *FC_PUSH(fc_field_guess, all) = *field;
        *field = (fc_field_guess){0};
    }
    for (size_t i = 0; i < known; i++)
        if (!is_met[i]) mark_absent(&FC_ITEMS(fc_field_guess, all)[i], file, format);
    fc_name_index_free(&names);
    free(is_met);
}

static fc_field_guess *find_guess(const fc_buffer *guesses, const char *name) {
    for (size_t i = 0; i < count_of(guesses); i++) {
        fc_field_guess *guess = &FC_ITEMS(fc_field_guess, guesses)[i];
        if (strcmp(guess->name, name) == 0) return guess;
    }
    return NULL;
}

static void add_folder_fields(const fc_buffer *folders, fc_buffer *guesses) {
    for (size_t i = 0; i < FC_ITEM_COUNT(fc_folder_field, folders); i++) {
        const fc_folder_field *field = &FC_ITEMS(const fc_folder_field, folders)[i];
        if (find_guess(guesses, field->name)) continue;
        *FC_PUSH(fc_field_guess, guesses) =
            (fc_field_guess){.name = fc_strdup(field->name),
                             .type = field->value ? fc_folder_field_type(field) : NULL,
                             .has_no_value = !field->value};
    }
}

static fc_status guess_part(const fc_parts *parts, size_t index, fc_buffer *all,
                            fc_buffer *all_folders, fc_error *err) {
    fc_client_source file = fc_parts_file(parts, index);
    const fc_file_format *format;
    fc_status status = fc_file_format_find(&file, FC_READS_ROWS, &format, err);
    if (status != FC_OK) return status;
    if (!format->guess_fields)
        return fc_fail(err, FC_ERR_INPUT, "%s: its types cannot be guessed", fc_source_name(&file));
    fc_buffer folders = {0}, own = {0}, own_folders = {0};
    fc_folder_fields_parse(fc_parts_folders(parts, index), &folders);
    if (fc_folder_fields_find(&folders, file.client_column)) {
        file.client_column = NULL;
        file.is_client_per_file = true;
    }
    status = format->guess_fields(&file, &own, err);
    if (status == FC_OK && own.size) {
        merge_file(all, &own, fc_source_name(&file), format);
        add_folder_fields(&folders, &own_folders);
        merge_file(all_folders, &own_folders, fc_source_name(&file),
                   fc_file_format_named("csv", FC_READS_ROWS));
    }
    fc_field_guesses_free(&own);
    fc_field_guesses_free(&own_folders);
    fc_folder_fields_free(&folders);
    return status;
}

fc_status fc_guess_fields(const fc_parts *parts, fc_buffer *guesses, fc_error *err) {
    fc_buffer folders = {0};
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++)
        status = guess_part(parts, i, guesses, &folders, err);
    for (size_t i = 0; i < count_of(&folders); i++) {
        fc_field_guess *field = &FC_ITEMS(fc_field_guess, &folders)[i];
        if (find_guess(guesses, field->name)) continue;
        *FC_PUSH(fc_field_guess, guesses) = *field;
        *field = (fc_field_guess){0};
    }
    fc_field_guesses_free(&folders);
    return status;
}

/* *out stays NULL if the file has no client. */
static fc_status guess_data(const fc_client_source *file, const fc_file_format *format,
                            fc_type **out, fc_error *err) {
    if (format->guess_client_type) return format->guess_client_type(file, out, err);
    if (!format->guess_fields)
        return fc_fail(err, FC_ERR_INPUT, "%s: the type of its clients cannot be guessed",
                       fc_source_name(file));
    fc_buffer guesses = {0};
    fc_status status = format->guess_fields(file, &guesses, err);
    const fc_field_guess *data = find_guess(&guesses, "data");
    if (!data) data = find_guess(&guesses, "result");
    if (status == FC_OK && data && data->type)
        *out = fc_type_copy(data->type);
    else if (status == FC_OK && data && data->remark)
        status = fc_fail(err, FC_ERR_INPUT, "no type holds the clients' data: %s", data->remark);
    else if (status == FC_OK && guesses.size && !data)
        status = fc_fail(err, FC_ERR_INPUT,
                         "%s has no field \"data\"; if it holds rows, give --client-column",
                         fc_source_name(file));
    fc_field_guesses_free(&guesses);
    return status;
}

fc_status fc_guess_client_type(const fc_parts *parts, fc_type **out, fc_error *err) {
    fc_type *all = NULL;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < fc_parts_count(parts); i++) {
        const fc_client_source file = fc_parts_file(parts, i);
        fc_type *own = NULL;
        const fc_file_format *format;
        status = fc_file_format_find(&file, FC_READS_CLIENTS, &format, err);
        if (status == FC_OK) status = guess_data(&file, format, &own, err);
        if (!own) continue;
        fc_type *wider = all ? fc_type_widen(all, own, leniency_of(format)) : fc_type_copy(own);
        if (!wider)
            status = fc_fail(err, FC_ERR_INPUT, "%s: its clients hold %s, but earlier ones %s",
                             fc_source_name(&file), fc_type_compact(own), fc_type_compact(all));
        fc_type_free(own);
        fc_type_free(all);
        all = wider;
    }
    if (status == FC_OK && !all)
        status = fc_fail(err, FC_ERR_INPUT, "%s has no data to guess a type from",
                         fc_source_name(&parts->source));
    *out = status == FC_OK ? all : NULL;
    if (status != FC_OK) fc_type_free(all);
    return status;
}
