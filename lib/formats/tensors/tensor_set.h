/* Named tensors in one or more files, and the values that they make up. Each leaf of a struct is
 * the tensor of its dotted name, with unnamed fields going by index ("layers.0.kernel"); a lone
 * tensor is the only one, or else the one called "value". */
#ifndef FC_FORMATS_TENSORS_TENSOR_SET_H
#define FC_FORMATS_TENSORS_TENSOR_SET_H

#include "formats/tensors/stored_tensor.h"

#include <jansson.h>

/* A format's own struct begins with this. Errors leave naming the path to the caller. */
typedef struct fc_tensor_set fc_tensor_set;
struct fc_tensor_set {
    json_t *entries;           /* An object: for each tensor's name, what `locate` needs. */
    const char *number_prefix; /* If set, "0" also finds the tensor of this and "0". */

    /* *file is the set's own, and holds the tensor until the next call. */
    fc_status (*locate)(fc_tensor_set *set, json_t *entry, fc_tensor_file **file,
                        fc_stored_tensor *tensor, fc_error *err);
    void (*free)(fc_tensor_set *set);

    size_t bytes_read; /* By fc_tensor_set_read; starts at 0. */
};

/* The caller frees *out even on failure. */
typedef fc_status fc_tensor_set_opener(const char *path, fc_tensor_set **out, fc_error *err);

/* `name` may be NULL if there is only one tensor. */
fc_status fc_tensor_set_locate(fc_tensor_set *set, const char *name, fc_tensor_file **file,
                               fc_stored_tensor *tensor, fc_error *err);

/* As fc_tensor_finder, and as read_value of format.h. */
fc_status fc_tensor_set_find(fc_tensor_set_opener *open, const char *path, const char *name,
                             fc_tensor_file *file, fc_stored_tensor *tensor, fc_error *err);
fc_status fc_tensor_set_read(fc_tensor_set_opener *open, const char *path, fc_column *value,
                             fc_error *err);

/* An object with a member for each leaf of `type`, in order. The caller owns it even on failure.
 * FC_ERR_INPUT: a leaf is no tensor of numbers, or two have one name. */
fc_status fc_tensor_set_name_leaves(const fc_type *type, json_t **names, fc_error *err);

/* Appends the columns of those leaves, as const fc_column *. */
void fc_tensor_set_list_leaves(const fc_column *value, fc_buffer *leaves);

#endif
