#include "backend/cuda/nccl.h"

#include "model/nccl_choices.h"
#include "os/file.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

#define LIBRARY "libnccl.so.2"
#define IN_WHEEL "/nvidia/nccl/lib/" LIBRARY
/* 2.7.0, which brought send and receive. Versions before 2.9 have four digits. */
#define OLDEST_VERSION 2700
#define FIRST_LONG_VERSION 20000

/* Adds the libraries that match `below` in each folder of a variable. */
static void add_matches(TextList *paths, const char *variable, const char *below) {
    for (const char *at = getenv(variable); at != NULL && *at != '\0'; at += strspn(at, ":")) {
        const size_t length = strcspn(at, ":");
        char pattern[PATH_BYTES];
        /* A relative entry would load code from wherever the user happens to be. */
        if (at[0] == '/' && os_format_path(pattern, "%.*s%s", (int)length, at, below)) {
            os_match_paths(pattern, paths);
        }
        at += length;
    }
}

/* What the user has put first, and then the active environment's, which is the one that jobs run with. */
static void list_usual_places(TextList *paths) {
    add_matches(paths, "LD_LIBRARY_PATH", "/" LIBRARY);
    add_matches(paths, "VIRTUAL_ENV", "/lib/python3*/site-packages" IN_WHEEL);
    add_matches(paths, "CONDA_PREFIX", "/lib/python3*/site-packages" IN_WHEEL);
    add_matches(paths, "CONDA_PREFIX", "/lib/" LIBRARY);
    text_list_add(paths, LIBRARY);
    add_matches(paths, "PYTHONPATH", IN_WHEEL);
    add_matches(paths, "HOME", "/.local/lib/python3*/site-packages" IN_WHEEL);
    add_matches(paths, "PATH", "/../lib/python3*/*-packages" IN_WHEEL);
    add_matches(paths, "PATH", "/../lib/" LIBRARY);
}

static void *open_library(Nccl *nccl, const char *path, Error *error) {
    TextList paths = {0};
    if (path[0] != '\0') {
        *APPEND(paths.items, paths.count) = text_format(os_is_directory(path) ? "%s/" LIBRARY : "%s", path);
    } else {
        list_usual_places(&paths);
    }
    void *library = NULL;
    for (size_t i = 0; i < paths.count && library == NULL; i++) {
        library = os_load_library(paths.items[i], error);
        nccl->path = library != NULL ? text_copy(paths.items[i]) : NULL;
    }
    text_list_free(&paths);
    if (library == NULL) {
        const char *const detail = strchr(error->text, '(');
        error_set(error, CAUSE_UNSUPPORTED, "%s %s",
                  path[0] != '\0' ? "NCCL does not load from where it was said to be" : "NCCL was not found",
                  detail != NULL ? detail : "");
    }
    return library;
}

/* NCCL says which routes it chose only in its log. */
static void capture_log(Nccl *nccl) {
    Label path;
    nccl->log = getenv("NCCL_DEBUG_FILE") == NULL ? os_open_memory_file(&path) : NULL;
    if (nccl->log != NULL) {
        const char *const level = getenv("NCCL_DEBUG");
        const Label wanted = lower_case(excerpt(level != NULL ? level : ""));
        nccl->forwards_log = strcmp(wanted.text, "info") == 0 || strcmp(wanted.text, "trace") == 0;
        if (!nccl->forwards_log) {
            os_set_variable("NCCL_DEBUG", "INFO");
            os_set_variable("NCCL_DEBUG_SUBSYS", "INIT,ENV");
        }
        os_set_variable("NCCL_DEBUG_FILE", path.text);
    }
}

bool nccl_load(Nccl *nccl, const char *path, Error *error) {
    void *const library = open_library(nccl, path, error);
    if (library == NULL) {
        return false;
    }
    capture_log(nccl);
    const char *missing = NULL;
#define LOAD(name, parameters) nccl->name = (__typeof__(nccl->name))os_find_function(library, #name);
#define REQUIRE(name, parameters) missing = nccl->name == NULL ? #name : missing;
    NCCL_FUNCTIONS(LOAD)
    NCCL_TEXT_FUNCTIONS(LOAD)
    NCCL_FUNCTIONS(REQUIRE)
    REQUIRE(ncclGetErrorString, ())
#undef LOAD
#undef REQUIRE
    if (missing != NULL) {
        return FAIL(error, CAUSE_UNSUPPORTED, "%s lacks %s; NCCL %s or later is needed", nccl->path, missing,
                    nccl_version_name(OLDEST_VERSION).text);
    }
    return NCCL(ncclGetVersion, &nccl->version);
}

void nccl_free(Nccl *nccl) {
    if (nccl->log != NULL) {
        nccl_read_choices(nccl);
        fclose(nccl->log);
    }
    free(nccl->path);
}

Label nccl_version_name(uint32_t version) {
    const uint32_t unit = version >= FIRST_LONG_VERSION ? 10000 : 1000;
    return label("%u.%u.%u", version / unit, version % unit / 100, version % 100);
}

bool nccl_succeeded(const Nccl *nccl, ncclResult_t result, const char *call, Error *error) {
    static const char *const set_up_errors[] = {"insufficient", "/dev/shm", "no kernel image",
                                                "no socket interface", "not supported in the installed"};
    if (result == ncclSuccess) {
        return true;
    }
    const char *detail = nccl->ncclGetLastError != NULL ? nccl->ncclGetLastError(NULL) : NULL;
    detail = detail != NULL ? detail + strspn(detail, " \n") : "";
    Cause cause = result == ncclInvalidArgument || result == ncclInvalidUsage ? CAUSE_UNSUPPORTED
                  : strstr(detail, "out of memory") != NULL                   ? CAUSE_NO_ROOM
                                                                              : CAUSE_FAILED;
    FOR_EACH(words, set_up_errors, COUNT_OF(set_up_errors)) {
        cause = strstr(detail, *words) != NULL ? CAUSE_UNSUPPORTED : cause;
    }
    const char *const name = nccl->ncclGetErrorString(result);
    const size_t hint = strcspn(name, "(");
    error_set(error, cause, "%s returned error %u (%.*s)%s%.*s", call, result,
              (int)(hint - (hint > 0 && name[hint] != '\0')), name, detail[0] != '\0' ? ": " : "",
              (int)strcspn(detail, "\n"), detail);
    error->code = (int32_t)result;
    return false;
}

uint32_t nccl_read_choices(const Nccl *nccl) {
    uint32_t choices = 0;
    char line[2048]; /* twice NCCL's longest */
    while (nccl->log != NULL && fgets(line, sizeof line, nccl->log) != NULL) {
        choices |= nccl_choices_in(line);
        if (nccl->forwards_log) {
            fputs(line, stderr);
        }
    }
    if (nccl->log != NULL) {
        clearerr(nccl->log);
    }
    return choices;
}
