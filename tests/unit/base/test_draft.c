/* What committing a draft does to the disk, and to the file that it replaces. */
#include "support/support.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static struct {
    const char *watched; /* Whether it exists is noted at each sync. */
    struct {
        ino_t inode;
        bool had_name;
    } calls[4];
    size_t count;
    int folder_errno;
} syncs;

/* Takes the place of the C library's. */
int fsync(int descriptor) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    struct stat about;
    if (fstat(descriptor, &about) != 0) return -1;
    if (syncs.watched && syncs.count < FC_COUNT_OF(syncs.calls)) {
        syncs.calls[syncs.count].inode = about.st_ino;
        syncs.calls[syncs.count++].had_name = access(syncs.watched, F_OK) == 0;
    }
    if (!S_ISDIR(about.st_mode) || !syncs.folder_errno) return (int)syscall(SYS_fsync, descriptor);
    errno = syncs.folder_errno;
    return -1;
}

static struct stat stat_of(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about;
}

static fc_status save(const char *path, const char *text, fc_error *err) {
    fc_draft draft;
    fc_status status = fc_draft_open(path, &draft, err);
    if (status == FC_OK) status = fc_draft_write(&draft, fc_bytes_of(text), err);
    if (status == FC_OK) status = fc_draft_commit(&draft, err);
    fc_draft_close(&draft);
    return status;
}

static void assert_holds(const char *path, const char *expected) {
    char *text = fc_test_read_file(path);
    assert_string_equal(text, expected);
    free(text);
}

static void the_file_is_synced_then_named_then_its_folder_is_synced(void **state) {
    static const char *const cases[][2] = {{"out", "."}, {"sub/out", "sub"}, {"link", "sub"}};
    (void)state;
    fc_error err;
    assert_int_equal(mkdir("sub", 0700), 0);
    assert_int_equal(symlink("sub/linked", "link"), 0);
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++) {
        syncs.watched = cases[i][0];
        syncs.count = 0;
        assert_ok(save(cases[i][0], "whole", &err));
        assert_int_equal(syncs.count, 2);
        assert_int_equal(syncs.calls[0].inode, stat_of(cases[i][0]).st_ino);
        assert_false(syncs.calls[0].had_name);
        assert_int_equal(syncs.calls[1].inode, stat_of(cases[i][1]).st_ino);
        assert_true(syncs.calls[1].had_name);
    }
    assert_holds("sub/linked", "whole");
}

static void a_failed_folder_sync_is_an_error_unless_there_is_no_such_thing(void **state) {
    (void)state;
    fc_error err;
    syncs.folder_errno = EIO;
    assert_fails(save("out", "", &err), FC_ERR_SYSTEM, "out: cannot sync the folder");
    syncs.folder_errno = EINVAL;
    assert_ok(save("out", "", &err));
    syncs.folder_errno = 0;
}

static void a_replaced_file_keeps_its_permissions(void **state) {
    static const mode_t modes[] = {0600, 0640, 0400, 0666, 0755};
    (void)state;
    fc_error err;
    umask(022);
    assert_ok(save("out", "new", &err));
    assert_int_equal(stat_of("out").st_mode & 0777, 0644);
    /* Only root can give a file away. */
    if (geteuid() == 0) assert_int_equal(chown("out", 1234, 5678), 0);
    const struct stat before = stat_of("out");
    for (size_t i = 0; i < FC_COUNT_OF(modes); i++) {
        fc_draft draft;
        assert_ok(fc_draft_open("out", &draft, &err));
        assert_int_equal(stat_of(draft.draft_path).st_mode & 0077, 0);
        assert_int_equal(chmod("out", modes[i]), 0);
        assert_ok(fc_draft_commit(&draft, &err));
        fc_draft_close(&draft);
        assert_int_equal(stat_of("out").st_mode & 0777, modes[i]);
        assert_int_equal(stat_of("out").st_uid, before.st_uid);
        assert_int_equal(stat_of("out").st_gid, before.st_gid);
    }
}

static void a_replaced_file_keeps_its_access_list_or_its_lack_of_one(void **state) {
    /* user::rw-, user:1234:r--, group::---, mask::r--, other::---, as in linux/posix_acl_xattr.h */
    static const uint32_t acl[] = {2,          0x60001, UINT32_MAX, 0x40002, 1234,      0x00004,
                                   UINT32_MAX, 0x40010, UINT32_MAX, 0x00020, UINT32_MAX};
    static const char own[] = "system.posix_acl_access";
    (void)state;
    fc_error err;
    uint32_t found[FC_COUNT_OF(acl)];
    fc_test_write_file("listed", "old");
    fc_test_write_file("plain", "old");
    if (setxattr("listed", own, acl, sizeof acl, 0) != 0) skip(); /* Not on this file system. */
    assert_ok(save("listed", "new", &err));
    assert_int_equal(getxattr("listed", own, found, sizeof found), sizeof acl);
    assert_memory_equal(found, acl, sizeof acl);

    assert_int_equal(setxattr(".", "system.posix_acl_default", acl, sizeof acl, 0), 0);
    assert_ok(save("plain", "new", &err));
    assert_int_equal(getxattr("plain", own, found, sizeof found), -1);
}

static void a_file_that_the_shell_opened_is_added_to(void **state) {
    (void)state;
    fc_error err;
    const int log = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    char *path = fc_format("/dev/fd/%d", log);
    assert_int_equal(write(log, "a", 1), 1);
    assert_ok(save(path, "b", &err));
    assert_int_equal(write(log, "c", 1), 1);
    assert_holds("log", "abc");
    free(path);
    close(log);
}

static void a_link_to_a_file_yet_to_be_made_is_that_file(void **state) {
    (void)state;
    assert_int_equal(symlink("new", "link"), 0);
    assert_true(fc_path_replaces("link", "new"));
    assert_true(fc_path_replaces("new", "link"));
    assert_false(fc_path_replaces("link", "other"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(the_file_is_synced_then_named_then_its_folder_is_synced),
        folder_test(a_failed_folder_sync_is_an_error_unless_there_is_no_such_thing),
        folder_test(a_replaced_file_keeps_its_permissions),
        folder_test(a_replaced_file_keeps_its_access_list_or_its_lack_of_one),
        folder_test(a_file_that_the_shell_opened_is_added_to),
        folder_test(a_link_to_a_file_yet_to_be_made_is_that_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
