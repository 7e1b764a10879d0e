/* What `init --from` learns from all of a user's clients. */
#ifndef FC_TOOL_SAMPLE_H
#define FC_TOOL_SAMPLE_H

#include "averaged.h"
#include "formats/source.h"

/* Finds the type of a client's data, without what no type holds or, if `is_for_sql`, no table. It
 * says on standard error what it leaves out. Unless they come from a pipe, it then reads the
 * clients as a run would, so any fault shows now. The caller owns both results, even on failure. */
fc_status fc_sample_read(const fc_client_source *source, bool is_for_sql, fc_type **data_type,
                         fc_averaged *averaged, fc_error *err);

#endif
