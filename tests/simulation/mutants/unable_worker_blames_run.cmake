# A worker that lacks the engine fails the run.
set(source lib/runner/step.c)
set(right [[(status == FC_ERR_UNEQUIPPED || status == FC_ERR_EXHAUSTED) &&]])
set(wrong [[status == FC_ERR_EXHAUSTED &&]])
