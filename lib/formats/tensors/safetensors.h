/* Values as safetensors files. Each leaf of a struct is the tensor of its dotted name, with unnamed
 * fields going by index ("layers.0.kernel"); a lone tensor is called "value". */
#ifndef FC_FORMATS_TENSORS_SAFETENSORS_H
#define FC_FORMATS_TENSORS_SAFETENSORS_H

#include "formats/tensors/stored_tensor.h"

/* These are the functions of formats/value_file.h. Errors name the file. */
fc_status fc_safetensors_read(const char *path, fc_column *value, fc_error *err);
fc_status fc_safetensors_check(const char *path, const fc_type *type, fc_error *err);
fc_status fc_safetensors_write(const char *path, const fc_column *value, size_t row, fc_error *err);

/* Describes one tensor, so that its rows can be streamed. `name` may be NULL if the file has only
 * one. Errors do not name the file. */
fc_status fc_safetensors_locate(const fc_tensor_file *file, const char *name,
                                fc_stored_tensor *tensor, fc_error *err);

#endif
