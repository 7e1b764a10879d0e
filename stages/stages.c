#include "stages/stages.h"

const fc_stage *const fc_stages[FC_STAGE_COUNT] = {
    [FC_STAGE_CONTEXT] = &fc_context_stage, [FC_STAGE_FANOUT] = &fc_fanout_stage,
    [FC_STAGE_SELECT] = &fc_select_stage,   [FC_STAGE_MAP] = &fc_map_stage,
    [FC_STAGE_COLLECT] = &fc_collect_stage,
};
