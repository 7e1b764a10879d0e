#include "replay/report.h"

#include "base/digest.h"
#include "base/text.h"
#include "formats/json/value.h"
#include "replay/type_changes.h"
#include "values/scalar.h"
#include "values/shape.h"

#include <inttypes.h>
#include <math.h>

/* A changed model differs in every weight, and should not crowd out the other clients. */
enum { MOST_IN_ONE_VALUE = 3, SHOWN_BYTES = 300 };

fc_site fc_site_in(const fc_rig *rig, int64_t exchange, const fc_bytes *client_id,
                   const char *name) {
    return (fc_site){fc_exchange_round(&rig->run.record, exchange),
                     fc_rig_step(rig, FC_RECORDED, exchange)->name, client_id, name};
}

void fc_report_free(fc_report *report) {
    fc_buffer_free(&report->compared_types);
    fc_buffer_free(&report->lines);
}

bool fc_report_is_full(const fc_report *report) {
    return report->differences >= FC_MAX_DIFFERENCES;
}

static void append_shown(fc_buffer *out, const char *text) {
    size_t size = strnlen(text, SHOWN_BYTES);
    while (size > 0 && ((uint8_t)text[size] & 0xC0) == 0x80)
        size--;
    fc_text_append_printable(out, (fc_bytes){(const uint8_t *)text, size});
    if (text[size]) fc_buffer_append_text(out, "...");
}

static void tell(fc_report *report, fc_site site, const char *recorded, const char *replayed) {
    fc_buffer text = {0}, client_id = {0};
    fc_buffer_printf(&text, "round %" PRId64 ": ", site.round);
    if (site.step) fc_buffer_printf(&text, "step %s: ", site.step);
    if (site.client_id) {
        fc_buffer_append(&client_id, site.client_id->data, site.client_id->size);
        fc_buffer_printf(&text, "client %s: ", fc_quote(*site.client_id).text);
    }
    append_shown(&text, site.name);
    fc_buffer_append_text(&text, ": recorded ");
    append_shown(&text, recorded);
    fc_buffer_append_text(&text, ", replayed ");
    append_shown(&text, replayed);

    const fc_difference difference = {.round = site.round,
                                      .client_id =
                                          site.client_id ? fc_buffer_text(&client_id) : NULL,
                                      .field = site.name,
                                      .recorded = recorded,
                                      .replayed = replayed,
                                      .text = fc_buffer_text(&text),
                                      .step = site.step};
    fc_buffer_printf(&report->lines, "\n%s", difference.text);
    if (report->on_difference) report->on_difference(&difference, report->context);
    fc_buffer_free(&client_id);
    fc_buffer_free(&text);
}

static void add(fc_report *report, fc_site site, const char *recorded, const char *replayed) {
    report->differences++;
    tell(report, site, recorded, replayed);
}

void fc_report_texts(fc_report *report, fc_site site, const char *recorded, const char *replayed) {
    report->compared++;
    if (strcmp(recorded, replayed) != 0) add(report, site, recorded, replayed);
}

void fc_report_numbers(fc_report *report, fc_site site, int64_t recorded, int64_t replayed) {
    char texts[FC_SIDE_COUNT][24];
    snprintf(texts[FC_RECORDED], sizeof texts[0], "%" PRId64, recorded);
    snprintf(texts[FC_REPLAYED], sizeof texts[0], "%" PRId64, replayed);
    fc_report_texts(report, site, texts[FC_RECORDED], texts[FC_REPLAYED]);
}

void fc_report_booleans(fc_report *report, fc_site site, bool recorded, bool replayed) {
    fc_report_texts(report, site, recorded ? "true" : "false", replayed ? "true" : "false");
}

/* One descent into two values that are not bit for bit the same. */
typedef struct descent {
    fc_report *report;
    fc_site site;
    fc_buffer path;
    int64_t last; /* It ends when the report has this many differences. */
} descent;

typedef struct row {
    const fc_column *column;
    size_t index;
} row;

static bool has_ended(const descent *d) {
    return d->report->differences >= d->last;
}

/* Takes both texts. */
static void add_here(descent *d, char *recorded, char *replayed) {
    d->site.name = fc_buffer_text(&d->path);
    add(d->report, d->site, recorded, replayed);
    free(recorded);
    free(replayed);
}

static bool are_close(double a, double b, double tolerance) {
    if (!isfinite(a) || !isfinite(b)) return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= tolerance * fmax(1, fmax(fabs(a), fabs(b)));
}

void fc_report_totals(fc_report *report, fc_site site, double recorded, double replayed,
                      bool are_floats) {
    report->compared++;
    if (are_close(recorded, replayed, are_floats ? report->tolerance : 0)) return;
    char texts[FC_SIDE_COUNT][32];
    snprintf(texts[FC_RECORDED], sizeof texts[0], "%.17g", recorded);
    snprintf(texts[FC_REPLAYED], sizeof texts[0], "%.17g", replayed);
    add(report, site, texts[FC_RECORDED], texts[FC_REPLAYED]);
}

static bool floats_agree(fc_dtype dtype, const uint8_t *a, const uint8_t *b, double tolerance) {
    if (fc_dtype_class_of(dtype) == FC_CLASS_FLOAT)
        return are_close(fc_scalar_to_double(dtype, a), fc_scalar_to_double(dtype, b), tolerance);
    if (fc_dtype_class_of(dtype) != FC_CLASS_COMPLEX) return false;
    const fc_dtype part = dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64;
    const size_t size = fc_dtype_size(part);
    return floats_agree(part, a, b, tolerance) && floats_agree(part, a + size, b + size, tolerance);
}

static fc_bytes element_of(row tensor, size_t index) {
    const fc_column *column = tensor.column;
    const size_t element = fc_column_span(column, tensor.index).first + index;
    if (column->dtype == FC_STR) return fc_column_text(column, element);
    return (fc_bytes){column->data.data + element * column->element_size, column->element_size};
}

static char *json_of(row value) {
    fc_buffer text = {0};
    fc_json_write_value(value.column, value.index, &text);
    fc_buffer_text(&text);
    return (char *)text.data;
}

static char *json_of_element(fc_dtype dtype, fc_bytes element) {
    fc_type *type;
    fc_error err;
    if (fc_type_new_tensor(dtype, NULL, 0, &type, &err) != FC_OK) abort();
    fc_column *scalar = fc_column_new(type);
    if (dtype == FC_STR)
        fc_column_add_text(scalar, element);
    else
        memcpy(fc_column_add_elements(scalar, 1), element.data, element.size);
    fc_column_end_row(scalar);
    char *text = json_of((row){scalar, 0});
    fc_column_free(scalar);
    fc_type_free(type);
    return text;
}

static void append_position(fc_buffer *path, const int64_t *dims, size_t rank, size_t element) {
    int64_t position[FC_MAX_RANK];
    for (size_t axis = rank; axis-- > 0; element /= (size_t)dims[axis])
        position[axis] = (int64_t)(element % (size_t)dims[axis]);
    if (rank > 0) fc_buffer_append_text(path, fc_shape_format(position, rank).text);
}

static char *json_or_missing(row value) {
    return fc_column_is_missing(value.column, value.index) ? fc_strdup("missing") : json_of(value);
}

static void descend_tensor(descent *d, row a, row b) {
    const bool a_missing = fc_column_is_missing(a.column, a.index);
    const bool b_missing = fc_column_is_missing(b.column, b.index);
    if (a_missing != b_missing) add_here(d, json_or_missing(a), json_or_missing(b));
    if (a_missing || b_missing) return;
    size_t rank, b_rank;
    const int64_t *dims = fc_column_shape(a.column, a.index, &rank);
    const int64_t *b_dims = fc_column_shape(b.column, b.index, &b_rank);
    if (!fc_shapes_equal(dims, rank, b_dims, b_rank)) {
        add_here(d, fc_format("the shape %s", fc_shape_format(dims, rank).text),
                 fc_format("the shape %s", fc_shape_format(b_dims, b_rank).text));
        return;
    }
    const fc_dtype dtype = a.column->dtype;
    const double tolerance = d->report->tolerance;
    const size_t count = fc_column_span(a.column, a.index).count, path_size = d->path.size;
    for (size_t i = 0; i < count && !has_ended(d); i++) {
        const fc_bytes x = element_of(a, i), y = element_of(b, i);
        if (fc_bytes_equal(x, y)) continue;
        if (tolerance > 0 && floats_agree(dtype, x.data, y.data, tolerance)) continue;
        append_position(&d->path, dims, rank, i);
        add_here(d, json_of_element(dtype, x), json_of_element(dtype, y));
        d->path.size = path_size;
    }
}

static void descend(descent *d, row a, row b);

static bool have_one_type(const fc_column *a, const fc_column *b) {
    const char *x = fc_type_compact(a->type), *y = fc_type_compact(b->type);
    return x == y || strcmp(x, y) == 0;
}

/* Gives false if the rows are known to be the same, which spares spelling out their path. */
static bool may_differ(row a, row b) {
    return !have_one_type(a.column, b.column) ||
           !fc_column_rows_equal(a.column, a.index, b.column, b.index);
}

static void descend_sequence(descent *d, row a, row b) {
    const fc_span x = fc_column_span(a.column, a.index), y = fc_column_span(b.column, b.index);
    if (x.count != y.count)
        add_here(d, fc_format("%zu elements", x.count), fc_format("%zu elements", y.count));
    const size_t path_size = d->path.size;
    for (size_t i = 0; i < FC_MIN(x.count, y.count) && !has_ended(d); i++) {
        const row from_a = {a.column->children, x.first + i};
        const row from_b = {b.column->children, y.first + i};
        if (!may_differ(from_a, from_b)) continue;
        fc_buffer_printf(&d->path, "[%zu]", i);
        descend(d, from_a, from_b);
        d->path.size = path_size;
    }
}

static void descend_struct(descent *d, row a, row b) {
    const size_t path_size = d->path.size;
    for (size_t i = 0, match = 0; i < a.column->child_count && !has_ended(d); i++) {
        if (!fc_field_find(a.column, i, b.column, &match)) continue;
        fc_field_append_name(a.column, i, &d->path);
        descend(d, (row){&a.column->children[i], a.index},
                (row){&b.column->children[match], b.index});
        d->path.size = path_size;
    }
}

static void descend(descent *d, row a, row b) {
    if (!fc_columns_are_comparable(a.column, b.column)) return;
    if (a.column->kind == FC_TYPE_TENSOR)
        descend_tensor(d, a, b);
    else if (a.column->kind == FC_TYPE_SEQUENCE)
        descend_sequence(d, a, b);
    else
        descend_struct(d, a, b);
}

static void add_type_change(void *context, const char *path, const char *recorded,
                            const char *replayed) {
    const descent *d = context;
    d->report->type_changes++;
    tell(d->report, (fc_site){d->site.round, d->site.step, NULL, path}, recorded, replayed);
}

/* What the types change holds for every client, key, shard and round alike. */
static void compare_types_once(descent *d, const fc_column *a, const fc_column *b) {
    const char *colon = strrchr(d->site.name, ':'), *name = colon ? colon + 2 : d->site.name;
    const char *facts[] = {d->site.step ? d->site.step : "", name, fc_type_compact(a->type),
                           fc_type_compact(b->type)};
    uint64_t digest = 0;
    for (size_t i = 0; i < FC_COUNT_OF(facts); i++)
        digest = fc_random_derive(digest, fc_digest(fc_bytes_of(facts[i])));
    fc_buffer *known = &d->report->compared_types;
    for (size_t i = 0; i < FC_ITEM_COUNT(uint64_t, known); i++) {
        if (FC_ITEMS(uint64_t, known)[i] == digest) return;
    }
    *FC_PUSH(uint64_t, known) = digest;
    fc_type_changes_visit(name, a, b, add_type_change, d);
}

static char *describe(const fc_outcome_view *outcome) {
    if (outcome->error) return fc_format("the failure (%s)", outcome->error);
    return outcome->values ? json_of((row){outcome->values, outcome->row})
                           : fc_strdup("no failure");
}

static bool agree_at_a_glance(const fc_outcome_view *a, const fc_outcome_view *b) {
    if (a->error || b->error) return a->error && b->error && strcmp(a->error, b->error) == 0;
    if (!a->values || !b->values) return true;
    return !may_differ((row){a->values, a->row}, (row){b->values, b->row});
}

void fc_report_outcomes(fc_report *report, fc_site site, const fc_outcome_view *recorded,
                        const fc_outcome_view *replayed) {
    report->compared++;
    if (fc_report_is_full(report) || agree_at_a_glance(recorded, replayed)) return;
    descent d = {report, site,
                 .last = FC_MIN(report->differences + MOST_IN_ONE_VALUE, FC_MAX_DIFFERENCES)};
    fc_buffer_append_text(&d.path, site.name);
    if (recorded->error || replayed->error) {
        add_here(&d, describe(recorded), describe(replayed));
    } else {
        if (!have_one_type(recorded->values, replayed->values))
            compare_types_once(&d, recorded->values, replayed->values);
        descend(&d, (row){recorded->values, recorded->row}, (row){replayed->values, replayed->row});
    }
    fc_buffer_free(&d.path);
}

void fc_report_lone(fc_report *report, fc_site site, fc_side side, const fc_outcome_view *outcome,
                    const char *lack) {
    report->compared++;
    if (fc_report_is_full(report)) return;
    char *text = describe(outcome);
    add(report, site, side == FC_RECORDED ? text : lack, side == FC_RECORDED ? lack : text);
    free(text);
}

fc_status fc_report_payloads(fc_report *report, fc_site site, fc_rig *rig,
                             const fc_payload *const *payloads, const fc_type *const *types,
                             fc_error *err) {
    if (payloads[FC_RECORDED]->size == 0 || payloads[FC_REPLAYED]->size == 0) {
        fc_report_texts(report, site, payloads[FC_RECORDED]->size ? "a value" : "none",
                        payloads[FC_REPLAYED]->size ? "a value" : "none");
        return FC_OK;
    }
    fc_shared_value *values[FC_SIDE_COUNT] = {0};
    fc_status status = FC_OK;
    for (fc_side side = 0; status == FC_OK && side < FC_SIDE_COUNT; side++)
        status = fc_rig_load_value(rig, payloads[side], types[side], &values[side], err);
    if (status == FC_OK)
        fc_report_outcomes(
            report, site, &(fc_outcome_view){.values = fc_shared_value_column(values[FC_RECORDED])},
            &(fc_outcome_view){.values = fc_shared_value_column(values[FC_REPLAYED])});
    fc_shared_value_free(values[FC_RECORDED]);
    fc_shared_value_free(values[FC_REPLAYED]);
    return status;
}
