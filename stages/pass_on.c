#include "stages/stages.h"

fc_status fc_stage_refuse(void *state, fc_scope *scope, const fc_message *work,
                          const fc_refusal *refusal, const char *cause, fc_error *err) {
    (void)state, (void)cause, (void)err;
    fc_message message = fc_message_of(FC_MESSAGE_REFUSAL, scope->run, work->round, work->shard);
    message.refusal = *refusal;
    fc_scope_emit(scope, FC_TOPIC_CONTEXTS, &message);
    return FC_OK;
}
