/* The benchmarks' floors, and the few chores that their driver needs C for. */
#include "floor.h"

static const struct command {
    const char *name;
    int operand_count;
    const char *operands;
    void (*run)(char **operands);
} commands[] = {
    {"totals", 2, "CSV CLIENT_COUNT", floor_totals},
    {"tiny", 3, "CONTEXT CLIENTS OUT", floor_tiny},
    {"embed", 3, "DATABASE CLIENTS OUT", floor_embed},
    {"fashion", 2, "SERVER CLIENTS", floor_fashion},
    {"fedavg", 4, "CLIENTS ROUNDS COHORT TEST_CLIENTS", floor_fedavg},
    {"fedavg-plan", 3, "CLIENTS ROUNDS COHORT", floor_fedavg_plan},
    {"embedded-hops", 2, "FOLDER ROUNDS", floor_embedded_hops},
    {"kafka-hops", 4, "BROKERS NAMESPACE ROUNDS plain|transaction", floor_kafka_hops},
    {"kafka-bytes", 4, "BROKERS NAMESPACE FILE FILE", floor_kafka_bytes},
    {"kafka-drop", 2, "BROKERS NAMESPACE", floor_kafka_drop},
    {"shard-size", 3, "JOB CLIENT_COUNT BYTES_PER_CLIENT", floor_shard_size},
};

int main(int argc, char **argv) {
    for (size_t i = 0; i < FC_COUNT_OF(commands); i++) {
        if (argc != commands[i].operand_count + 2 || strcmp(argv[1], commands[i].name) != 0)
            continue;
        commands[i].run(argv + 2);
        if (fflush(stdout) != 0 || ferror(stdout)) floor_die("cannot write the results");
        return 0;
    }
    for (size_t i = 0; i < FC_COUNT_OF(commands); i++)
        fprintf(stderr, "usage: bench-floor %s %s\n", commands[i].name, commands[i].operands);
    return 2;
}
