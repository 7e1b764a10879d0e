#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "contract/records.h"
#include "queue/embedded/embedded.h"

#include <glob.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define INDEX "q/fedcast/index.db"
#define LOT "q/fedcast/bulk/r/1"

static const fc_scan all_blobs = {FC_TOPIC_BLOBS, .reach = FC_SCAN_VISIBLE};

static fc_queue *open_queue(void) {
    fc_error err;
    fc_queue *queue;
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q", .partitions = 4}, &queue, &err));
    return queue;
}

static size_t bytes_under(const char *pattern) {
    glob_t found = {0};
    size_t total = 0;
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat about;
        if (stat(found.gl_pathv[i], &about) == 0 && S_ISREG(about.st_mode))
            total += (size_t)about.st_size;
    }
    globfree(&found);
    return total;
}

static size_t queue_bytes(void) {
    return bytes_under("q/fedcast/{*,bulk/*/*}");
}

static void edit_index(const char *sql) {
    sqlite3 *db;
    assert_int_equal(sqlite3_open(INDEX, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static bool always(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context, (void)run, (void)newest_ms;
    return true;
}

static void purge_all(fc_queue *queue) {
    fc_error err;
    uint64_t freed_bytes;
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = always}, &freed_bytes, &err));
}

/* Runs `work` in a child process, and returns once it has called `ready`. */
static pid_t start_child(void (*work)(int channel)) {
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGSEGV, SIG_DFL);
        alarm(60);
        work(channel[1]);
        for (;;)
            pause();
    }
    close(channel[1]);
    assert_int_equal(read(channel[0], &(char){0}, 1), 1);
    close(channel[0]);
    return child;
}

static void ready(int channel) {
    assert_int_equal(write(channel, "", 1), 1);
}

static void kill_child(pid_t child) {
    int status;
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void unusable_folders_are_named(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue;
    fc_queue_options options = {.folder = "q", .read_only = true};
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_INPUT, "q does not exist");
    fc_test_write_file("file", "");
    assert_fails(fc_queue_open(&(fc_queue_options){.folder = "file"}, &queue, &err), FC_ERR_INPUT,
                 "file is a file, but a queue needs a folder");
    fc_queue_close(open_queue());
    edit_index("PRAGMA user_version = 2");
    for (int i = 0; i < 2; i++, options.read_only = false)
        assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_INPUT, "has format 2");
    fc_test_write_file(INDEX, "This is no database, whatever its name may say.");
    assert_fails(fc_queue_open(&options, &queue, &err), FC_ERR_CORRUPT, "index.db is damaged");
}

static void a_reader_creates_nothing_and_sees_what_comes_later(void **state) {
    (void)state;
    fc_error err;
    fc_queue *reader;
    assert_ok(fc_folder_create("q", &err));
    assert_ok(fc_queue_open(&(fc_queue_options){.folder = "q", .read_only = true}, &reader, &err));
    fc_record record = text_record(FC_TOPIC_RUNS, 0, "r/0/a", "v");
    assert_fails(fc_queue_send(reader, &record, 1, &err), FC_ERR_INPUT, "read-only");
    assert_int_not_equal(access("q/fedcast", F_OK), 0);
    fc_queue *queue = open_queue();
    send_text(queue, FC_TOPIC_RUNS, 0, "r/0/a", "old");
    send_text(queue, FC_TOPIC_RUNS, 0, "r/0/a", "new");
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/large", 5000);
    assert_keys(reader, ((fc_scan){FC_TOPIC_RUNS, .reach = FC_SCAN_VISIBLE}), "r/0/a ");
    assert_keys(reader, all_blobs, "r/1/large ");
    fc_queue_close(queue);
    fc_queue_close(reader);
}

static void a_handle_fails_once_its_queue_is_removed_or_replaced(void **state) {
    static const char *const deeds[] = {
        "rm -r q",
        "rm -r q/fedcast/*",
        "mv q/fedcast q/other",
        "mv q old && cp -a old q",
        "mv q old && cp -al old q",
        "cp q/fedcast/index.db copy && mv copy q/fedcast/index.db",
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(deeds); i++) {
        fc_error err;
        fc_writer *writer;
        fc_member *member;
        fc_queue *queue = open_queue(), *reader;
        assert_ok(
            fc_queue_open(&(fc_queue_options){.folder = "q", .read_only = true}, &reader, &err));
        fc_record record = text_record(FC_TOPIC_BLOBS, 0, "r/1/a", "v");
        assert_ok(fc_member_open(queue, FC_TOPIC_TASKS, &member, &err));
        assert_ok(fc_writer_open(queue, "w", &writer, &err));
        assert_ok(fc_writer_send(writer, &record, 1, &err));

        assert_int_equal(system(deeds[i]), 0);
        fc_sleep_ms(FC_EMBEDDED_CHECK_MS);
        fc_scan scan = all_blobs;
        assert_fails(fc_writer_commit(writer, &err), FC_ERR_GONE, "removed, moved or replaced");
        assert_fails(fc_queue_send(queue, &record, 1, &err), FC_ERR_GONE, "the queue is gone");
        assert_fails(fc_member_poll(member, 0, &(fc_delivery){0}, &err), FC_ERR_GONE, "is gone");
        assert_fails(fc_queue_scan(reader, &scan, note_key, NULL, &err), FC_ERR_GONE, "is gone");
        fc_writer_close(writer);
        fc_member_close(member);
        fc_queue_close(queue);
        fc_queue_close(reader);
        fc_folder_remove("q");
        fc_folder_remove("old");
    }
}

/* Every folder and file that a used queue in `parent` has must have these permissions. */
static void assert_new_modes(const char *parent, mode_t mask, mode_t folders, mode_t files) {
    fc_error err;
    fc_queue *queue;
    const mode_t usual = umask(mask);
    const fc_status status = fc_queue_open(&(fc_queue_options){.folder = parent}, &queue, &err);
    if (status == FC_OK) send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/a", 5000);
    umask(usual);
    assert_ok(status);
    glob_t found;
    char *pattern = fc_format("%s/fedcast{,/*,/*/*,/*/*/*}", parent);
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 8);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat about;
        assert_int_equal(stat(found.gl_pathv[i], &about), 0);
        if ((about.st_mode & 0777) != (S_ISDIR(about.st_mode) ? folders : files))
            fail_with("%s has the mode %o", found.gl_pathv[i], about.st_mode);
    }
    globfree(&found);
    free(pattern);
    fc_queue_close(queue);
}

static mode_t mode_of(const char *path) {
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return about.st_mode & 07777;
}

static void a_new_queue_is_closed_to_others_and_open_to_a_team(void **state) {
    (void)state;
    assert_new_modes("lax/q", 0, 0770, 0660);
    assert_int_equal(mode_of("lax") & 0777, 0770);
    assert_new_modes("usual", 022, 0750, 0640);
    assert_int_equal(mode_of("usual") & 0777, 0750);
    assert_int_equal(mkdir("kept", 0) | chmod("kept", 0755), 0);
    assert_new_modes("kept", 077, 0700, 0600);
    assert_int_equal(mode_of("kept"), 0755);
    assert_int_equal(mkdir("team", 0) | chmod("team", 02775), 0);
    assert_new_modes("team", 077, 0770, 0660);
    assert_int_equal(mode_of("team/fedcast/bulk/r"), 02770);
}

static void format_1_still_opens(void **state) {
    (void)state;
    fc_error err;
    static const char *const files[] = {"index.db", "bulk/r/1"};
    assert_ok(fc_folder_create("q/fedcast/bulk/r", &err));
    for (size_t i = 0; i < FC_COUNT_OF(files); i++) {
        fc_buffer content = {0};
        char *from = fc_format(FC_SOURCE_DIR "/tests/fixtures/queue-v1/fedcast/%s", files[i]);
        char *to = fc_format("q/fedcast/%s", files[i]);
        assert_ok(fc_file_read(from, FC_MIB, &content, &err));
        fc_test_write_bytes(to, fc_buffer_bytes(&content));
        fc_buffer_free(&content);
        free(from);
        free(to);
    }
    fc_queue *queue = open_queue();
    assert_int_equal(fc_queue_partitions(queue, FC_TOPIC_BLOBS), 2);
    assert_keys(queue, all_blobs, "r/0/small r/1/large ");
    assert_int_equal(count_noise(queue, FC_TOPIC_BLOBS, 0), 2);
    assert_int_equal(send_text(queue, FC_TOPIC_BLOBS, 0, "r/2/next", "v"), 2);
    fc_queue_close(queue);
}

static bool note_damaged_key(void *keys, const fc_record *record) {
    assert_int_equal(record->value.size, record->damage ? 0 : 5000);
    return !record->damage || note_key(keys, record);
}

static void damaged_values_are_errors_for_their_own_run(void **state) {
    (void)state;
    fc_error err;
    fc_buffer bytes = {0}, keys = {0};
    fc_queue *queue = open_queue();
    fc_scan scan = all_blobs;
    scan.run = "r";
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/a", 5000);
    send_noise(queue, FC_TOPIC_BLOBS, 0, "other/1/a", 5000);
    assert_ok(fc_file_read(LOT, FC_MIB, &bytes, &err));
    bytes.data[4999] ^= 1;
    fc_test_write_bytes(LOT, fc_buffer_bytes(&bytes));
    assert_fails(fc_queue_scan(queue, &scan, note_key, &keys, &err), FC_ERR_CORRUPT,
                 "record 0 of blobs, partition 0: its bytes are not those that were sent");
    assert_int_equal(truncate(LOT, 4999), 0);
    assert_fails(fc_queue_scan(queue, &scan, note_key, &keys, &err), FC_ERR_CORRUPT, "cut short");
    assert_int_equal(unlink(LOT), 0);
    assert_fails(fc_queue_scan(queue, &scan, note_key, &keys, &err), FC_ERR_CORRUPT, "No such");
    assert_int_equal(keys.size, 0);
    assert_fails(fc_queue_next(queue, &(fc_scan){FC_TOPIC_BLOBS, .reach = FC_SCAN_VISIBLE}, &bytes,
                               &(fc_record){0}, &(bool){0}, &err),
                 FC_ERR_CORRUPT, "No such");
    scan.run = "other";
    assert_ok(fc_queue_scan(queue, &scan, note_damaged_key, &keys, &err));
    assert_string_equal(fc_buffer_text(&keys), "r/1/a ");
    assert_int_equal(scan.offset, 2);
    fc_buffer_free(&keys);
    fc_buffer_free(&bytes);
    fc_queue_close(queue);
}

static void after_a_power_cut_unsynced_losses_are_forgotten(void **state) {
    (void)state;
    fc_queue *queue = open_queue();
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/kept", 5000);
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/lost", 5000);
    fc_queue_close(queue);
    assert_int_equal(truncate(LOT, 8192), 0);
    edit_index("UPDATE settings SET boot = x'00'");
    queue = open_queue();
    assert_keys(queue, all_blobs, "r/1/kept ");
    fc_queue_close(queue);
}

static void a_full_disk_is_named_and_passes(void **state) {
    (void)state;
    static const size_t sizes[] = {1000, 50000}; /* For the index, and for a bulk file. */
    fc_queue *queue = open_queue();
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (int32_t i = 0; i < 2; i++) {
        fc_error err;
        fc_buffer noise = {0};
        fc_record record = text_record(FC_TOPIC_BLOBS, i, "r/1/a", "");
        make_noise(record.key, sizes[i], &noise);
        record.value = fc_buffer_bytes(&noise);
        purge_all(queue);
        size_t sent = 0;
        fc_status status;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, usual.rlim_max});
        while ((status = fc_queue_send(queue, &record, 1, &err)) == FC_OK && sent < 1000)
            sent++;
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_fails(status, FC_ERR_SYSTEM, i ? "r/1: File too large" : "index.db: File too large");
        assert_ok(fc_queue_send(queue, &record, 1, &err));
        assert_int_equal(count_noise(queue, FC_TOPIC_BLOBS, i), sent + 1);
        fc_buffer_free(&noise);
    }
    fc_queue_close(queue);
}

static void purge_removes_files_even_if_the_index_cannot_grow(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = open_queue();
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/a", 5000);
    struct rlimit usual;
    uint64_t freed_bytes;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes_under(INDEX "-wal"), usual.rlim_max});
    const fc_status status =
        fc_queue_purge(queue, &(fc_purge){.ended = always}, &freed_bytes, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_ok(status);
    assert_int_not_equal(access(LOT, F_OK), 0);
    assert_keys(queue, all_blobs, "");
    fc_queue_close(queue);
}

/* Commits a record to each of two partitions, again and again, amid sends and releases. */
static void write_pairs(int channel) {
    fc_error err;
    fc_buffer noise = {0};
    fc_writer *writer;
    fc_queue *queue = open_queue();
    assert_ok(fc_writer_open(queue, fc_format("%d", (int)getpid()), &writer, &err));
    make_noise(fc_bytes_of("r/0/pair"), 3000, &noise);
    for (bool first = true;; first = false) {
        for (int32_t partition = 0; partition < 2; partition++) {
            fc_record record = text_record(FC_TOPIC_OUTPUT, partition, "r/0/pair", "");
            record.value = fc_buffer_bytes(&noise);
            assert_ok(fc_writer_send(writer, &record, 1, &err));
        }
        assert_ok(fc_writer_commit(writer, &err));
        if (first) ready(channel);
        send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/passing", 20000);
        count_noise(queue, FC_TOPIC_BLOBS, 0);
        assert_ok(fc_queue_release(queue, "r", 1, 1, NULL, 0, &err));
    }
}

static void kills_at_any_moment_leave_it_whole(void **state) {
    (void)state;
    fc_random random = {1};
    size_t pairs = 0;
    for (int turn = 0; turn < 12; turn++) {
        const pid_t children[] = {start_child(write_pairs), start_child(write_pairs)};
        for (size_t i = 0; i < FC_COUNT_OF(children); i++) {
            usleep((useconds_t)fc_random_below(&random, 15000));
            kill_child(children[i]);
        }
        fc_queue *queue = open_queue();
        const size_t now = count_noise(queue, FC_TOPIC_OUTPUT, 0);
        assert_true(now >= pairs + 2);
        assert_int_equal(count_noise(queue, FC_TOPIC_OUTPUT, 1), pairs = now);
        count_noise(queue, FC_TOPIC_BLOBS, 0);
        fc_queue_close(queue);
    }
    fc_queue *queue = open_queue();
    purge_all(queue);
    assert_int_equal(rmdir("q/fedcast/bulk"), 0);
    fc_queue_close(queue);
}

static void own_everything(int channel) {
    follower reader = {0};
    follower_join(&reader, open_queue(), FC_TOPIC_TASKS);
    followers_await_balance(&reader, 1, 4);
    ready(channel);
}

static void a_dead_members_partitions_move(void **state) {
    (void)state;
    const pid_t child = start_child(own_everything);
    fc_queue *queue = open_queue();
    follower heir = {0};
    follower_join(&heir, queue, FC_TOPIC_TASKS);
    assert_int_equal(follower_poll(&heir, 20), FC_DELIVERY_NONE);
    kill_child(child);
    followers_await_balance(&heir, 1, 4);
    follower_leave(&heir);
    fc_queue_close(queue);
}

static fc_queue *open_temporary(void) {
    fc_error err;
    fc_queue *queue;
    assert_ok(fc_queue_open(&(fc_queue_options){0}, &queue, &err));
    send_noise(queue, FC_TOPIC_BLOBS, 0, "r/1/a", 5000);
    return queue;
}

static void hold_temporary(int channel) {
    open_temporary();
    ready(channel);
}

static void temporary_queues_leave_nothing(void **state) {
    char *usual = fc_strdup(fc_temp_root());
    setenv("TMPDIR", *state, 1);
    const pid_t child = start_child(hold_temporary);
    fc_queue_close(open_temporary());
    assert_int_equal(bytes_under("*/bulk/r/1"), 5000);
    kill_child(child);
    fc_queue_close(open_temporary());
    setenv("TMPDIR", usual, 1);
    free(usual);
    assert_int_equal(rmdir(*state), 0);
}

static void a_long_transaction_commits_whole_and_purge_frees_it(void **state) {
    (void)state;
    fc_error err;
    fc_buffer noise = {0};
    fc_writer *writer;
    fc_queue *queue = open_queue();
    fc_record record = text_record(FC_TOPIC_BLOBS, 0, "r/1/a", "");
    assert_ok(fc_writer_open(queue, "w", &writer, &err));
    for (size_t i = 0; i < 4000; i++) {
        make_noise(record.key, i % 10 ? 1000 : 3000, &noise);
        record.value = fc_buffer_bytes(&noise);
        assert_ok(fc_writer_send(writer, &record, 1, &err));
    }
    assert_ok(fc_writer_commit(writer, &err));
    assert_int_equal(count_noise(queue, FC_TOPIC_BLOBS, 0), 4000);
    purge_all(queue);
    assert_in_range(queue_bytes(), 1, 100 * FC_KIB);

    make_noise(record.key, 3000, &noise);
    record.value = fc_buffer_bytes(&noise);
    assert_ok(fc_writer_send(writer, &record, 1, &err));
    purge_all(queue);
    assert_fails(fc_writer_commit(writer, &err), FC_ERR_GONE, "freed before its commit");
    fc_writer_close(writer);
    fc_buffer_free(&noise);
    fc_queue_close(queue);
}

static bool is_secret_run(void *context, fc_bytes run, int64_t newest_ms) {
    (void)context, (void)newest_ms;
    return fc_bytes_equal(run, fc_bytes_of("s"));
}

static void a_purge_leaves_no_byte_of_what_was_freed_or_superseded(void **state) {
    (void)state;
    fc_queue *queue = open_queue(), *bystander = open_queue();
    fc_random random = {7};
    for (int i = 0; i < 600; i++) {
        static const fc_topic topics[] = {FC_TOPIC_RUNS, FC_TOPIC_EVENTS, FC_TOPIC_CLIENTS,
                                          FC_TOPIC_OUTPUT};
        const fc_topic topic = topics[fc_random_below(&random, FC_COUNT_OF(topics))];
        fc_buffer secret = {0};
        for (uint64_t n = 1 + fc_random_below(&random, i % 8 ? 20 : 1500); n > 0; n--)
            fc_buffer_append_text(&secret, "private ");
        send_text(queue, topic, 0, "s/0/x", fc_buffer_text(&secret));
        send_text(bystander, FC_TOPIC_CLIENTS, 0, "live/0/x", "public");
        fc_buffer_free(&secret);
    }
    send_text(queue, FC_TOPIC_RUNS, 0, "s/0/x", "scrubbed");
    assert_int_equal(system("grep -rq private q"), 0);

    fc_error err;
    uint64_t freed_bytes;
    assert_ok(fc_queue_purge(queue, &(fc_purge){.ended = is_secret_run}, &freed_bytes, &err));
    assert_int_equal(system("grep -rq private q; test $? = 1"), 0);
    assert_keys(bystander, ((fc_scan){FC_TOPIC_RUNS, .reach = FC_SCAN_VISIBLE}), "s/0/x ");
    send_text(bystander, FC_TOPIC_BLOBS, 0, "live/0/after", "public");
    assert_keys(queue, all_blobs, "live/0/after ");
    fc_queue_close(bystander);
    fc_queue_close(queue);
}

static void releasing_each_round_keeps_the_folder_flat(void **state) {
    (void)state;
    fc_error err;
    fc_queue *queue = open_queue();
    size_t early_bytes = 0;
    for (int round = 1; round <= 400; round++) {
        char key[32];
        snprintf(key, sizeof key, "r/%d/a", round);
        send_noise(queue, FC_TOPIC_CONTEXTS, round % 4, key, 5000);
        send_noise(queue, FC_TOPIC_TASKS, round % 4, key, 1000);
        send_noise(queue, FC_TOPIC_RUNS, 0, "r/0/progress", 1000);
        assert_ok(fc_queue_release(queue, "r", 1, round - 1, NULL, 0, &err));
        if (round == 100) early_bytes = queue_bytes();
    }
    assert_in_range(queue_bytes(), 1, early_bytes + early_bytes / 10);
    fc_queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(unusable_folders_are_named),
        folder_test(a_reader_creates_nothing_and_sees_what_comes_later),
        folder_test(a_handle_fails_once_its_queue_is_removed_or_replaced),
        folder_test(a_new_queue_is_closed_to_others_and_open_to_a_team),
        folder_test(format_1_still_opens),
        folder_test(damaged_values_are_errors_for_their_own_run),
        folder_test(after_a_power_cut_unsynced_losses_are_forgotten),
        folder_test(a_full_disk_is_named_and_passes),
        folder_test(purge_removes_files_even_if_the_index_cannot_grow),
        folder_test(kills_at_any_moment_leave_it_whole),
        folder_test(a_dead_members_partitions_move),
        folder_test(temporary_queues_leave_nothing),
        folder_test(a_long_transaction_commits_whole_and_purge_frees_it),
        folder_test(a_purge_leaves_no_byte_of_what_was_freed_or_superseded),
        folder_test(releasing_each_round_keeps_the_folder_flat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
