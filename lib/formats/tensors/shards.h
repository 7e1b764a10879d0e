/* Sharded safetensors, as Hugging Face saves large models: an index whose "weight_map" gives each
 * tensor's file. The path is that of the index, or of a folder that fc_shards_is_folder accepts. */
#ifndef FC_FORMATS_TENSORS_SHARDS_H
#define FC_FORMATS_TENSORS_SHARDS_H

#include "formats/tensors/stored_tensor.h"

#define FC_SHARDS_EXTENSION ".safetensors.index.json"

/* Whether `path` is a folder with an index or a safetensors file in it. Without an index, a folder
 * stands for its only safetensors file. */
bool fc_shards_is_folder(const char *path);

/* Adds one row to `value`. Errors name the path. */
fc_status fc_shards_read(const char *path, fc_column *value, fc_error *err);

fc_tensor_finder fc_shards_find;

#endif
