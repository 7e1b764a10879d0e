/* The files of large contexts and states, which the parent and all its children map. */
#include "serve.h"

#include "values/column_view.h"
#include "values/image.h"

#include <sys/mman.h>
#include <unistd.h>

void host_open_value(host *self, const fc_value_file *file, int descriptor) {
    *FC_PUSH(host_value, &self->values) = (host_value){.file = *file, .descriptor = descriptor};
}

/* The parent names only those that it has sent. */
static host_value *find_value(const host *self, uint64_t serial) {
    host_value *value = FC_ITEMS(host_value, &self->values);
    while (value->file.serial != serial)
        value++;
    return value;
}

void host_close_value(host *self, uint64_t serial) {
    host_value *value = find_value(self, serial);
    if (self->unmap_values) self->unmap_values(self);
    fc_column_free(value->column);
    if (value->data) munmap(value->data, value->file.size);
    if (value->descriptor >= 0) close(value->descriptor);
    FC_REMOVE(host_value, &self->values, (size_t)(value - FC_ITEMS(host_value, &self->values)));
}

static fc_status map_value(host_value *value, fc_error *err) {
    void *data = mmap(NULL, value->file.size, PROT_READ, MAP_SHARED, value->descriptor, 0);
    if (data == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot map a value of %zu MiB",
                             value->file.size / FC_MIB);
    value->data = data;
    fc_type *type;
    const fc_status status =
        fc_type_parse((const char *)value->data + value->file.type_offset, &type, err);
    if (status != FC_OK) return status;
    value->column = fc_column_new(type);
    fc_type_free(type);
    fc_image_borrow(value->column, value->data);
    return FC_OK;
}

fc_status host_show_value(host *self, uint64_t serial, fc_column *view, host_source *source,
                          fc_error *err) {
    host_value *value = find_value(self, serial);
    const fc_status status = value->column ? FC_OK : map_value(value, err);
    if (status != FC_OK) return status;
    fc_column_show(view, value->column);
    *source = (host_source){value->descriptor, value->data, value->file.size};
    return FC_OK;
}
