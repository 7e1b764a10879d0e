# A client that was skipped in a `before` takes part in the next step.
set(source stages/select/select.c)
set(right [[if (fc_step_follows(step))]])
set(wrong [[if (fc_step_takes_kept(step))]])
