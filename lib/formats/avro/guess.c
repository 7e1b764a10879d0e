#include "formats/avro/guess.h"

#include "base/text.h"
#include "formats/avro/file.h"
#include "formats/avro/logical.h"
#include "formats/avro/records.h"
#include "formats/avro/tensor.h"
#include "formats/avro/typed_tensor.h"
#include "formats/number.h"
#include "formats/survey.h"
#include "values/scalar.h"

#include <assert.h>
#include <math.h>

/* Any decimal of 15 digits reads back from float64 unchanged. */
#define FIRST_OF_16_DIGITS UINT64_C(1000000000000000)

typedef struct node {
    fc_survey survey; /* First, so that it leads here. */
    const fc_avro_type *type;
    bool is_visited;
    bool is_not_by_column; /* A record had other fields than typed tensors of one length. */
    bool misfits_int64, misfits_uint64, misfits_float64; /* Of decimals. */
} node;

typedef struct observer {
    node root;
    size_t nodes;
    uint64_t clock;
} observer;

static node *child_of(const node *parent, size_t index) {
    return (node *)fc_survey_child(&parent->survey, index);
}

static void free_children(node *parent) {
    for (size_t i = 0; i < fc_survey_child_count(&parent->survey); i++) {
        free_children(child_of(parent, i));
        free(child_of(parent, i));
    }
    fc_buffer_free(&parent->survey.children);
}

static bool has_only_integers(const fc_avro_type *branches) {
    for (size_t i = 0; i < branches->count; i++)
        if (branches->children[i]->kind > FC_AVRO_LONG) return false;
    return true;
}

static bool choose_dtype(const fc_avro_type *type, fc_dtype *dtype) {
    static const fc_dtype plain[] = {[FC_AVRO_BOOLEAN] = FC_BOOL,
                                     [FC_AVRO_INT] = FC_INT32,
                                     [FC_AVRO_LONG] = FC_INT64,
                                     [FC_AVRO_FLOAT] = FC_FLOAT32,
                                     [FC_AVRO_DOUBLE] = FC_FLOAT64};
    if (fc_avro_is_decimal(type))
        *dtype = type->scale > 0 ? FC_FLOAT64 : FC_INT64;
    else if (fc_avro_holds_element(type, FC_CLASS_TEXT))
        *dtype = FC_STR;
    else if (type->kind <= FC_AVRO_DOUBLE)
        *dtype = plain[type->kind];
    else
        *dtype = type->kind == FC_AVRO_UNION && has_only_integers(type) ? FC_INT64 : FC_FLOAT64;
    return fc_avro_holds_element(type, fc_dtype_class_of(*dtype));
}

static const char *fault_of_nesting(const observer *self, const node *place,
                                    const fc_avro_type *body) {
    size_t depth = 0;
    for (const fc_survey *outer = place->survey.parent; outer; outer = outer->parent, depth++)
        if (fc_avro_without_null(((const node *)outer)->type) == body) return "contains itself";
    if (depth >= FC_MAX_TYPE_DEPTH - 4) return "is nested too deeply";
    if (depth > 0 && self->nodes + body->count > FC_MAX_SURVEY_NODES) return "has too many fields";
    return body->kind == FC_AVRO_ARRAY && body->children[0]->takes_no_bytes
               ? "is an array whose items hold no data"
               : NULL;
}

static void lay_out(observer *self, node *place) {
    const fc_avro_type *body = fc_avro_without_null(place->type);
    fc_survey *survey = &place->survey;
    if (body->kind == FC_AVRO_NULL) return;
    survey->lacks_value = true;
    if (body->is_typed_tensor) return; /* Its values tell. */
    if (body->kind != FC_AVRO_ARRAY && body->kind != FC_AVRO_RECORD) {
        survey->kind = FC_SURVEY_SCALAR;
        if (choose_dtype(body, &survey->dtype)) return;
        survey->fault = body->kind == FC_AVRO_MAP     ? "is a map"
                        : body->kind == FC_AVRO_UNION ? "is a union of unlike types"
                                                      : "is an integer that claims to be a decimal";
        return;
    }
    survey->fault = fault_of_nesting(self, place, body);
    if (survey->fault) return;
    survey->kind = body->kind == FC_AVRO_ARRAY ? FC_SURVEY_ARRAY : FC_SURVEY_STRUCT;
    self->nodes += body->count;
    for (size_t i = 0; i < body->count; i++) {
        node *child = fc_alloc(1, sizeof *child);
        child->type = body->children[i];
        if (body->names) child->survey.name = body->names[i];
        fc_survey_add_child(survey, &child->survey);
        lay_out(self, child);
    }
}

static void observe_decimal(node *place, const fc_avro_type *type, fc_bytes text) {
    fc_decimal number;
    uint64_t unused;
    int64_t integer = 0;
    if (!fc_decimal_scan_whole(text, &number)) number = (fc_decimal){.inexact = true};
    const bool is_whole = type->scale <= 0;
    place->misfits_int64 |= !is_whole || !fc_decimal_store(&number, FC_INT64, &integer);
    place->survey.has_long_integer |= fc_is_long_integer(integer);
    place->misfits_uint64 |= !is_whole || !fc_decimal_store(&number, FC_UINT64, &unused);
    while (number.digits && number.digits % 10 == 0)
        number.digits /= 10;
    place->misfits_float64 |=
        number.inexact || number.digits >= FIRST_OF_16_DIGITS || abs(number.exponent) > 280;
    place->survey.dtype = !place->misfits_int64     ? FC_INT64
                          : !place->misfits_uint64  ? FC_UINT64
                          : !place->misfits_float64 ? FC_FLOAT64
                                                    : FC_STR;
}

static void observe_scalar(node *place, const fc_avro_type *type, fc_wire *in) {
    fc_survey *survey = &place->survey;
    const bool is_alone = fc_avro_without_null(place->type) == type;
    if (type->kind == FC_AVRO_FLOAT || type->kind == FC_AVRO_DOUBLE) {
        const bool is_nan = isnan(fc_avro_get_float(type, in));
        survey->has_nan |= is_nan;
        survey->lacks_value &= is_nan;
        return;
    }
    survey->lacks_value = false;
    if (type->logical) {
        fc_avro_text text;
        fc_error unused;
        if (fc_avro_logical_read(type, in, &text, &unused) == FC_OK) {
            if (is_alone && fc_avro_is_decimal(type))
                observe_decimal(place, type, (fc_bytes){(const uint8_t *)text.data, text.size});
        } else if (is_alone && !fc_avro_is_binary(type)) {
            survey->dtype = FC_INT64;
        } else {
            survey->fault = "has a value that is out of range";
        }
    } else if (type->kind == FC_AVRO_LONG) {
        survey->has_long_integer |= fc_is_long_integer(fc_wire_get_long(in));
        if (survey->has_long_integer && survey->dtype == FC_FLOAT64)
            survey->fault = "has an integer that float64 would round, in a union with floats";
    } else if (type->kind != FC_AVRO_STRING) {
        fc_avro_skip(type, in);
    } else if (!fc_text_is_utf8(fc_wire_get_bytes(in))) {
        survey->fault = "has a string that is not UTF-8";
    }
}

/* As if it were nested arrays. An empty one has no say in the dtype, or in further dimensions. */
static void observe_tensor(observer *self, node *place, const fc_avro_type *type, fc_wire *in) {
    fc_avro_typed_tensor tensor;
    fc_error unused;
    if (fc_avro_typed_tensor_get(type, in, &tensor, &unused) != FC_OK) {
        fc_wire_break(in);
        return;
    }
    fc_survey *level = &place->survey;
    size_t depth = 0;
    for (; depth < tensor.rank && level->kind != FC_SURVEY_SCALAR; depth++) {
        if (level->kind == FC_SURVEY_NOTHING)
            fc_survey_add_child(level, &((node *)fc_alloc(1, sizeof(node)))->survey);
        level->kind = FC_SURVEY_ARRAY;
        fc_survey_begin_array(level, &self->clock);
        fc_survey_end_array(level, (size_t)tensor.dims[depth], &self->clock);
        level = fc_survey_child(level, 0);
    }
    if (depth == tensor.rank && tensor.elements == 0) return;
    if (depth < tensor.rank || level->kind == FC_SURVEY_ARRAY ||
        (level->kind == FC_SURVEY_SCALAR && level->dtype != tensor.dtype)) {
        place->survey.fault = "holds tensors of several dtypes or ranks";
        return;
    }
    level->kind = FC_SURVEY_SCALAR;
    level->dtype = tensor.dtype;
    for (size_t i = 0; tensor.dtype == FC_INT64 && i < tensor.elements; i++)
        level->has_long_integer |= fc_is_long_integer(
            fc_scalar_to_int64(FC_INT64, tensor.numbers.at + i * sizeof(int64_t)));
}

static bool has_columns(const node *record) {
    const size_t count = fc_survey_child_count(&record->survey);
    for (size_t i = 0; i < count; i++) {
        const fc_survey *field = &child_of(record, i)->survey;
        if (!fc_avro_without_null(child_of(record, i)->type)->is_typed_tensor ||
            field->kind != FC_SURVEY_ARRAY || field->has_missing || field->fault ||
            field->last_length != child_of(record, 0)->survey.last_length)
            return false;
    }
    return count > 0;
}

static bool is_by_column(const node *data) {
    return data->survey.kind == FC_SURVEY_STRUCT && !data->survey.has_missing &&
           !data->is_not_by_column;
}

static void observe(observer *self, node *place, fc_wire *in) {
    fc_survey *survey = &place->survey;
    const fc_avro_type *type = fc_avro_get_branch(place->type, in);
    /* Such a value is always the same, and may have any number of fields. */
    if (place->type->takes_no_bytes && place->is_visited) return;
    place->is_visited = true;
    if (type->kind != FC_AVRO_NULL && (survey->fault || survey->kind != FC_SURVEY_SCALAR))
        survey->lacks_value = false;
    if (type->kind == FC_AVRO_NULL) {
        survey->has_missing = true;
    } else if (survey->fault) {
        fc_avro_skip(type, in);
    } else if (type->is_typed_tensor) {
        observe_tensor(self, place, type, in);
    } else if (survey->kind == FC_SURVEY_STRUCT) {
        for (size_t i = 0; i < type->count && !in->broken; i++)
            observe(self, child_of(place, i), in);
        place->is_not_by_column = place->is_not_by_column || !has_columns(place);
    } else if (survey->kind == FC_SURVEY_ARRAY) {
        assert(survey->children.data); /* An array has the node for its items. */
        size_t length = 0;
        fc_survey_begin_array(survey, &self->clock);
        for (size_t count; (count = fc_wire_get_block(in)) != 0; length += count)
            for (size_t i = 0; i < count && !in->broken; i++)
                observe(self, child_of(place, 0), in);
        fc_survey_end_array(survey, length, &self->clock);
    } else {
        observe_scalar(place, type, in);
    }
}

static fc_status observe_file(const fc_client_source *source, fc_avro_file *file, observer *self,
                              const fc_avro_type **record, fc_error *err) {
    fc_status status = fc_avro_file_open(source, file, err);
    if (status != FC_OK) return status;
    status = fc_avro_record_of(file->schema, record, err);
    if (status != FC_OK) return fc_avro_file_locate(file, status, err);
    self->root.type = fc_avro_schema_root(file->schema);
    lay_out(self, &self->root);
    for (;;) {
        bool found;
        status = fc_avro_file_next(file, &found, err);
        if (!found) return status;
        observe(self, &self->root, &file->in);
        if (file->in.broken)
            return fc_avro_file_locate(file, fc_avro_fail_broken(file->schema, err), err);
    }
}

fc_status fc_avro_fields_guess(const fc_client_source *source, fc_buffer *guesses, fc_error *err) {
    fc_avro_file file = {0};
    observer self = {0};
    const fc_avro_type *record;
    const fc_status status = observe_file(source, &file, &self, &record, err);
    if (status == FC_OK && file.record)
        fc_survey_guess_fields(&self.root.survey, fc_source_name(source), guesses);
    free_children(&self.root);
    fc_avro_file_close(&file);
    return status;
}

fc_status fc_avro_client_type_guess(const fc_client_source *source, fc_field_guess *out,
                                    fc_error *err) {
    fc_avro_file file = {0};
    observer self = {0};
    const fc_avro_type *record;
    size_t data;
    fc_status status = observe_file(source, &file, &self, &record, err);
    if (status == FC_OK)
        status = fc_wrap(err, fc_avro_find_data(record, &data, err), "%s", fc_source_name(source));
    assert(status != FC_OK || self.root.survey.children.data); /* It has the field `data`. */
    if (status == FC_OK && file.record)
        status = fc_survey_guess_client_type(fc_survey_child(&self.root.survey, data),
                                             is_by_column(child_of(&self.root, data)),
                                             fc_source_name(source), out, err);
    free_children(&self.root);
    fc_avro_file_close(&file);
    return status;
}
