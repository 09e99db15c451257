/* Finds and reads a fleet's files, a batch at a time, and keeps little of each. */
#include "compare/fleet.h"
#include "os/directory.h"
#include "os/file.h"
#include "os/thread_pool.h"
#include "render/render.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Parsing is nearly all the work. This many also hide a network file system's waits, and spare a login node.
 */
#define READERS 4
/* Enough that the readers seldom wait for each other; few enough that their reports take about 10 MB. */
#define BATCH_FILES 32

static void add_unreadable(Fleet *fleet, const char *path, const char *reason) {
    json_t *const row = json_append_object(json_array_at(fleet->report->comparison, "unreadable"));
    json_put_text(row, "file", path);
    json_put_text(row, "reason", reason);
    report_add_finding(fleet->report, FINDING_UNREADABLE, HOST, HOST, "%.500s: %s.", path, reason);
}

/* Other tools write text and CSV too, so those two are told by how they start. A pipe can be read only once,
 * and has no extension. */
static bool is_rendered_report(const char *path) {
    static const char *const openings[] = {"busmeter ", "host,started,test,", "record,"};
    const char *const dot = strrchr(os_file_name(path), '.');
    Format format = FORMAT_JSON;
    if (dot == NULL || !format_of_extension(dot + 1, &format) || format == FORMAT_JSON) {
        return false;
    }
    char start[32] = "";
    bool is_ours = format != FORMAT_TEXT && format != FORMAT_CSV;
    os_read_text(path, start, sizeof start);
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        is_ours = is_ours || strncmp(start, openings[i], strlen(openings[i])) == 0;
    }
    return is_ours;
}

typedef struct {
    const char *path;
    Report report;
    Node node;
    Error error;
    bool is_ignored, is_unreadable;
} Job;

typedef struct {
    Job jobs[BATCH_FILES];
    size_t count;
    atomic_size_t next;
} Batch;

static void read_batch(void *context, uint32_t member) {
    (void)member;
    Batch *const batch = context;
    for (size_t i = 0; (i = atomic_fetch_add(&batch->next, 1)) < batch->count;) {
        Job *const job = &batch->jobs[i];
        job->is_ignored = is_rendered_report(job->path);
        job->is_unreadable = !job->is_ignored && !node_read(job->path, &job->report, &job->node, &job->error);
    }
}

static void finish_job(Fleet *fleet, Job *job) {
    if (job->is_unreadable) {
        add_unreadable(fleet, job->path, job->error.text);
    } else if (job->is_ignored || job->report.comparison != NULL) {
        json_array_append_new(json_array_at(fleet->report->comparison, "ignored"), json_text(job->path));
    } else {
        job->node.entries = entries_of(&job->report, &fleet->catalogue);
        for (size_t i = 0; i < job->node.entries.count; i++) {
            job->node.entries.items[i].reason = NULL;
        }
        APPEND(fleet->members, fleet->count)->node = job->node;
    }
    report_free(&job->report);
}

/* Only the reading is shared out, so that the result does not depend on which thread is quicker. */
static void read_files(Fleet *fleet, const TextList *paths) {
    ThreadPool *const pool = thread_pool_create();
    const uint32_t readers = thread_pool_grow(pool, READERS);
    Batch *const batch = allocate(1, sizeof *batch);
    for (size_t first = 0; first < paths->count; first += batch->count) {
        batch->count = MIN(paths->count - first, BATCH_FILES);
        atomic_store(&batch->next, 0);
        for (size_t i = 0; i < batch->count; i++) {
            batch->jobs[i] = (Job){.path = paths->items[first + i]};
            report_init(&batch->jobs[i].report, "");
        }
        thread_pool_run(pool, readers, read_batch, batch);
        for (size_t i = 0; i < batch->count; i++) {
            finish_job(fleet, &batch->jobs[i]);
        }
    }
    free(batch);
    thread_pool_destroy(pool);
}

/* A file counts once, however many names lead to it. */
static void add_path(TextList *paths, json_t *seen, const char *path) {
    char resolved[PATH_BYTES];
    const char *const key = os_resolve_path(path, resolved) ? resolved : path;
    if (json_object_get(seen, key) == NULL) {
        json_object_set_new_nocheck(seen, key, json_true());
        *APPEND(paths->items, paths->count) = text_copy(path);
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_directory(Fleet *fleet, TextList *paths, json_t *seen, const char *directory) {
    TextList names = {0};
    Error error;
    if (!os_list_files(directory, &names, &error)) {
        add_unreadable(fleet, directory, error.text);
    }
    if (names.count > 0) {
        qsort(names.items, names.count, sizeof *names.items, by_name);
    }
    for (size_t i = 0; i < names.count; i++) {
        /* Among the hidden files are the drafts of runs that are writing, or were killed at it. */
        if (names.items[i][0] != '.') {
            char path[PATH_BYTES];
            TEXT_SET(path, "%s%s%s", directory, os_file_name(directory)[0] != '\0' ? "/" : "",
                     names.items[i]);
            add_path(paths, seen, path);
        }
    }
    text_list_free(&names);
}

void fleet_gather(Fleet *fleet, const TextList *inputs) {
    json_t *const seen = json_object();
    TextList paths = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        if (os_is_directory(inputs->items[i])) {
            add_directory(fleet, &paths, seen, inputs->items[i]);
        } else {
            add_path(&paths, seen, inputs->items[i]);
        }
    }
    json_decref(seen);
    read_files(fleet, &paths);
    text_list_free(&paths);
}
