/* The embedded queue on a disk that is full, or that changes its bytes. */
#include "workload.h"

#include <glob.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DISK_BYTES = 8 << 20, TOO_MANY_BYTES = 20 << 20 };

static bool has_tmpfs;

/* Leaves little room in the folder `disk`, and gives the cause that a write will then fail with. A
 * limit on file size stands in where mounting is not allowed. */
static const char *make_small_disk(void) {
    assert_int_equal(mkdir("disk", 0700), 0);
    setenv("FEDCAST_QUEUE", "disk", 1);
    has_tmpfs = unshare(CLONE_NEWNS) == 0 &&
                mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                mount("tmpfs", "disk", "tmpfs", 0, keep(fc_format("size=%d", DISK_BYTES))) == 0;
    if (has_tmpfs) return "No space left on device";
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = DISK_BYTES;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    return "File too large";
}

static int remove_small_disk(void **state) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
    if (has_tmpfs) umount2("disk", MNT_DETACH);
    return rig_tear_down(state);
}

#define small_disk_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, remove_small_disk)

/* Inputs for jobs/large.json. */
static void write_inputs(const char *path, size_t text_bytes) {
    fc_buffer line = {0};
    fc_buffer_append_text(&line, "{\"client_id\": 1, \"data\": \"");
    memset(fc_buffer_extend(&line, text_bytes), 'q', text_bytes);
    fc_buffer_append_text(&line, "\"}\n");
    fc_test_write_bytes(path, fc_buffer_bytes(&line));
    fc_buffer_free(&line);
    fc_test_write_file("size.json", keep(fc_format("%zu", text_bytes)));
}

static void a_full_disk_fails_submit_and_gc_makes_room(void **state) {
    (void)state;
    write_inputs("clients.jsonl", TOO_MANY_BYTES);
    const char *cause = make_small_disk();
    fail_saying(cause,
                "submit jobs/large.json --server size.json --clients clients.jsonl --run-id a");
    finish(start("results a"), 2, "there is no run");

    succeed("gc --orphan-age 0s");
    const clients all = {0, 1000};
    assert_string_equal(succeed("run jobs/plain.json --clients %s", clients_file(all)),
                        broadcast_results(all));
}

/* Each client's accumulator takes 8 KB, so the run fills the disk little by little. */
static void a_full_disk_fails_run(void **state) {
    (void)state;
    const char *file = clients_file((clients){0, 3000});
    const char *cause = make_small_disk();
    fail_saying(cause, "run jobs/model.json --clients %s --shard-size 1 --out out.jsonl", file);
    assert_int_not_equal(access("out.jsonl", F_OK), 0);
}

/* A worker that has no room even to record the run's failure can only end with the cause. */
static void a_full_disk_fails_the_run_or_its_worker(void **state) {
    (void)state;
    const char *cause = make_small_disk();
    submit("run", "model", (clients){0, 3000}, "--shard-size 1");
    fc_test_process *worker = start_worker("all"), *follower = start("results run --wait");
    await(has_exited(worker) || has_exited(follower));
    finish(has_exited(worker) ? worker : follower, 1, cause);
}

static void changed_bytes_fail_the_run(void **state) {
    enum { TEXT_BYTES = 1 << 20 };
    (void)state;
    write_inputs("clients.jsonl", TEXT_BYTES);
    succeed("submit jobs/large.json --server size.json --clients clients.jsonl --run-id run");

    glob_t files;
    assert_int_equal(glob("queue/*/bulk/*/*", 0, NULL, &files), 0);
    FILE *file = fopen(files.gl_pathv[0], "r+");
    globfree(&files);
    assert_non_null(file);
    assert_int_equal(fseek(file, TEXT_BYTES / 2, SEEK_SET), 0);
    fputc('r', file);
    assert_int_equal(fclose(file), 0);

    start_worker("all");
    assert_string_equal(fail_saying("not those that were sent", "results run --wait"), "");
}

int main(int argc, char **argv) {
    rig_choose_queue(argc, argv);
    const struct CMUnitTest tests[] = {
        small_disk_test(a_full_disk_fails_submit_and_gc_makes_room),
        small_disk_test(a_full_disk_fails_run),
        small_disk_test(a_full_disk_fails_the_run_or_its_worker),
        rig_test(changed_bytes_fail_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
