/* Storing a run's clients in parts, from many processes at once. Joining the parts reads only their
 * ids, which is all that one process must see to refuse a repeat. */
#ifndef FC_CLIENT_UPLOAD_H
#define FC_CLIENT_UPLOAD_H

#include "client/submit.h"
#include "store/page_writer.h"

/* Stores the submission's clients as `part` of `parts`, and appends its line for
 * client/part_list.h. It uses the job, run_id, clients, clients_read, and whether there is a
 * cohort. */
fc_status fc_upload_part(fc_queue *queue, const fc_submission *submission, int64_t part,
                         int64_t parts, fc_buffer *line, fc_error *err);

/* Gives `pages` the clients of the parts that the submission's file lists. */
fc_status fc_upload_join(const fc_submission *submission, fc_page_writer *pages, fc_error *err);

#endif
