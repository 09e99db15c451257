#include "common/calls.h"

#include "common/ledger.h"
#include "common/machine.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

uint32_t begin_call(const char *name) {
    const uint64_t nth = ++*ledger("call %s", name);
    for (uint32_t i = 0; i < machine()->failing_call_count; i++) {
        const FailingCall *const call = &machine()->failing_calls[i];
        if (strcmp(call->name, name) != 0 || (call->nth != 0 && call->nth != nth)) {
            continue;
        }
        ++*ledger("failed %s", name);
        if (call->outcome == OUTCOME_HANG) {
            hang();
        }
        if (call->outcome == OUTCOME_CRASH) {
            crash();
        }
        return call->error;
    }
    return 0;
}

uint32_t reject_call(const char *name, uint32_t error) {
    ++*ledger("rejected %s:%u", name, error);
    return error;
}

void hang(void) {
    for (;;) {
        pause();
    }
}

/* Leaves no core file, and gets past a sanitizer's handler, which would turn the signal into an exit. */
static _Noreturn void die_by(int number) {
    prctl(PR_SET_DUMPABLE, 0);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    abort();
}

void crash(void) {
    die_by(SIGSEGV);
}

void give_up(const char *problem, const char *subject) {
    (void)fprintf(stderr, "simulator: %s %s\n", problem, subject);
    die_by(SIGABRT);
}

void *allocate_zeroed(size_t bytes) {
    void *const memory = calloc(1, bytes);
    if (memory == NULL) {
        give_up("out of", "memory");
    }
    return memory;
}
