/* A count and a sum for each client of a CSV. It knows that ids are numbers below the number of
 * clients and that amounts have two decimals, so it needs no grouping and no general parser. */
#include "floor.h"

typedef struct tally {
    size_t count, cents;
} tally;

typedef struct totals {
    fc_bytes text;
    size_t clients, parts;
    tally *tallies; /* `clients` of them for each part of the text. */
} totals;

static const uint8_t *line_after(fc_bytes text, size_t position) {
    const uint8_t *newline = memchr(text.data + position, '\n', text.size - position);
    return newline ? newline + 1 : text.data + text.size;
}

static size_t read_digits(const uint8_t **at, uint8_t end) {
    size_t number = 0;
    for (uint8_t c; (c = *(*at)++) != end;)
        if (c != '.') number = number * 10 + (c - '0');
    return number;
}

static void add_part(void *context, size_t part, size_t thread) {
    (void)thread;
    const totals *all = context;
    const uint8_t *at = line_after(all->text, all->text.size * part / all->parts);
    const uint8_t *end = line_after(all->text, all->text.size * (part + 1) / all->parts);
    while (at < end) {
        const size_t client = read_digits(&at, ',');
        if (client >= all->clients) floor_die("client %zu is out of range", client);
        tally *sum = &all->tallies[part * all->clients + client];
        sum->count++;
        sum->cents += read_digits(&at, '\n');
    }
}

void floor_totals(char **operands) {
    totals all = {.text = floor_map_file(operands[0]),
                  .clients = floor_number(operands[1]),
                  .parts = floor_cores()};
    all.tallies = fc_alloc(all.parts * all.clients, sizeof *all.tallies);
    floor_parallel(all.parts, add_part, &all);
    for (size_t client = 0; client < all.clients; client++) {
        tally sum = {0};
        for (size_t part = 0; part < all.parts; part++) {
            sum.count += all.tallies[part * all.clients + client].count;
            sum.cents += all.tallies[part * all.clients + client].cents;
        }
        printf("{\"client_id\":\"%zu\",\"result\":{\"count\":%zu,\"total\":%zu.%02zu}}\n", client,
               sum.count, sum.cents / 100, sum.cents % 100);
    }
    free(all.tallies);
}
