#include "values/shared_value.h"

#include "values/column_codec.h"
#include "values/column_view.h"
#include "values/image.h"

#include "base/pages.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/* With F_SEAL_WRITE, kernels before 6.7 refuse even a shared mapping that only reads. A private one
 * would not do, since mprotect can make that writable. */
#define SEALS (F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

typedef struct attachment {
    const fc_attachment_kind *kind;
    fc_buffer name;
    void *content;
} attachment;

struct fc_shared_value {
    fc_column *column;
    int descriptor;
    fc_value_file file;
    void *mapping;
    pthread_mutex_t lock; /* For `attachments`. */
    fc_buffer attachments;
};

static atomic_uint_fast64_t last_serial;

static fc_shared_value *new_value(const fc_type *type) {
    fc_shared_value *value = fc_alloc(1, sizeof *value);
    value->column = fc_column_new(type);
    value->descriptor = -1;
    pthread_mutex_init(&value->lock, NULL);
    return value;
}

void fc_shared_value_free(fc_shared_value *value) {
    if (!value) return;
    for (size_t i = 0; i < FC_ITEM_COUNT(attachment, &value->attachments); i++) {
        attachment *each = &FC_ITEMS(attachment, &value->attachments)[i];
        each->kind->free(each->content);
        fc_buffer_free(&each->name);
    }
    fc_buffer_free(&value->attachments);
    pthread_mutex_destroy(&value->lock);
    fc_column_free(value->column);
    if (value->mapping) munmap(value->mapping, value->file.size);
    if (value->descriptor >= 0) close(value->descriptor);
    free(value);
}

static bool write_file(fc_shared_value *value) {
    const char *type = fc_type_compact(value->column->type);
    const fc_bytes text = {(const uint8_t *)type, strlen(type) + 1};
    fc_value_file *file = &value->file;
    if (!fc_image_move_to_file(value->column, value->descriptor, &file->type_offset)) return false;
    file->size = file->type_offset + text.size;
    return fc_pages_write(text, value->descriptor, file->type_offset) &&
           fcntl(value->descriptor, F_ADD_SEALS, SEALS) == 0;
}

/* Moves what the column holds or shows to a file, and makes it show that. */
static fc_status move_to_file(fc_shared_value *value, fc_error *err) {
    const size_t mib = fc_column_bytes(value->column) / FC_MIB;
    value->descriptor = memfd_create("fedcast-value", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *mapping = value->descriptor >= 0 && write_file(value)
                        ? mmap(NULL, value->file.size, PROT_READ, MAP_SHARED, value->descriptor, 0)
                        : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_UNEQUIPPED, "cannot hold a value of %zu MiB in memory",
                             mib);
    value->mapping = mapping;
    value->file.serial = atomic_fetch_add(&last_serial, 1) + 1;
    fc_image_borrow(value->column, mapping);
    return FC_OK;
}

static fc_status finish(fc_shared_value *value, fc_status status, fc_shared_value **out) {
    *out = status == FC_OK ? value : NULL;
    if (status != FC_OK) fc_shared_value_free(value);
    return status;
}

fc_status fc_shared_value_take_row(const fc_type *type, fc_column *source, fc_shared_value **out,
                                   fc_error *err) {
    fc_shared_value *value = new_value(type);
    const bool is_large = fc_column_bytes(source) >= FC_LARGE_VALUE_BYTES;
    if (is_large && fc_column_can_show(type, source))
        fc_column_show(value->column, source);
    else
        fc_column_append(value->column, source, 0, 1);
    return finish(value, is_large ? move_to_file(value, err) : FC_OK, out);
}

static void borrow_elements(void *context, fc_buffer *data, fc_bytes elements) {
    (void)context;
    if (elements.size) fc_column_borrow(data, elements);
}

fc_status fc_shared_value_decode(const fc_type *type, fc_bytes bytes, fc_shared_value **out,
                                 fc_error *err) {
    fc_shared_value *value = new_value(type);
    const fc_element_taker borrowing = {borrow_elements, NULL};
    fc_status status = fc_column_decode_one_with(
        bytes, bytes.size >= FC_LARGE_VALUE_BYTES ? &borrowing : NULL, value->column, err);
    if (status == FC_OK &&
        FC_MAX(bytes.size, fc_column_bytes(value->column)) >= FC_LARGE_VALUE_BYTES)
        status = move_to_file(value, err);
    return finish(value, status, out);
}

const fc_column *fc_shared_value_column(const fc_shared_value *value) {
    return value->column;
}

int fc_shared_value_file(const fc_shared_value *value, fc_value_file *file) {
    *file = value->file;
    return value->descriptor;
}

static fc_status find_or_make(fc_shared_value *value, const fc_attachment_kind *kind, fc_bytes name,
                              void *context, void **out, fc_error *err) {
    for (size_t i = 0; i < FC_ITEM_COUNT(attachment, &value->attachments); i++) {
        const attachment *each = &FC_ITEMS(const attachment, &value->attachments)[i];
        if (each->kind != kind || !fc_bytes_equal(fc_buffer_bytes(&each->name), name)) continue;
        *out = each->content;
        return FC_OK;
    }
    const fc_status status = kind->make(context, out, err);
    if (status != FC_OK) return status;
    attachment made = {.kind = kind, .content = *out};
    fc_buffer_append(&made.name, name.data, name.size);
    *FC_PUSH(attachment, &value->attachments) = made;
    return FC_OK;
}

fc_status fc_shared_value_attach(fc_shared_value *value, const fc_attachment_kind *kind,
                                 fc_bytes name, void *context, void **out, fc_error *err) {
    pthread_mutex_lock(&value->lock);
    const fc_status status = find_or_make(value, kind, name, context, out, err);
    pthread_mutex_unlock(&value->lock);
    return status;
}
