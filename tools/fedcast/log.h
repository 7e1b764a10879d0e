/* The log of a worker or a run, on standard error: one line for each entry. */
#ifndef FC_TOOL_LOG_H
#define FC_TOOL_LOG_H

#include "base/log.h"

typedef enum fc_log_format { FC_LOG_TEXT, FC_LOG_JSON } fc_log_format;

fc_log fc_log_to_stderr(fc_log_format format);

/* As text, for a command that may be showing a line of progress. */
fc_log fc_log_over_progress(bool is_progress_enabled);

#endif
