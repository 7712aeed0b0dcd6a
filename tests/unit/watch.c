/* The watch over the look-ups of a scan. Each case runs with inotify, and with change times alone. */
#include "scan/watch.h"
#include "base/clock.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Longer than a tick of the file system's clock. */
#define TICK (12 * MILLISECOND)

static const char paths[] = "v.h\0first/sub/v.h\0link/v.h\0deep/inc/v.h\0nowhere/v.h\0loop/v.h";

static void run(const char *command)
{
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
}

static struct watch *start(bool with_inotify)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    clock_sleep(TICK);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){with_inotify ? usual.rlim_cur : 0, usual.rlim_max});
    struct watch *watch = watch_start(span_of(paths, sizeof paths));
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_non_null(watch);
    return watch;
}

static bool end(struct watch *watch)
{
    bool quiet = watch_is_quiet(watch);
    assert_true(watch_is_quiet(watch) == quiet);
    watch_end(watch);
    return quiet;
}

static void expect(const char *command, bool with_inotify, bool quiet)
{
    struct watch *watch = start(with_inotify);
    run(command);
    if (end(watch) != quiet)
        fail_msg("%s, with inotify %d: quiet is not %d", command, with_inotify, quiet);
}

static void sees_changes_that_were_undone(void **state)
{
    static const char *const commands[] = {
        "touch v.h && rm v.h",
        "touch first/sub/v.h && rm first/sub/v.h",
        "mv other/v.h first/sub && mv first/sub/v.h other",
        "mkdir nowhere && rmdir nowhere",
        "ln -sfn other link && ln -sfn hop link",
        "mv hop kept && ln -s other hop && rm hop && mv kept hop",
        "mv real/inc real/kept && mv real/kept real/inc",
        "mv deep kept && mv kept deep && touch deep/log",
    };
    for (size_t i = 0; i < 2 * COUNT_OF(commands); i++)
        expect(commands[i / 2], i % 2, false);
}

static void takes_no_notice_of_other_files(void **state)
{
    expect(
        "touch log first/sub/log deep/log real/inc/log ../beside && mkdir temporary && rm -r temporary log",
        true, true);
    expect("echo more >> first/sub/log && touch other/new", false, true);
    expect("touch first/new", false, true);
}

static void counts_changes_of_directory_but_not_a_childs(void **state)
{
    struct watch *watch = start(true);
    watch_note_chdir();
    assert_false(end(watch));

    watch = start(true);
    pid_t child = vfork(); // NOLINT
    if (child == 0) {
        watch_note_chdir(); // NOLINT
        _exit(0);
    }
    waitpid(child, NULL, 0);
    assert_true(end(watch));

    watch = watch_start(span_of("/nowhere/v.h", sizeof "/nowhere/v.h"));
    watch_note_chdir();
    assert_true(end(watch));
}

static void leaves_alone_a_file_that_has_taken_its_number(void **state)
{
    int ends[2];
    char byte;
    clock_sleep(10 * TICK);
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    int number = dup(0);
    close(number);
    struct watch *watch = start(true);
    assert_true(fcntl(number, F_GETFD) == FD_CLOEXEC && dup2(ends[0], number) == number);
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_true(end(watch));
    clock_sleep(TICK);
    assert_int_equal(read(number, &byte, 1), 1);
}

static int make_tree(void **state)
{
    char root[] = "watch-XXXXXX";
    if (!mkdtemp(root) || chdir(root) != 0)
        return -1;
    run("mkdir -p first/sub deep/inc real/inc other && touch deep/inc/v.h real/inc/v.h other/v.h && "
        "ln -s $PWD/real/inc hop && ln -s hop link && ln -s loop loop");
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
        cmocka_unit_test(takes_no_notice_of_other_files),
        cmocka_unit_test(counts_changes_of_directory_but_not_a_childs),
        cmocka_unit_test(leaves_alone_a_file_that_has_taken_its_number),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
