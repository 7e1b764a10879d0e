#include "contract/contract.h"
#include "simulation/faulty_queue.h"

static bool let_time_pass(void *world, fc_queue *waiter, fc_topic topic) {
    (void)waiter, (void)topic;
    fc_world_advance(*(fc_world **)world, 5);
    return true;
}

int main(void) {
    fc_world *world;
    world = fc_world_new(&(fc_world_options){
        .partitions = CONTRACT_PARTITIONS, .wait = let_time_pass, .context = &world});
    contract_subject subject = {"faulty", fc_faulty_queue_open(world), fc_faulty_queue_open(world),
                                .frees_at_once = true};
    const int failed = contract_run(&subject);
    fc_queue_close(subject.queue);
    fc_queue_close(subject.peer);
    fc_world_free(world);
    return failed;
}
