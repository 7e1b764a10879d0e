/* Each command is defined in its own cmd_NAME.c, and listed in main.c. */
#ifndef FC_TOOL_COMMANDS_H
#define FC_TOOL_COMMANDS_H

#include "cli.h"

extern const fc_command fc_command_cancel;
extern const fc_command fc_command_cohorts;
extern const fc_command fc_command_completion;
extern const fc_command fc_command_data;
extern const fc_command fc_command_db;
extern const fc_command fc_command_debug;
extern const fc_command fc_command_doctor;
extern const fc_command fc_command_epsilon;
extern const fc_command fc_command_gc;
extern const fc_command fc_command_init;
extern const fc_command fc_command_load;
extern const fc_command fc_command_manual;
extern const fc_command fc_command_plan;
extern const fc_command fc_command_record;
extern const fc_command fc_command_replay;
extern const fc_command fc_command_results;
extern const fc_command fc_command_retry;
extern const fc_command fc_command_run;
extern const fc_command fc_command_serve;
extern const fc_command fc_command_status;
extern const fc_command fc_command_submit;
extern const fc_command fc_command_summary;
extern const fc_command fc_command_topic;
extern const fc_command fc_command_type;
extern const fc_command fc_command_upload;
extern const fc_command fc_command_worker;

extern const fc_command fc_command_fedcast; /* The root, whose subcommands are the others. */

#endif
