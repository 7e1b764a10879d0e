/* Turns the job's results, read from standard input, into a few lines for people. */
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#define CLASSES 10
#define BANDS 21 /* Of five points each, and 100% by itself. */
#define BAR "########################################"

static const char *const class_names[CLASSES] = {"T-shirt/top", "Trouser",   "Pullover", "Dress",
                                                 "Coat",        "Sandal",    "Shirt",    "Sneaker",
                                                 "Bag",         "Ankle boot"};

typedef struct totals {
    long long seen[CLASSES], correct[CLASSES], images, hits;
    int clients, bands[BANDS];
} totals;

static bool add_client(totals *all, const json_t *result) {
    long long images = 0, hits = 0;
    for (size_t k = 0; k < CLASSES; k++) {
        const json_int_t seen =
            json_integer_value(json_array_get(json_object_get(result, "seen"), k));
        const json_int_t correct =
            json_integer_value(json_array_get(json_object_get(result, "correct"), k));
        all->seen[k] += seen;
        all->correct[k] += correct;
        images += seen;
        hits += correct;
    }
    if (images <= 0 || hits < 0 || hits > images) return false;
    all->images += images;
    all->hits += hits;
    all->bands[(BANDS - 1) * hits / images]++;
    all->clients++;
    return true;
}

static void print_row(const char *name, double share) {
    printf("  %-12s %5.1f%%  %.*s\n", name, 100 * share, (int)(share * (sizeof BAR - 1) + 0.5),
           BAR);
}

static void print_summary(const totals *all) {
    printf("%d clients, %lld images, %lld classified correctly: %.2f%%\n\nAccuracy by class\n",
           all->clients, all->images, all->hits, 100.0 * (double)all->hits / (double)all->images);
    for (size_t k = 0; k < CLASSES; k++)
        if (all->seen[k]) print_row(class_names[k], (double)all->correct[k] / (double)all->seen[k]);
    puts("\nShare of clients by their own accuracy");
    for (int band = 0; band < BANDS; band++) {
        char name[32] = "100%";
        if (band < BANDS - 1) snprintf(name, sizeof name, "%d-%d%%", 5 * band, 5 * band + 4);
        if (all->bands[band]) print_row(name, (double)all->bands[band] / all->clients);
    }
}

int main(void) {
    totals all = {0};
    char line[4096];
    bool good = true;
    while (good && fgets(line, sizeof line, stdin)) {
        json_t *record = json_loads(line, 0, NULL);
        good = add_client(&all, json_object_get(record, "result"));
        json_decref(record);
    }
    if (!good || all.clients == 0) {
        fprintf(stderr, "summarize-fashion: line %d holds no client's result\n", all.clients + 1);
        return 2;
    }
    print_summary(&all);
    return 0;
}
