#include "formats/tff/guess.h"

#include "formats/tff/client_data.h"
#include "formats/tff/example.h"

enum { MAX_FEATURES = 10000 };

typedef struct feature_guess {
    char *name;
    fc_dtype dtype; /* FC_BOOL until a list tells it. */
    bool is_mixed;
    int64_t size; /* Of every list, or FC_UNKNOWN_DIM. */
    size_t examples;
} feature_guess;

typedef struct survey {
    fc_client_sink sink; /* Of the serialized examples. */
    fc_buffer features;  /* feature_guess, sorted by name. */
    fc_buffer name;
    size_t examples;
} survey;

static int compare_names(const void *a, const void *b) {
    return strcmp(((const feature_guess *)a)->name, ((const feature_guess *)b)->name);
}

static fc_status note_feature(void *context, const fc_example_feature *seen, fc_error *err) {
    survey *self = context;
    self->name.size = 0;
    fc_buffer_append(&self->name, seen->name.data, seen->name.size);
    feature_guess first = {(char *)fc_buffer_text(&self->name), seen->dtype,
                           .size = (int64_t)seen->count, .examples = 1};
    const size_t count = FC_ITEM_COUNT(feature_guess, &self->features);
    feature_guess *known =
        count ? bsearch(&first, self->features.data, count, sizeof first, compare_names) : NULL;
    if (known) {
        if (known->dtype == FC_BOOL) known->dtype = seen->dtype;
        known->is_mixed |= seen->dtype != FC_BOOL && seen->dtype != known->dtype;
        if (known->size != first.size) known->size = FC_UNKNOWN_DIM;
        known->examples++;
        return FC_OK;
    }
    if (count == MAX_FEATURES)
        return fc_fail(err, FC_ERR_INPUT, "a type is guessed for at most %d features",
                       MAX_FEATURES);
    first.name = fc_strdup(first.name);
    *FC_PUSH(feature_guess, &self->features) = first;
    qsort(self->features.data, count + 1, sizeof first, compare_names);
    return FC_OK;
}

static fc_status note_client(void *context, fc_error *err) {
    survey *self = context;
    const fc_column *examples = &self->sink.data->children[0];
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < examples->rows; i++)
        status = fc_example_visit(fc_column_text(examples, i), note_feature, self, err);
    self->examples += examples->rows;
    fc_column_truncate(self->sink.ids, 0);
    fc_column_truncate(self->sink.data, 0);
    return status;
}

/* NULL if the feature can be no field. */
static fc_type *type_of(const feature_guess *feature, size_t examples) {
    if (feature->is_mixed || feature->dtype == FC_BOOL) return NULL;
    fc_type *plain = NULL, *optional = NULL, *named = NULL;
    fc_error unfit;
    fc_type_new_tensor(feature->dtype, &feature->size, feature->size != 1, &plain, &unfit);
    if (plain)
        fc_type_new_struct((const char *const[]){feature->name}, (const fc_type *const[]){plain}, 1,
                           &named, &unfit);
    if (named && feature->examples < examples) fc_type_new_optional(plain, &optional, &unfit);
    fc_type *type = named ? fc_type_copy(optional ? optional : plain) : NULL;
    fc_type_free(named);
    fc_type_free(optional);
    fc_type_free(plain);
    return type;
}

static fc_status make_type(const survey *self, fc_type **out, fc_error *err) {
    const size_t features = FC_ITEM_COUNT(feature_guess, &self->features);
    const char **names = (const char **)fc_alloc(features, sizeof *names);
    fc_type **fields = (fc_type **)fc_alloc(features, sizeof(fc_type *)), *example = NULL;
    size_t count = 0;
    for (size_t i = 0; i < features; i++) {
        const feature_guess *feature = &FC_ITEMS(feature_guess, &self->features)[i];
        names[count] = feature->name;
        fields[count] = type_of(feature, self->examples);
        count += fields[count] != NULL;
    }
    fc_status status =
        count ? fc_type_new_struct(names, (const fc_type *const *)fields, count, &example, err)
              : FC_OK;
    if (example) status = fc_type_new_sequence(example, out, err);
    fc_type_free(example);
    while (count > 0)
        fc_type_free(fields[--count]);
    free((void *)fields);
    free((void *)names);
    return status;
}

fc_status fc_tff_client_type_guess(const fc_client_source *file, fc_field_guess *out,
                                   fc_error *err) {
    fc_type *serialized;
    fc_status status = fc_type_parse("str*", &serialized, err);
    if (status != FC_OK) return status;
    survey self = {.sink = {fc_column_new_texts(), fc_column_new(serialized), note_client, &self}};
    status = fc_tff_clients_read(file, &self.sink, err);
    if (status == FC_OK) status = make_type(&self, &out->type, err);
    for (size_t i = 0; i < FC_ITEM_COUNT(feature_guess, &self.features); i++)
        free(FC_ITEMS(feature_guess, &self.features)[i].name);
    fc_buffer_free(&self.features);
    fc_buffer_free(&self.name);
    fc_column_free(self.sink.ids);
    fc_column_free(self.sink.data);
    fc_type_free(serialized);
    return status;
}
