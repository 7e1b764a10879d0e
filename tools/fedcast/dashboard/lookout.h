/* Keeps a monitor fresh from one thread, and answers questions from any. An answer never waits long
 * for a queue that hangs: it fails with FC_ERR_UNAVAILABLE and the cause. */
#ifndef FC_DASHBOARD_LOOKOUT_H
#define FC_DASHBOARD_LOOKOUT_H

#include "queue_options.h"

typedef struct fc_lookout fc_lookout;

fc_lookout *fc_lookout_new(const fc_queue_settings *settings); /* Borrows them. */
void fc_lookout_free(fc_lookout *lookout);

/* Opens the queue when it has to. */
fc_status fc_lookout_refresh(fc_lookout *lookout, fc_error *err);

fc_status fc_lookout_health(fc_lookout *lookout, fc_error *err);

typedef enum fc_question {
    FC_ASK_RUNS,
    FC_ASK_PIPELINE,
    FC_ASK_METRICS,
    FC_ASK_RUN,
    FC_ASK_CURVES,
} fc_question;

/* The last two are about `run`. FC_ERR_INPUT: there is no such run. */
fc_status fc_lookout_ask(fc_lookout *lookout, fc_question question, fc_bytes run, fc_buffer *answer,
                         fc_error *err);

#endif
