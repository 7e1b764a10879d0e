/* Values as safetensors files, whose tensors are named as tensor_set.h says. */
#ifndef FC_FORMATS_TENSORS_SAFETENSORS_H
#define FC_FORMATS_TENSORS_SAFETENSORS_H

#include "formats/state_place.h"
#include "formats/tensors/stored_tensor.h"

/* These are the functions of formats/value_file.h. Errors name the file. */
fc_status fc_safetensors_read(const char *path, fc_column *value, fc_error *err);
fc_status fc_safetensors_check(const char *path, const fc_type *type, fc_error *err);
fc_status fc_safetensors_write(const char *path, const fc_column *value, size_t row, fc_error *err);

/* The place is in the file's metadata. */
fc_status fc_safetensors_write_placed(const char *path, const fc_column *value, size_t row,
                                      const fc_state_place *place, fc_error *err);
fc_status fc_safetensors_read_place(const char *path, fc_state_place *place, fc_error *err);

fc_tensor_finder fc_safetensors_find;

/* An fc_tensor_set_opener. */
struct fc_tensor_set;
fc_status fc_safetensors_open(const char *path, struct fc_tensor_set **out, fc_error *err);

#endif
