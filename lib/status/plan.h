/* The stages and topics that a job is lowered into. Types' names in it are safe for a terminal. */
#ifndef FC_STATUS_PLAN_H
#define FC_STATUS_PLAN_H

#include "runner/stage.h"

/* `stages` is by fc_stage_kind. */
void fc_plan_write_text(const fc_job *job, const fc_stage *const *stages, fc_buffer *out);
void fc_plan_write_dot(const fc_job *job, const fc_stage *const *stages, fc_buffer *out);

#endif
