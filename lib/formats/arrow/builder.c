#include "formats/arrow/builder.h"

#include "formats/escaped_text.h"
#include "types/dtype.h"
#include "values/scalar.h"

#define LIST "+L"
#define STRUCT "+s"
#define NOTHING "n"

/* The buffers of one array. */
typedef struct content {
    fc_buffer validity, offsets, data;
    size_t length, nulls;
} content;

typedef struct fc_arrow_builder node;
struct fc_arrow_builder {
    char *name;
    const char *format;
    bool is_nullable, has_offsets;
    size_t width; /* Of a number. */
    node *children;
    size_t child_count;
    content items;
};

/* The tree. */

static void begin_items(node *self) {
    self->items = (content){0};
    fc_buffer_reserve(&self->items.data, 0);
    if (self->has_offsets) *FC_PUSH(int64_t, &self->items.offsets) = 0;
}

/* Takes `name`. */
static void init(node *self, char *name, const char *format, size_t child_count) {
    *self = (node){.name = name,
                   .format = format,
                   .is_nullable = strcmp(format, NOTHING) == 0,
                   .has_offsets = strcmp(format, LIST) == 0 || strcmp(format, "U") == 0,
                   .children = fc_alloc(child_count, sizeof(node)),
                   .child_count = child_count};
    begin_items(self);
}

static void init_lists(node *self, char *name, fc_dtype dtype, size_t rank) {
    static const char *const formats[FC_DTYPE_COUNT] = {
        [FC_BOOL] = "b",   [FC_INT8] = "c",    [FC_INT16] = "s",   [FC_INT32] = "i",
        [FC_INT64] = "l",  [FC_UINT8] = "C",   [FC_UINT16] = "S",  [FC_UINT32] = "I",
        [FC_UINT64] = "L", [FC_FLOAT32] = "f", [FC_FLOAT64] = "g", [FC_STR] = "U"};
    if (dtype == FC_FLOAT16 || dtype == FC_BFLOAT16) dtype = FC_FLOAT32;
    if (rank > 0) {
        init(self, name, LIST, 1);
        init_lists(self->children, fc_strdup("element"), dtype, rank - 1);
    } else if (fc_dtype_class_of(dtype) == FC_CLASS_COMPLEX) {
        const fc_dtype part = dtype == FC_COMPLEX64 ? FC_FLOAT32 : FC_FLOAT64;
        init(self, name, STRUCT, 2);
        init_lists(&self->children[0], fc_strdup("real"), part, 0);
        init_lists(&self->children[1], fc_strdup("imag"), part, 0);
    } else {
        init(self, name, formats[dtype], 0);
        self->width = dtype == FC_BOOL ? 0 : fc_dtype_size(dtype);
    }
}

static void init_type(node *self, char *name, const fc_type *type) {
    const size_t count = fc_type_child_count(type);
    if (fc_type_kind_of(type) == FC_TYPE_SEQUENCE) {
        init(self, name, LIST, 1);
        init_type(self->children, fc_strdup("element"), fc_type_child(type, 0));
    } else if (fc_type_kind_of(type) == FC_TYPE_STRUCT) {
        init(self, name, count ? STRUCT : NOTHING, count);
        for (size_t i = 0; i < count; i++) {
            const char *own = fc_type_field_name(type, i);
            init_type(&self->children[i], own ? fc_strdup(own) : fc_format("_%zu", i),
                      fc_type_child(type, i));
        }
    } else if (fc_type_rank(type) == FC_UNKNOWN_RANK) {
        init(self, name, STRUCT, 2);
        init_lists(&self->children[0], fc_strdup("shape"), FC_INT64, 1);
        init_lists(&self->children[1], fc_strdup("values"), fc_type_dtype(type), 1);
    } else {
        init_lists(self, name, fc_type_dtype(type), fc_type_rank(type));
    }
    self->is_nullable |= fc_type_is_optional(type);
}

fc_arrow_builder *fc_arrow_builder_new(const fc_arrow_column *columns, size_t count) {
    node *root = fc_alloc(1, sizeof *root);
    init(root, fc_strdup(""), STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        init_type(&root->children[i], fc_strdup(columns[i].name), columns[i].type);
        root->children[i].is_nullable |= columns[i].is_nullable;
    }
    return root;
}

static void free_items(content *items) {
    fc_buffer_free(&items->validity);
    fc_buffer_free(&items->offsets);
    fc_buffer_free(&items->data);
}

static void release(node *self) {
    for (size_t i = 0; i < self->child_count; i++)
        release(&self->children[i]);
    free_items(&self->items);
    free(self->children);
    free(self->name);
}

void fc_arrow_builder_free(fc_arrow_builder *builder) {
    if (builder) release(builder);
    free(builder);
}

/* Adding items. */

static void add_bit(fc_buffer *bits, size_t index, bool bit) {
    if (index % 8 == 0) *FC_PUSH(uint8_t, bits) = 0;
    bits->data[index / 8] |= (uint8_t)(bit << index % 8);
}

static void end_item(node *self, bool is_present) {
    content *items = &self->items;
    if (self->is_nullable) add_bit(&items->validity, items->length, is_present);
    if (self->has_offsets)
        *FC_PUSH(int64_t, &items->offsets) =
            (int64_t)(self->child_count ? self->children->items.length : items->data.size);
    items->nulls += !is_present;
    items->length++;
}

/* The children of a null struct have an item too, which nobody reads. */
static void add_null(node *self) {
    for (size_t i = 0; !self->has_offsets && i < self->child_count; i++)
        add_null(&self->children[i]);
    if (*self->format == 'b') add_bit(&self->items.data, self->items.length, false);
    memset(fc_buffer_extend(&self->items.data, self->width), 0, self->width);
    end_item(self, !self->is_nullable);
}

static void add_numbers(node *self, const void *numbers, size_t count) {
    fc_buffer_append(&self->items.data, numbers, count * self->width);
    if (!self->is_nullable) self->items.length += count;
    for (size_t i = 0; self->is_nullable && i < count; i++)
        end_item(self, true);
}

static void add_text(node *self, fc_bytes text) {
    if (fc_escaped_is_same(text))
        fc_buffer_append(&self->items.data, text.data, text.size);
    else
        fc_escaped_append(text, &self->items.data);
    end_item(self, true);
}

static void add_converted(node *self, fc_dtype dtype, const uint8_t *element) {
    if (dtype == FC_BOOL) {
        add_bit(&self->items.data, self->items.length, *element);
    } else if (self->child_count) {
        add_numbers(&self->children[0], element, 1);
        add_numbers(&self->children[1], element + self->children->width, 1);
    } else {
        *FC_PUSH(float, &self->items.data) = (float)fc_scalar_to_double(dtype, element);
    }
    end_item(self, true);
}

static void add_elements(node *self, const fc_column *tensor, fc_span span) {
    const size_t size = tensor->element_size;
    if (size && size == self->width) {
        add_numbers(self, tensor->data.data + span.first * size, span.count);
        return;
    }
    for (size_t i = span.first; i < span.first + span.count; i++) {
        if (tensor->dtype == FC_STR)
            add_text(self, fc_column_text(tensor, i));
        else
            add_converted(self, tensor->dtype, tensor->data.data + i * size);
    }
}

static void add_lists(node *self, const fc_column *tensor, fc_span span, const int64_t *dims,
                      size_t rank) {
    if (rank == 0) {
        add_elements(self, tensor, span);
        return;
    }
    if (rank == 1) add_elements(self->children, tensor, span);
    for (size_t i = 0; rank > 1 && i < (size_t)dims[0]; i++) {
        const size_t each = span.count / (size_t)dims[0];
        add_lists(self->children, tensor, (fc_span){span.first + i * each, each}, dims + 1,
                  rank - 1);
    }
    end_item(self, true);
}

static void add_tensor(node *self, const fc_column *tensor, size_t row) {
    size_t rank;
    const int64_t *dims = fc_column_shape(tensor, row, &rank);
    const fc_span span = fc_column_span(tensor, row);
    if (fc_type_rank(tensor->type) != FC_UNKNOWN_RANK) {
        add_lists(self, tensor, span, dims, rank);
        return;
    }
    add_numbers(self->children[0].children, dims, rank);
    end_item(&self->children[0], true);
    end_item(self, true);
    add_lists(&self->children[1], tensor, span, &(int64_t){(int64_t)span.count}, 1);
}

static void add_value(node *self, const fc_column *values, size_t row) {
    if (fc_column_is_missing(values, row) || *self->format == *NOTHING) {
        add_null(self);
        return;
    }
    if (values->kind == FC_TYPE_TENSOR) {
        add_tensor(self, values, row);
        return;
    }
    if (values->kind == FC_TYPE_STRUCT) {
        for (size_t i = 0; i < self->child_count; i++)
            add_value(&self->children[i], &values->children[i], row);
    } else {
        const fc_span span = fc_column_span(values, row);
        for (size_t i = 0; i < span.count; i++)
            add_value(self->children, values->children, span.first + i);
    }
    end_item(self, true);
}

void fc_arrow_builder_add(fc_arrow_builder *builder, size_t column, const fc_column *values,
                          size_t row) {
    add_value(&builder->children[column], values, row);
}

void fc_arrow_builder_add_text(fc_arrow_builder *builder, size_t column, fc_bytes text) {
    add_text(&builder->children[column], text);
}

void fc_arrow_builder_add_int64(fc_arrow_builder *builder, size_t column, int64_t number) {
    add_numbers(&builder->children[column], &number, 1);
}

void fc_arrow_builder_add_float64(fc_arrow_builder *builder, size_t column, double number) {
    add_numbers(&builder->children[column], &number, 1);
}

void fc_arrow_builder_add_null(fc_arrow_builder *builder, size_t column) {
    add_null(&builder->children[column]);
}

size_t fc_arrow_builder_rows(const fc_arrow_builder *builder) {
    return builder->children->items.length;
}

size_t fc_arrow_builder_bytes(const fc_arrow_builder *builder) {
    const content *items = &builder->items;
    size_t bytes = items->validity.size + items->offsets.size + items->data.size;
    for (size_t i = 0; i < builder->child_count; i++)
        bytes += fc_arrow_builder_bytes(&builder->children[i]);
    return bytes;
}

/* Exporting. A consumer may move any child away, so each owns its memory. */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
        free(schema->children[i]);
    }
    free((void *)schema->children);
    free((void *)schema->name);
    free((void *)schema->metadata);
    schema->release = NULL;
}

static void export_schema(const node *self, struct ArrowSchema *out) {
    *out = (struct ArrowSchema){
        .format = self->format,
        .name = fc_strdup(self->name),
        .flags = self->is_nullable ? ARROW_FLAG_NULLABLE : 0,
        .n_children = (int64_t)self->child_count,
        .children = (struct ArrowSchema **)fc_alloc(self->child_count, sizeof *out->children),
        .release = release_schema};
    for (size_t i = 0; i < self->child_count; i++) {
        out->children[i] = fc_alloc(1, sizeof *out);
        export_schema(&self->children[i], out->children[i]);
    }
}

void fc_arrow_builder_schema(const fc_arrow_builder *builder, const char *const *notes,
                             struct ArrowSchema *out) {
    export_schema(builder, out);
    fc_buffer metadata = {0};
    *FC_PUSH(int32_t, &metadata) = 0;
    for (size_t i = 0; notes[i]; i++) {
        fc_buffer_append(&metadata, &(int32_t){(int32_t)strlen(notes[i])}, sizeof(int32_t));
        fc_buffer_append_text(&metadata, notes[i]);
        *FC_ITEMS(int32_t, &metadata) += (int32_t)(i % 2);
    }
    out->metadata = (const char *)metadata.data;
}

typedef struct exported {
    content items;
    const void *buffers[3];
} exported;

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
        free(array->children[i]);
    }
    free((void *)array->children);
    exported *own = array->private_data;
    free_items(&own->items);
    free(own);
    array->release = NULL;
}

static void export_array(node *self, struct ArrowArray *out) {
    exported *own = fc_alloc(1, sizeof *own);
    own->items = self->items;
    begin_items(self);
    int64_t count = 0;
    const bool is_nothing = *self->format == *NOTHING;
    if (!is_nothing) own->buffers[count++] = own->items.nulls ? own->items.validity.data : NULL;
    if (self->has_offsets) own->buffers[count++] = own->items.offsets.data;
    if (!is_nothing && !self->child_count) own->buffers[count++] = own->items.data.data;
    *out = (struct ArrowArray){
        .length = (int64_t)own->items.length,
        .null_count = (int64_t)own->items.nulls,
        .n_buffers = count,
        .n_children = (int64_t)self->child_count,
        .buffers = own->buffers,
        .children = (struct ArrowArray **)fc_alloc(self->child_count, sizeof *out->children),
        .release = release_array,
        .private_data = own};
    for (size_t i = 0; i < self->child_count; i++) {
        out->children[i] = fc_alloc(1, sizeof *out);
        export_array(&self->children[i], out->children[i]);
    }
}

void fc_arrow_builder_take(fc_arrow_builder *builder, struct ArrowArray *out) {
    builder->items.length = fc_arrow_builder_rows(builder);
    export_array(builder, out);
}
