#include "runner/crew.h"

#include "base/thread.h"

typedef struct hand {
    fc_crew *crew;
    const fc_stage *stage;
    fc_feed *feed;
    pthread_t thread;
} hand;

struct fc_crew {
    fc_runner_options options;
    atomic_int stop, working;
    hand *hands;
    size_t started;

    atomic_bool has_failed;
    fc_status status; /* Written by the thread that set has_failed; read after joining it. */
    fc_error err;
};

void fc_crew_stop(fc_crew *crew, fc_stop_level level) {
    int current = atomic_load(&crew->stop);
    while (current < (int)level && !atomic_compare_exchange_weak(&crew->stop, &current, level)) {
    }
}

static void *work(void *argument) {
    const hand *self = argument;
    fc_crew *crew = self->crew;
    fc_error err;
    fc_runner *runner = fc_runner_new(self->stage, &crew->options, self->feed);
    const fc_status status = fc_runner_serve(runner, &err);
    if (status != FC_OK && !atomic_exchange(&crew->has_failed, true)) {
        crew->status = fc_wrap(&err, status, "%s", self->stage->name);
        crew->err = err;
        fc_crew_stop(crew, FC_STOP_DRAIN);
    }
    fc_runner_free(runner);
    atomic_fetch_sub(&crew->working, 1);
    return NULL;
}

static fc_status start_hand(fc_crew *crew, const fc_stage *stage, fc_feed *feed, fc_error *err) {
    hand *next = &crew->hands[crew->started];
    *next = (hand){.crew = crew, .stage = stage, .feed = feed};
    atomic_fetch_add(&crew->working, 1);
    const fc_status status = fc_thread_start(work, next, &next->thread, err);
    if (status == FC_OK) crew->started++;
    return status;
}

fc_status fc_crew_start(const fc_crew_post *posts, size_t post_count,
                        const fc_runner_options *options, const fc_message *private_run,
                        fc_crew **out, fc_error *err) {
    size_t runners = 0;
    for (size_t i = 0; i < post_count; i++)
        runners += (size_t)posts[i].runners;
    fc_crew *crew = fc_alloc(1, sizeof *crew);
    crew->options = *options;
    crew->options.stop = &crew->stop;
    crew->options.received = fc_received_pool_new(fc_slice_cache_bytes(options));
    crew->options.values = fc_value_cache_new();
    crew->hands = fc_alloc(runners, sizeof *crew->hands);

    fc_feed **feeds = crew->options.feeds;
    for (size_t i = 0; private_run && i < post_count; i++)
        feeds[posts[i].stage->input] =
            fc_feed_new(private_run->run, (int32_t)private_run->record.home);
    fc_status status = FC_OK;
    for (size_t i = 0; i < post_count; i++) {
        for (int n = 0; status == FC_OK && n < posts[i].runners; n++)
            status = start_hand(crew, posts[i].stage, feeds[posts[i].stage->input], err);
    }

    *out = status == FC_OK ? crew : NULL;
    fc_error ignored;
    if (status != FC_OK) fc_crew_finish(crew, &ignored);
    return status;
}

bool fc_crew_is_done(const fc_crew *crew) {
    return atomic_load(&crew->working) == 0;
}

bool fc_crew_has_failed(const fc_crew *crew) {
    return atomic_load(&crew->has_failed);
}

fc_status fc_crew_finish(fc_crew *crew, fc_error *err) {
    if (!crew) return FC_OK;
    fc_crew_stop(crew, FC_STOP_NOW);
    for (size_t i = 0; i < crew->started; i++)
        fc_thread_join(crew->hands[i].thread);
    for (fc_topic topic = 0; topic < FC_TOPIC_COUNT; topic++)
        fc_feed_close(crew->options.feeds[topic]);
    const fc_status status = crew->status;
    if (status != FC_OK) *err = crew->err;
    fc_received_pool_free(crew->options.received);
    fc_value_cache_free(crew->options.values);
    free(crew->hands);
    free(crew);
    return status;
}
