/* Storing a run's or a data set's clients in parts, from many processes at once. Joining the parts
 * reads only their ids, which is all that one process must see to refuse a repeat. */
#ifndef FC_CLIENT_UPLOAD_H
#define FC_CLIENT_UPLOAD_H

#include "client/data_add.h"
#include "store/page_writer.h"

/* Stores clients as part `number` of `count`, and appends its line for client/part_list.h. A part
 * without a name is for the run of its source's run_id. */
fc_status fc_upload_part(fc_queue *queue, const fc_addition *part, int64_t number, int64_t count,
                         fc_buffer *line, fc_error *err);

/* Gives `pages` the clients of the parts that the submission's file lists. They must have its
 * owner and type. */
fc_status fc_upload_join(const fc_submission *submission, fc_page_writer *pages, fc_error *err);

#endif
