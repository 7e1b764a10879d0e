/* The benchmark's floor, and the few chores that its driver needs C for. */
#include "floor.h"

static const struct command {
    const char *name;
    int operand_count;
    const char *operands;
    void (*run)(char **operands);
} commands[] = {
    {"fedavg", 4, "CLIENTS ROUNDS COHORT TEST_CLIENTS", floor_fedavg},
    {"fedavg-plan", 3, "CLIENTS ROUNDS COHORT", floor_fedavg_plan},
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
