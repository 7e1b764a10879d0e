#include "formats/json/file.h"

#include "base/text.h"

#include <sys/stat.h>

fc_status fc_json_file_open(const fc_client_source *source, fc_json_file *file, fc_error *err) {
    file->scanner = (fc_json_scanner){.input = &file->input, .line = 1};
    const fc_status status = fc_source_open(source, &file->input, err);
    file->is_fault_outside = status != FC_OK;
    return status;
}

fc_status fc_json_file_close(fc_json_file *file, fc_status status, fc_error *err) {
    if (!file->is_fault_outside) status = fc_json_locate(&file->scanner, status, err);
    fc_json_scanner_free(&file->scanner);
    fc_input_close(&file->input);
    return status;
}

/* A scanner of the file's first bytes, which leaves them unread. */
static fc_json_scanner scan_start(fc_json_file *file, fc_input *start) {
    fc_input_fill(&file->input, 4 * FC_KIB);
    fc_input_borrow(fc_input_pending(&file->input), start);
    return (fc_json_scanner){.input = start, .line = 1};
}

bool fc_json_file_is_leaf(fc_json_file *file, fc_json_layout layout) {
    static const char *const keys[] = {"users", "user_data", "num_samples", "hierarchies"};
    if (layout != FC_JSON_ANY_LAYOUT) return layout == FC_JSON_LEAF;
    fc_input start;
    fc_json_scanner scanner = scan_start(file, &start);
    fc_error ignored;
    fc_bytes key;
    bool more, is_leaf = false;
    fc_json_next_member(&scanner, 0, &key, &more, &ignored);
    for (size_t i = 0; more && i < FC_COUNT_OF(keys); i++)
        is_leaf |= fc_bytes_equal(key, fc_bytes_of(keys[i]));
    fc_json_scanner_free(&scanner);
    return is_leaf;
}

/* Any other array is the first of some lines that hold bare values. */
static bool is_array_of_objects(fc_json_file *file) {
    fc_input start;
    fc_json_scanner scanner = scan_start(file, &start);
    if (!fc_json_take(&scanner, '[')) return false;
    return fc_json_peek(&scanner) == '{' ||
           (fc_json_take(&scanner, ']') && fc_json_peek(&scanner) == FC_JSON_END);
}

void fc_json_file_name_place(const fc_client_source *source, size_t place, char *text,
                             size_t size) {
    const char *unit = "line"; /* A pipe cannot be looked into again. */
    struct stat about;
    if (strcmp(source->path, "-") != 0 && stat(source->path, &about) == 0 &&
        S_ISREG(about.st_mode)) {
        fc_json_file file = {0};
        fc_error unused;
        if (fc_json_file_open(source, &file, &unused) == FC_OK)
            unit = is_array_of_objects(&file) ? "record" : unit;
        fc_json_file_close(&file, FC_OK, &unused);
    }
    snprintf(text, size, "%s %zu", unit, place);
}

fc_status fc_json_file_deliver(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err) {
    const fc_status status = visitor->deliver ? visitor->deliver(visitor->context, err) : FC_OK;
    file->is_fault_outside = status != FC_OK;
    return status;
}

static fc_status visit_items(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err) {
    fc_json_scanner *scanner = &file->scanner;
    for (size_t index = 0;; index++) {
        bool more;
        fc_status status = fc_json_next_item(scanner, index, &more, err);
        if (status != FC_OK) return status;
        if (!more) return fc_json_expect_end(scanner, err);
        file->line = index + 1; /* All may be on one line, and places give the clients' order. */
        status = fc_json_in_item(scanner, visitor->scan(visitor->context, scanner, err), index);
        if (status == FC_OK) status = fc_json_file_deliver(file, visitor, err);
        if (status != FC_OK) return status;
    }
}

static bool take_bom(fc_input *input) {
    const uint8_t *before = input->at;
    fc_input_skip_bom(input);
    return input->at != before;
}

static fc_status visit_lines(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err) {
    fc_json_scanner *scanner = &file->scanner;
    scanner->by_line = true;
    for (int next; (next = fc_json_peek(scanner)) != FC_JSON_END;) {
        if (next == '\n') {
            fc_json_take_line_break(scanner);
            continue;
        }
        if (next == (uint8_t)FC_BOM[0] && take_bom(&file->input)) continue;
        if (file->is_position_key && scanner->line > file->line + 1) {
            scanner->line = file->line + 1;
            return fc_fail(err, FC_ERR_INPUT,
                           "the line is empty, and skipping it would change the number of each "
                           "later row; delete it, or fill it in");
        }
        file->line = scanner->line;
        fc_status status = visitor->scan(visitor->context, scanner, err);
        if (status != FC_OK) return status;
        next = fc_json_peek(scanner);
        if (next != '\n' && next != FC_JSON_END)
            return fc_json_unexpected(scanner, "the end of the line", err);
        status = fc_json_file_deliver(file, visitor, err);
        if (status != FC_OK) return status;
    }
    return FC_OK;
}

fc_status fc_json_file_visit(fc_json_file *file, const fc_json_visitor *visitor, fc_error *err) {
    return is_array_of_objects(file) ? visit_items(file, visitor, err)
                                     : visit_lines(file, visitor, err);
}
