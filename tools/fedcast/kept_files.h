/* Refusing, before any work, an output that would replace or spoil what a run reads or records. */
#ifndef FC_TOOL_KEPT_FILES_H
#define FC_TOOL_KEPT_FILES_H

#include "input_options.h"
#include "printer.h"

/* `job` is the job's file or its folder, and `recording` a folder or NULL. */
fc_status fc_check_files_are_kept(const fc_input_settings *inputs,
                                  const fc_output_settings *outputs, const char *job,
                                  const char *recording, fc_error *err);

#endif
