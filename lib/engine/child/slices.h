/* A batch made by a function that takes many clients at once. */
#ifndef FC_ENGINE_CHILD_SLICES_H
#define FC_ENGINE_CHILD_SLICES_H

#include "engine/engine.h"

/* Adds a row for each of `count` calls, or else adds nothing and gives false. */
typedef bool fc_slice_function(void *context, size_t first, size_t count, fc_column *results);

/* Gives how many calls it has made. Unless the batch's budget is spent, the others are to be made
 * one by one, which is what finds a failing client. */
size_t fc_slices_map(const fc_calls *calls, fc_slice_function *function, void *context,
                     fc_column *results);

#endif
