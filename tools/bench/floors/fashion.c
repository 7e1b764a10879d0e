/* examples/fashion-eval as a plain loop. */
#include "images.h"
#include "linear.h"

#include "formats/value_file.h"

typedef struct evaluation {
    double weights[IMAGE_CLASSES * LINEAR_FEATURES];
    image_clients clients;
    linear_score *scores;
} evaluation;

static void fit(const char *path, double *weights) {
    fc_error err;
    fc_type *type;
    floor_check(fc_type_parse("<pixels=uint8[?,784],labels=uint8[?]>", &type, &err), &err);
    fc_column *server = fc_column_new(type);
    floor_check(fc_value_file_read(path, server, &err), &err);
    const fc_buffer *pixels = &server->children[0].data, *labels = &server->children[1].data;
    if (!linear_fit((image_set){pixels->data, labels->data, labels->size}, weights))
        floor_die("the fit failed");
    fc_column_free(server);
    fc_type_free(type);
}

static void evaluate(void *context, size_t client, size_t thread) {
    (void)thread;
    evaluation *job = context;
    job->scores[client] = linear_evaluate(job->weights, image_clients_at(&job->clients, client));
}

static void print_counts(const char *name, const int32_t *counts) {
    printf("\"%s\":[%d", name, counts[0]);
    for (size_t k = 1; k < IMAGE_CLASSES; k++)
        printf(",%d", counts[k]);
    fputs("],", stdout);
}

void floor_fashion(char **operands) {
    evaluation job = {.clients = image_clients_read(operands[1])};
    job.scores = fc_alloc(job.clients.count, sizeof *job.scores);
    fit(operands[0], job.weights);
    floor_parallel(job.clients.count, evaluate, &job);
    for (size_t client = 0; client < job.clients.count; client++) {
        printf("{\"client_id\":\"%zu\",\"result\":{", client);
        print_counts("seen", job.scores[client].seen);
        print_counts("correct", job.scores[client].correct);
        printf("\"squared_error\":%.17g}}\n", job.scores[client].squared_error);
    }
    free(job.scores);
    image_clients_free(&job.clients);
}
