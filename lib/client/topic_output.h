/* Copying a run's results to a user's topic, a record for each client or round.
 *
 * Every copier reads the run's output from its start, which gives the same records in the same
 * order. Each transaction also writes their count to the status topic. A copier fences the one
 * before it, reads that count and passes over so many, so any number of them may try. */
#ifndef FC_CLIENT_TOPIC_OUTPUT_H
#define FC_CLIENT_TOPIC_OUTPUT_H

#include "client/output.h"
#include "queue/user_topic.h"

typedef struct fc_topic_output fc_topic_output;

/* Borrows `queue`, makes the topic if it is missing, and fails as fc_user_topic_open does. Later
 * calls try again for a minute what the brokers did not answer or another copier interrupted. */
fc_status fc_topic_output_open(fc_queue *queue, const char *topic, fc_topic_output **out,
                               fc_error *err);

/* For a standing worker: it makes no topic, and leaves trying again to the caller. */
fc_status fc_topic_output_open_existing(fc_queue *queue, const char *topic, fc_topic_output **out,
                                        fc_error *err);
void fc_topic_output_close(fc_topic_output *output); /* Accepts NULL. */

/* A sink for fc_follow_run that copies, and passes everything on to `next`, whose functions are
 * both optional. Borrows `entry`. FC_ERR_SYSTEM: a record is too large for the topic. */
fc_output_sink fc_topic_output_sink(fc_topic_output *output, const fc_run_entry *entry,
                                    const fc_output_sink *next);

/* Whether it has read past the records that the topic had. */
bool fc_topic_output_has_caught_up(const fc_topic_output *output);

/* Takes the status with which the reading ended, and tells the status topic of the run's end or of
 * a lasting failure. Gives `status`, unless the rest of the results cannot be written. */
fc_status fc_topic_output_finish(fc_topic_output *output, fc_status status, fc_error *err);

/* Whether the run had ended, and all of its results and its ending are in the topic. */
bool fc_topic_output_is_complete(const fc_topic_output *output);

#endif
