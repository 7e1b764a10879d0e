/* Version 1 of the graph file left some randomness to the system, and some to a race. */
#ifndef FC_TENSORFLOW_REPEATABLE_H
#define FC_TENSORFLOW_REPEATABLE_H

#include "base/buffer.h"

/* FC_ERR_INPUT, naming the op, if a GraphDef of that version may differ when a call is repeated. */
fc_status fc_repeatable_check(fc_bytes graph_def, fc_error *err);

#endif
