/* A worker's log, on standard error. */
#ifndef FC_TOOL_LOG_H
#define FC_TOOL_LOG_H

#include "runner/runner.h"

typedef enum fc_log_format { FC_LOG_TEXT, FC_LOG_JSON } fc_log_format;

/* One line for each event, with the fields time, level, stage, run and message. */
fc_log fc_log_to_stderr(fc_log_format format);

#endif
