/* Runners on threads of their own. */
#ifndef FC_RUNNER_CREW_H
#define FC_RUNNER_CREW_H

#include "runner/runner.h"

typedef struct fc_crew fc_crew;

typedef struct fc_crew_post {
    const fc_stage *stage;
    int runners;
} fc_crew_post;

/* With `private_run`, a borrowed Run, they serve it alone, and those of a post share one feed.
 * options->stop and options->feeds are the crew's to set. The threads receive no signals. */
fc_status fc_crew_start(const fc_crew_post *posts, size_t post_count,
                        const fc_runner_options *options, const fc_message *private_run,
                        fc_crew **out, fc_error *err);

/* Both return at once. A runner that fails drains the others. */
void fc_crew_stop(fc_crew *crew, fc_stop_level level);
bool fc_crew_is_done(const fc_crew *crew);
bool fc_crew_has_failed(const fc_crew *crew);

/* Stops the runners now, frees the crew, and gives the first failure. Accepts NULL. */
fc_status fc_crew_finish(fc_crew *crew, fc_error *err);

#endif
