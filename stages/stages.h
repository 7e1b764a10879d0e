/* The five stages that every job is lowered into. */
#ifndef FC_STAGES_STAGES_H
#define FC_STAGES_STAGES_H

#include "runner/stage.h"

extern const fc_stage fc_context_stage, fc_fanout_stage, fc_select_stage, fc_map_stage,
    fc_collect_stage;

/* By fc_stage_kind. */
extern const fc_stage *const fc_stages[FC_STAGE_COUNT];

/* The pass_on of the stages that fan-out asks for work. */
fc_status fc_stage_refuse(void *state, fc_scope *scope, const fc_message *work,
                          const fc_refusal *refusal, const char *cause, fc_error *err);

#endif
