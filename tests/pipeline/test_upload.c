/* Clients that are uploaded in parts, and then submitted as one run. */
#include "workload.h"

#include "base/file.h"
#include "base/random.h"

static fc_test_process *start_upload(const char *job, clients some, int part, int parts) {
    return start("upload jobs/%s.json --clients %s --run-id run --part %d --parts %d", job,
                 clients_file(some), part, parts);
}

static const char *upload(clients some, int part, int parts) {
    return finish(start_upload("plain", some, part, parts), 0, "");
}

static void list(const char *first, const char *second) {
    fc_test_write_file("run.parts", keep(fc_format("%s%s", first, second)));
}

static void refuse(const char *words) {
    finish(start("submit jobs/plain.json --clients run.parts --run-id run"), 2, words);
    assert_null(find_run("run"));
}

/* The parts end anywhere in a page or a shard, some are empty, and one needs a second thread. */
static void parts_uploaded_at_once_make_one_run_in_their_order(void **state) {
    (void)state;
    enum { PARTS = 6 };
    fc_random random = {7};
    fc_test_process *uploads[PARTS];
    int total = 0;
    for (int i = 0; i < PARTS; i++) {
        clients some = {total, i % 3 == 2 ? 0 : (int)fc_random_below(&random, 2500)};
        if (i == 1) some.count += 100000;
        uploads[i] = start_upload("plain", some, i + 1, PARTS);
        total += some.count;
    }
    const char *lines = "";
    for (int i = 0; i < PARTS; i++)
        lines = keep(fc_format("%s\r\n%s", finish(uploads[i], 0, ""), lines));
    list(lines, lines);

    start_worker("all");
    for (int again = 0; again < 2; again++)
        assert_string_equal(succeed("submit jobs/plain.json --clients run.parts --run-id run"),
                            "run\n");
    assert_results("run", broadcast_results((clients){0, total}));
    finish(start_upload("plain", (clients){0, 1}, 1, 1), 2, "the run run exists already");
}

static void a_run_of_parts_has_rounds_and_can_be_replayed(void **state) {
    (void)state;
    list(finish(start_upload("rounds", (clients){0, 7}, 1, 2), 0, ""),
         finish(start_upload("rounds", (clients){7, 30}, 2, 2), 0, ""));
    assert_string_equal(
        succeed("run jobs/rounds.json --clients run.parts --run-id run --rounds 3 --record copy"),
        rounds_results((clients){0, 37}, 3));
    succeed("replay copy --job jobs/rounds.json");
}

static void parts_that_do_not_make_a_whole_are_refused(void **state) {
    (void)state;
    const char *first = upload((clients){0, 10}, 1, 2), *second = upload((clients){10, 5}, 2, 2);
    list("", "\n");
    refuse("run.parts: no part is listed");
    list(first, "");
    refuse("run.parts: it lacks 1 of the 2 parts, the first being part 2");
    list(first, upload((clients){9, 5}, 2, 2));
    refuse("the client id \"9\" is in part 1 (");
    list(first, upload((clients){10, 5}, 1, 2));
    refuse("run.parts: line 2: part 1 is also on line 1, with other content");
    list(first, upload((clients){10, 5}, 2, 3));
    refuse("line 2: the part is one of 3, but those before it are of 2");
    list(first, keep(fc_strndup(second, strlen(second) - 9)));
    refuse("line 2: not a line from `upload`");
    list(first, keep(fc_format("%.*s\"}", (int)strlen(second) - 5, second)));
    refuse("line 2: it has been changed since `upload` printed it");
    list(first, "{\"format\":2}");
    refuse("line 2: it has format 2");

    list(first, second);
    finish(start("submit jobs/plain.json --clients run.parts"), 2,
           "line 1: the part is of the run \"run\": give that as --run-id");
    finish(start("run jobs/plain.json --clients run.parts --run-id run --namespace %s-2",
                 rig_namespace()),
           2, "it is not in this queue and namespace");
    finish(start("upload jobs/plain.json --clients run.parts --run-id run --part 1 --parts 1"), 2,
           "give it to `submit` or `run`");
    finish(start_upload("plain", (clients){0, 1}, 3, 2), 2, "--part is 3, but --parts is only 2");
}

static void a_part_that_gc_has_freed_can_be_uploaded_again(void **state) {
    (void)state;
    const clients all = {0, 10};
    const char *lost = upload(all, 1, 1);
    fc_sleep_ms(10);
    succeed("gc --orphan-age 1ms");
    list(upload(all, 1, 1), lost);
    assert_string_equal(succeed("run jobs/plain.json --clients run.parts --run-id run"),
                        broadcast_results(all));
}

static void format_1_still_opens(void **state) {
    (void)state;
    fc_error err;
    fc_buffer index = {0};
    assert_ok(fc_folder_create("old/fedcast", &err));
    assert_ok(
        fc_file_read(FC_SOURCE_DIR "/tests/fixtures/parts-v1/index.db", FC_MIB, &index, &err));
    fc_test_write_bytes("old/fedcast/index.db", fc_buffer_bytes(&index));
    fc_buffer_free(&index);
    fc_test_write_file("run.parts",
                       keep(fc_test_read_file(FC_SOURCE_DIR "/tests/fixtures/parts-v1/run.parts")));
    assert_string_equal(
        succeed(
            "run jobs/plain.json --clients run.parts --run-id run --queue old --namespace fedcast"),
        broadcast_results((clients){0, 4}));
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        rig_test(parts_uploaded_at_once_make_one_run_in_their_order),
        rig_test(a_run_of_parts_has_rounds_and_can_be_replayed),
        rig_test(parts_that_do_not_make_a_whole_are_refused),
        rig_test(a_part_that_gc_has_freed_can_be_uploaded_again),
        rig_test(format_1_still_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
