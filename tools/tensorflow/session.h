/* A graph that is ready to run. For one thread at a time: threads that share a TensorFlow session
 * share its variables. */
#ifndef FC_TENSORFLOW_SESSION_H
#define FC_TENSORFLOW_SESSION_H

#include "graph_file.h"

typedef struct fc_session fc_session;

/* FC_ERR_INPUT: TensorFlow refuses the graph, or it lacks an operation that the file names. */
fc_status fc_session_new(const fc_graph_file *file, fc_session **out, fc_error *err);
void fc_session_free(fc_session *session); /* Accepts NULL. */

/* Takes a list (tensors.h) with a tensor for each of the file's feeds, and fills the empty list
 * `fetched`. FC_ERR_COMPUTE: the graph failed. */
fc_status fc_session_run(fc_session *session, const fc_buffer *fed, fc_buffer *fetched,
                         fc_error *err);

#endif
