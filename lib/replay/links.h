/* Walking the log of the rows that a run changed. */
#ifndef FC_REPLAY_LINKS_H
#define FC_REPLAY_LINKS_H

#include "replay/rig.h"

/* `link` is a Changes that was written in `exchange`. The visitor may load. */
typedef fc_status fc_link_visitor(void *context, int64_t exchange, const fc_message *link,
                                  fc_error *err);

/* Goes from `head` back to the rows that the run began with, which it leaves out. */
fc_status fc_links_visit(fc_rig *rig, const fc_payload *head, fc_link_visitor *visit, void *context,
                         fc_error *err);

#endif
