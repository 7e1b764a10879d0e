/* What writing a recording, and replaying one, leaves on the disk, and for whom. */
#include "jobs.h"

#include "base/file.h"
#include "replay/archive.h"
#include "replay/destination.h"

#include <fedcast/run.h>
#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD_TO "run", "job.json", "--clients", "clients.jsonl", "--record"

static void write_native_job(void) {
    fc_error err;
    fc_buffer library = {0};
    assert_ok(fc_file_read(PLUGIN, FC_GIB, &library, &err));
    fc_test_write_bytes("libplugin.so", fc_buffer_bytes(&library));
    fc_buffer_free(&library);
    fc_test_write_file("job.json", "{\"format\": 1, \"form\": \"broadcast\", \"client_processing\":"
                                   " {\"type\": \"(<context=<>,n=int64> -> int64)\", \"engine\":"
                                   " \"native\", \"library\": \"libplugin.so\", \"symbol\":"
                                   " \"triple\"}}");
    fc_test_write_file("clients.jsonl", "{\"client_id\": \"a\", \"data\": 2}\n");
}

static mode_t mode_of(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about.st_mode & ALLPERMS;
}

static int is_exposed(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)path;
    return walk->level > 0 && (about->st_mode & ALLPERMS) != (kind == FTW_D ? 0700U : 0600U);
}

static void assert_modes(const char *folder, mode_t mode) {
    assert_int_equal(mode_of(folder), mode);
    assert_int_equal(nftw(folder, is_exposed, 4, FTW_PHYS), 0);
}

static void a_new_recording_and_its_draft_are_private(void **state) {
    (void)state;
    write_native_job();
    assert_run(ARGS(RECORD_TO, "deep/r", "--queue", "q", "--run-id", "a"), 0, NULL);
    assert_modes("deep/r", 0700);
    assert_run(ARGS("replay", "deep/r"), 0, "");
    assert_run(ARGS("record", "a", "--queue", "q", "--out", "r"), 0, "");
    assert_modes("r", 0700);

    fc_error err;
    fc_destination destination;
    assert_int_equal(chmod("r", 0755), 0);
    assert_ok(fc_destination_open("r", &destination, &err));
    assert_modes(destination.draft_path, 0700);
    fc_destination_close(&destination);
}

static void a_folder_keeps_its_mode(void **state) {
    static const mode_t modes[] = {0700, 0750, 02775};
    (void)state;
    write_native_job();
    for (size_t i = 0; i < FC_COUNT_OF(modes); i++) {
        fc_folder_remove("r");
        assert_int_equal(mkdir("r", 0700), 0);
        assert_int_equal(chmod("r", modes[i]), 0);
        for (int time = 0; time < 2; time++) { /* Empty, and then with a recording. */
            assert_run(ARGS(RECORD_TO, "r"), 0, NULL);
            assert_modes("r", modes[i]);
        }
    }
}

static void a_users_file_under_a_recordings_name_is_kept(void **state) {
    static const char *const paths[] = {"r/output.avro", "r/libraries/libmine.so"};
    (void)state;
    write_native_job();
    for (size_t i = 0; i < FC_COUNT_OF(paths); i++) {
        fc_folder_remove("r");
        assert_run(ARGS(RECORD_TO, "r"), 0, NULL);
        fc_test_write_file(paths[i], "precious");
        fc_test_run_fails(ARGS(RECORD_TO, "r"), NULL, 2, "not part of a recording");
        assert_int_equal(access(paths[i], F_OK), 0);
    }
}

static bool rebuild_library(const fc_outcome *outcome, void *context) {
    (void)outcome, (void)context;
    assert_int_equal(unlink("libplugin.so"), 0);
    fc_test_write_file("libplugin.so", "another build");
    return true;
}

static void a_library_that_changes_during_the_run_is_named(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    write_native_job();
    assert_ok(fc_job_load("job.json", &job, &err));
    fc_run *run = fc_run_new(job);
    fc_run_set_clients_file(run, "clients.jsonl", NULL);
    fc_run_set_recording(run, "r");
    assert_fails(fc_run_execute(run, rebuild_library, NULL, &err), FC_ERR_SYSTEM,
                 "libplugin.so was changed or removed");
    fc_run_free(run);
    fc_job_free(job);
    write_native_job();
    assert_run(ARGS("replay", "r", "--job", "job.json"), 0, "");
}

static void a_replays_temporary_file_is_private_and_nameless(void **state) {
    (void)state;
    const size_t size = 32 * FC_MIB; /* More than the archive keeps in memory. */
    uint8_t *zeros = fc_alloc(size, 1);
    fc_archive *archive = fc_archive_new();
    fc_archive_append(archive, (fc_section){0}, fc_bytes_of("key"), (fc_bytes){zeros, size});

    glob_t descriptors;
    int found = 0;
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &descriptors), 0);
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        struct stat about;
        if (stat(descriptors.gl_pathv[i], &about) != 0 || (size_t)about.st_size < size / 2)
            continue;
        assert_int_equal(about.st_mode & ALLPERMS, 0600);
        assert_int_equal(about.st_nlink, 0);
        found++;
    }
    assert_int_equal(found, 1);
    globfree(&descriptors);
    fc_archive_free(archive);
    free(zeros);
}

int main(void) {
    umask(0);
    const struct CMUnitTest tests[] = {
        folder_test(a_new_recording_and_its_draft_are_private),
        folder_test(a_folder_keeps_its_mode),
        folder_test(a_users_file_under_a_recordings_name_is_kept),
        folder_test(a_library_that_changes_during_the_run_is_named),
        cmocka_unit_test(a_replays_temporary_file_is_private_and_nameless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
