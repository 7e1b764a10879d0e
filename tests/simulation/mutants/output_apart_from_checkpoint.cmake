# Output is committed first, and the checkpoint that counts it afterwards.
set(source stages/collect/commit.c)
set(right [[fc_scope_emit(scope, FC_TOPIC_RUNS, &collector->next);]])
set(wrong [[fc_scope_emit(scope, FC_TOPIC_CONTEXTS, &collector->saved);
    const fc_status early = fc_scope_commit(scope, 0, err);
    if (early != FC_OK) return fc_buffer_free(&held), early;
    fc_scope_emit(scope, FC_TOPIC_RUNS, &collector->next);]])
