/* Preloaded into the guest. Without binfmt_misc the kernel cannot start a foreign program, so what the guest
 * spawns is handed to the emulator that QEMU_PROGRAM names, which takes its settings from the environment. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>

#define WORDS_MAX 16

/* The emulator is no aarch64 program. QEMU_SET_ENV gives the next guest the variable again. */
__attribute__((constructor)) static void hide_from_emulator(void) {
    unsetenv("LD_PRELOAD");
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
int posix_spawn(pid_t *id, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {
    char *const qemu = getenv("QEMU_PROGRAM");
    char program[PATH_MAX]; /* qemu answers for /proc/self/exe with the guest */
    if (qemu == NULL || realpath(path, program) == NULL) {
        return ENOENT;
    }
    char *words[WORDS_MAX + 1] = {qemu, "-0", arguments[0], program};
    for (size_t from = 1, to = 4; arguments[from] != NULL; from++, to++) {
        if (to == WORDS_MAX) {
            return E2BIG;
        }
        words[to] = arguments[from];
    }
    __typeof__(posix_spawn) *const spawn = (__typeof__(posix_spawn) *)dlsym(RTLD_NEXT, "posix_spawn");
    return spawn(id, qemu, actions, attributes, words, variables);
}
