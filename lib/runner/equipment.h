/* What a worker can do, as its heartbeats and `doctor` tell it. */
#ifndef FC_RUNNER_EQUIPMENT_H
#define FC_RUNNER_EQUIPMENT_H

#include "engine/engine.h"

#define FC_LISTED_LIBRARIES 64

/* Appends the names of the engines that are installed and allowed, as in "sql, native". One that
 * loads users' libraries needs a plugin folder. */
void fc_equipment_list_engines(const fc_engine_policy *policy, fc_buffer *out);

/* Appends a line with the path of each of the first few libraries in the plugin folders, and then
 * one that counts the rest. */
void fc_equipment_list_libraries(const fc_engine_policy *policy, fc_buffer *out);

#endif
