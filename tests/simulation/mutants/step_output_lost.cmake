# A new collector lacks the outputs of the round's earlier steps.
set(source stages/collect/takeover.c)
set(right [[    collector->next.checkpoint.epoch++;]])
set(wrong [[    collector->next.checkpoint.epoch++;
    collector->next.checkpoint.steps_with_output = 0;
    collector->next.checkpoint.step_outputs = (fc_payload){0};]])
