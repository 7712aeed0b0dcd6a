/* The watch over the look-ups of a scan. It has change times and inotify, and either may fail it. */
#include "scan/watch.h"
#include "base/clock.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static const char *const paths[] = {"v.h",          "first/sub/v.h", "link/v.h",
                                    "deep/inc/v.h", "nowhere/v.h",   "loop/v.h"};

/* What the watch has to go by. */
enum means {
    INOTIFY = 1,
    /* Every time is `frozen_second`, as if all had happened in one second of a file system that counts no
     * finer. */
    WHOLE_SECONDS = 2,
    /* inotify tells of nothing, as when another host makes the changes. */
    NETWORK = 4,
    ALL_MEANS = 8,
};

static unsigned means;
static time_t frozen_second;

int lstat(const char *path, struct stat *status)
{
    int result = fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
    if (means & WHOLE_SECONDS)
        status->st_ctim = (struct timespec){frozen_second, 0};
    return result;
}

int statfs(const char *path, struct statfs *system)
{
    system->f_type = means & NETWORK ? NFS_SUPER_MAGIC : EXT4_SUPER_MAGIC;
    return 0;
}

int inotify_init1(int flags)
{
    return means & INOTIFY ? (int)syscall(SYS_inotify_init1, flags) : -1;
}

int inotify_add_watch(int fd, const char *path, uint32_t events)
{
    return (int)syscall(SYS_inotify_add_watch, fd, path, means & NETWORK ? IN_UNMOUNT : events);
}

static void run(const char *command)
{
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
}

static struct watch *start_with(unsigned chosen, struct buffer *list)
{
    means = chosen;
    frozen_second = (time_t)(clock_wall() / SECOND);
    struct watch *watch = watch_start(buffer_span(list));
    buffer_free(list);
    assert_non_null(watch);
    return watch;
}

static struct watch *start(unsigned chosen)
{
    struct buffer list = {0};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        watch_list(&list, WATCH_PATH, span_of_text(paths[i]));
    watch_list(&list, WATCH_BUSY_PATH, span_of_text("busy/v.h"));
    return start_with(chosen, &list);
}

static bool end(struct watch *watch)
{
    bool quiet = watch_is_quiet(watch);
    assert_true(watch_is_quiet(watch) == quiet);
    watch_end(watch);
    return quiet;
}

static void expect(const char *command, unsigned chosen, bool quiet)
{
    struct watch *watch = start(chosen);
    run(command);
    if (end(watch) != quiet)
        fail_msg("%s, by means %u: quiet is not %d", command, chosen, quiet);
}

static void sees_changes_that_were_undone(void **state)
{
    static const char *const commands[] = {
        "touch v.h && rm v.h",
        "touch first/sub/v.h && rm first/sub/v.h",
        "mv other/v.h first/sub && mv first/sub/v.h other",
        "echo 2 > deep/inc/v.h && : > deep/inc/v.h",
        "echo 2 > hard && : > hard",
        "mkdir nowhere && rmdir nowhere",
        "ln -sfn other link && ln -sfn hop link",
        "mv hop kept && ln -s other hop && rm hop && mv kept hop",
        "mv real/inc real/kept && mv real/kept real/inc",
        "mv deep kept && mv kept deep && touch deep/log",
    };
    for (size_t i = 0; i < ALL_MEANS * COUNT_OF(commands); i++)
        expect(commands[i / ALL_MEANS], i % ALL_MEANS, false);
    expect("touch busy/v.h && rm busy/v.h", INOTIFY, false);
    expect("chmod 0 deep && chmod 700 deep && touch deep/other", INOTIFY, false);
}

static void minds_permissions_without_inotify_where_a_hidden_file_is_no_error(void **state)
{
    struct buffer list = {0};
    watch_list(&list, WATCH_PATH, span_of_text("deep/inc/v.h"));
    watch_list(&list, WATCH_PERMISSIONS, span_of_text(""));
    struct watch *watch = start_with(0, &list);
    run("chmod 0 deep && chmod 700 deep");
    assert_false(end(watch));
}

static void tells_which_header_was_never_opened(void **state)
{
    static const struct {
        enum watch_item item;
        const char *path;
    } items[] = {{WATCH_INCLUDER, ""},
                 {WATCH_CANDIDATE, "deep/inc/v.h"},
                 {WATCH_CANDIDATE, "link/v.h"},
                 {WATCH_INCLUDER, "link/v.h"},
                 {WATCH_CANDIDATE, "other/v.h"}};
    struct buffer list = {0};
    for (size_t i = 0; i < COUNT_OF(items); i++)
        watch_list(&list, items[i].item, span_of_text(items[i].path));
    struct watch *watch = start_with(INOTIFY, &list);
    assert_string_equal(watch_find_unopened(watch), "./deep/inc/v.h");
    run("cat hard");
    assert_null(watch_find_unopened(watch));
    run("cat real/inc/v.h");
    assert_string_equal(watch_find_unopened(watch), "./other/v.h");
    run("cat other/v.h");
    assert_null(watch_find_unopened(watch));
    assert_true(end(watch));
}

static void takes_no_notice_of_other_files(void **state)
{
    expect(
        "touch log first/sub/log deep/log real/inc/log ../beside && mkdir temporary && rm -r temporary log",
        INOTIFY, true);
    expect("touch log deep/inc/log && cat deep/inc/v.h", INOTIFY | WHOLE_SECONDS, true);
    expect("echo more >> first/sub/log && touch other/new busy/new", 0, true);
    expect("touch first/new", INOTIFY | NETWORK, true);
    run("touch deep/inc/v.h log2");
    expect("true", 0, true);
}

static void counts_changes_of_directory_but_not_a_childs(void **state)
{
    struct watch *watch = start(INOTIFY);
    watch_note_chdir();
    assert_false(end(watch));

    watch = start(INOTIFY);
    pid_t child = vfork(); // NOLINT
    if (child == 0) {
        watch_note_chdir(); // NOLINT
        _exit(0);
    }
    waitpid(child, NULL, 0);
    assert_true(end(watch));

    struct buffer list = {0};
    watch_list(&list, WATCH_PATH, span_of_text("/nowhere/v.h"));
    watch = start_with(INOTIFY, &list);
    watch_note_chdir();
    assert_true(end(watch));
}

static void leaves_alone_a_file_that_has_taken_its_number(void **state)
{
    int ends[2];
    char byte;
    clock_sleep(120 * MILLISECOND);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    int number = dup(0);
    close(number);
    struct watch *watch = start(INOTIFY);
    assert_true(fcntl(number, F_GETFD) == FD_CLOEXEC && dup2(ends[0], number) == number);
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_true(end(watch));
    clock_sleep(12 * MILLISECOND);
    assert_int_equal(read(number, &byte, 1), 1);
}

static int make_tree(void **state)
{
    char root[] = "watch-XXXXXX";
    if (!mkdtemp(root) || chdir(root) != 0)
        return -1;
    run("mkdir -p busy first/sub deep/inc real/inc other && touch deep/inc/v.h real/inc/v.h other/v.h && "
        "ln -s $PWD/real/inc hop && ln -s hop link && ln -s loop loop && ln deep/inc/v.h hard");
    return 0;
}

static int remove_tree(void **state)
{
    run("rm -rf \"$PWD\" ../beside");
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sees_changes_that_were_undone),
        cmocka_unit_test(minds_permissions_without_inotify_where_a_hidden_file_is_no_error),
        cmocka_unit_test(tells_which_header_was_never_opened),
        cmocka_unit_test(takes_no_notice_of_other_files),
        cmocka_unit_test(counts_changes_of_directory_but_not_a_childs),
        cmocka_unit_test(leaves_alone_a_file_that_has_taken_its_number),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
