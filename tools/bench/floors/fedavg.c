/* examples/fedavg as a plain loop, with the cohorts and seeds of a run whose --seed is 0. */
#include "images.h"
#include "network.h"

#include "base/digest.h"
#include "base/random.h"
#include "store/cohort.h"

#define RATE 0.1F

typedef struct trainer {
    float weights[NETWORK_WEIGHTS];
    fc_buffer order;
    double loss, images;
} trainer;

typedef struct training {
    image_clients clients;
    size_t rounds, cohort, round;
    float *weights;
    int64_t *members;
    trainer *trainers; /* For each member. */
} training;

static training begin(char **operands) {
    training run = {.clients = image_clients_read(operands[0]),
                    .rounds = floor_number(operands[1]),
                    .cohort = floor_number(operands[2]),
                    .weights = fc_alloc(NETWORK_WEIGHTS, sizeof *run.weights)};
    if (run.cohort > run.clients.count) floor_die("the cohort is larger than the population");
    run.members = fc_alloc(run.cohort, sizeof *run.members);
    run.trainers = fc_alloc(run.cohort, sizeof *run.trainers);
    network_initialize(fc_random_derive(0, 0), run.weights);
    return run;
}

static void end(training *run) {
    for (size_t i = 0; i < run->cohort; i++)
        fc_buffer_free(&run->trainers[i].order);
    free(run->trainers);
    free(run->members);
    free(run->weights);
    image_clients_free(&run->clients);
}

static bool next_round(training *run) {
    fc_cohort_draw(0, (int64_t)++run->round, (int64_t)run->clients.count, (int64_t)run->cohort,
                   run->members);
    return run->round <= run->rounds;
}

static uint64_t seed_of(const training *run, size_t member) {
    char id[24];
    snprintf(id, sizeof id, "%zu", (size_t)run->members[member]);
    return fc_random_derive(fc_random_derive(0, run->round), fc_digest(fc_bytes_of(id)));
}

static void train(void *context, size_t member) {
    const training *run = context;
    trainer *self = &run->trainers[member];
    const image_set set = image_clients_at(&run->clients, (size_t)run->members[member]);
    self->order.size = 0;
    size_t *order = (size_t *)fc_buffer_extend(&self->order, set.count * sizeof *order);
    memcpy(self->weights, run->weights, sizeof self->weights);
    self->loss = network_train(set, RATE, NULL, seed_of(run, member), order, self->weights).loss;
    self->images = (double)set.count;
}

static void add_share(const float *restrict weights, float share, float *restrict mean) {
    for (size_t i = 0; i < NETWORK_WEIGHTS; i++)
        mean[i] += share * weights[i];
}

/* Gives the mean loss. */
static double average(training *run) {
    double images = 0, loss = 0;
    for (size_t i = 0; i < run->cohort; i++)
        images += run->trainers[i].images;
    memset(run->weights, 0, NETWORK_WEIGHTS * sizeof *run->weights);
    for (size_t i = 0; i < run->cohort; i++) {
        const trainer *member = &run->trainers[i];
        add_share(member->weights, (float)(member->images / images), run->weights);
        loss += member->loss * member->images / images;
    }
    return loss;
}

typedef struct testing {
    image_clients clients;
    const float *weights;
    network_score *scores; /* For each client. */
} testing;

static void test_client(void *context, size_t client) {
    testing *test = context;
    test->scores[client] =
        network_evaluate(test->weights, image_clients_at(&test->clients, client));
}

static network_score evaluate(testing *test) {
    floor_parallel(test->clients.count, test_client, test);
    network_score means = {0};
    for (size_t i = 0; i < test->clients.count; i++) {
        const double share =
            (double)image_clients_at(&test->clients, i).count / (double)test->clients.labels.size;
        means.loss += share * test->scores[i].loss;
        means.accuracy += share * test->scores[i].accuracy;
    }
    return means;
}

void floor_fedavg(char **operands) {
    training run = begin(operands);
    testing test = {.clients = image_clients_read(operands[3]), .weights = run.weights};
    test.scores = fc_alloc(test.clients.count, sizeof *test.scores);
    while (next_round(&run)) {
        floor_parallel(run.cohort, train, &run);
        const double train_loss = average(&run);
        const network_score score = evaluate(&test);
        printf("{\"round\":%zu,\"output\":{\"train\":{\"loss\":%.9g},"
               "\"evaluate\":{\"loss\":%.9g,\"accuracy\":%.9g}}}\n",
               run.round, train_loss, score.loss, score.accuracy);
    }
    free(test.scores);
    image_clients_free(&test.clients);
    end(&run);
}

/* What the peers need to do the same training: the first weights as float32, and then the position
 * and the seed of each member of each round, as uint64. */
void floor_fedavg_plan(char **operands) {
    training run = begin(operands);
    fwrite(run.weights, sizeof *run.weights, NETWORK_WEIGHTS, stdout);
    while (next_round(&run)) {
        for (size_t i = 0; i < run.cohort; i++) {
            const uint64_t pair[] = {(uint64_t)run.members[i], seed_of(&run, i)};
            fwrite(pair, sizeof pair, 1, stdout);
        }
    }
    end(&run);
}
