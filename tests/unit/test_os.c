/* Waiting for child processes, and building paths. Given arguments, this program is the child. */
#include "os/file.h"
#include "os/process.h"
#include "unit.h"

#include <errno.h>
#include <string.h>

/* More than one WaitForMultipleObjects takes. */
#define CHILD_COUNT 70
#define LONG_SECONDS 60

static size_t logged_bytes;

static void count_log(const char *text, size_t length) {
    (void)text;
    logged_bytes += length;
}

/* Answers each byte with the same byte, after a log that is larger than any pipe holds. */
static int echo(void) {
    os_become_child();
    for (char byte = 0; os_parent_has_sent(LONG_SECONDS);) {
        if (!os_parent_read(&byte, 1)) {
            return 0;
        }
        if (byte == 'q' || os_parent_has_sent(0.001)) {
            return 2;
        }
        static const char log[MIB];
        fwrite(log, 1, sizeof log, stdout);
        fflush(stdout);
        os_parent_write(&byte, 1);
    }
    return 1;
}

TEST(any_child_ends_the_wait_by_answering_or_exiting) {
    Child *children[CHILD_COUNT];
    Error error;
    for (size_t i = 0; i < CHILD_COUNT; i++) {
        children[i] = os_start_child("--child", "echo", count_log, &error);
        assert_non_null(children[i]);
    }
    Child *const last = children[CHILD_COUNT - 1];
    char byte = 0;
    assert_false(os_wait_for_children(children, CHILD_COUNT, 0.01));
    assert_int_equal(os_child_read(last, &byte, 1), 0);

    assert_true(os_child_write(last, "a", 1));
    assert_true(os_wait_for_children(children, CHILD_COUNT, LONG_SECONDS));
    assert_int_equal(os_child_read(children[0], &byte, 1), 0);
    assert_int_equal(os_child_read(last, &byte, 1), 1);
    assert_int_equal(byte, 'a');
    assert_false(os_wait_for_children(children, CHILD_COUNT, 0));

    assert_true(os_child_write(last, "q", 1));
    assert_true(os_wait_for_children(children, CHILD_COUNT, LONG_SECONDS));
    assert_true(os_child_read(last, &byte, 1) == CHILD_ENDED);
    for (size_t i = 0; i < CHILD_COUNT; i++) {
        const Label ending = os_end_child(children[i], LONG_SECONDS);
        assert_string_equal(ending.text, i == CHILD_COUNT - 1 ? "exit code 2" : "exit code 0");
    }
    assert_int_equal(logged_bytes, MIB);
}

TEST(a_path_that_does_not_fit_is_refused) {
    char path[PATH_BYTES];
    assert_true(os_format_path(path, "%*s", PATH_BYTES - 2, "a"));
    assert_true(os_format_path(path, "%s/", path));
    assert_int_equal(strlen(path), PATH_BYTES - 1);
    assert_false(os_format_path(path, "%sb", path));
    assert_int_equal(errno, ENAMETOOLONG);
    assert_string_equal(path, "");
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1) {
        return echo();
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_child_ends_the_wait_by_answering_or_exiting),
        cmocka_unit_test(a_path_that_does_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
