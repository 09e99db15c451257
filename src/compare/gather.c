/* Finds and reads a fleet's files, a batch at a time, and keeps only a Node of each. */
#include "compare/fleet.h"
#include "import/import.h"
#include "os/file.h"
#include "os/system.h"
#include "os/thread_pool.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Parsing is nearly all the work. Four threads hide a network file system's waits, and more than 16 would
 * wait for the one that adds their files. */
#define FEWEST_READERS 4
#define MOST_READERS 16
/* Enough that the readers seldom wait for each other; few enough that their reports take about 20 MB. */
#define BATCH_FILES 128

static void add_unreadable(Fleet *fleet, const char *path, const char *reason) {
    Comparison *const comparison = &fleet->report->comparison;
    *APPEND(comparison->unreadable, comparison->unreadable_count) =
        (UnreadableFile){text_copy(path), text_copy(reason)};
    report_add_finding(fleet->report, FINDING_UNREADABLE, NO_ENDPOINT, NO_ENDPOINT, "%s: %s.", path, reason);
}

/* `extensions` ends with NULL. */
static bool has_extension(const char *path, const char *const *extensions) {
    const char *const dot = strrchr(os_file_name(path), '.');
    while (dot != NULL && *extensions != NULL && strcasecmp(dot + 1, *extensions) != 0) {
        extensions++;
    }
    return dot != NULL && *extensions != NULL;
}

/* Whether busmeter wrote the file in a format that it cannot read back. Other tools write text and CSV too,
 * so those are told by how they start. A pipe has no extension, and so is not read twice. */
static bool is_rendered_report(const char *path) {
    static const char *const openings[] = {"busmeter ", "host,started,test,", "record,"};
    if (!has_extension(path, (const char *const[]){"txt", "log", "csv", NULL})) {
        return has_extension(path,
                             (const char *const[]){"md", "markdown", "html", "htm", "svg", "prom", NULL});
    }
    char start[32] = "";
    os_read_text(path, start, sizeof start);
    bool is_ours = false;
    FOR_EACH(opening, openings, COUNT_OF(openings)) {
        is_ours = is_ours || strncmp(start, *opening, strlen(*opening)) == 0;
    }
    return is_ours;
}

typedef struct {
    const char *path;
    Report report;
    Node node;
    Error error;
    bool is_ignored, is_unreadable;
} FleetFile;

typedef struct {
    FleetFile files[BATCH_FILES];
    size_t count;
    atomic_size_t next;
} FileBatch;

static void read_batch(void *context, uint32_t thread) {
    (void)thread;
    FileBatch *const batch = context;
    for (size_t i = 0; (i = atomic_fetch_add(&batch->next, 1)) < batch->count;) {
        FleetFile *const file = &batch->files[i];
        file->is_ignored = is_rendered_report(file->path);
        file->is_unreadable =
            !file->is_ignored && !node_read(file->path, &file->report, &file->node, &file->error);
    }
}

static void add_file(Fleet *fleet, FleetFile *file) {
    Comparison *const comparison = &fleet->report->comparison;
    if (file->is_unreadable) {
        add_unreadable(fleet, file->path, file->error.text);
    } else if (file->is_ignored || report_is_comparison(&file->report)) {
        *APPEND(comparison->ignored, comparison->ignored_count) = text_copy(file->path);
    } else {
        file->node.entries = entries_of(&file->report, &fleet->kinds);
        file->node.settings = settings_of(&file->report, fleet->texts);
        APPEND(fleet->members, fleet->count)->node = file->node;
    }
    report_free(&file->report);
}

/* The threads only read. Files are added in order, so that the result does not depend on timing. */
static void read_files(Fleet *fleet, const TextList *paths) {
    ThreadPool *const pool = thread_pool_create();
    const uint32_t readers = thread_pool_grow(pool, CLAMP(os_cpu_count(), FEWEST_READERS, MOST_READERS));
    FileBatch *const batch = allocate(1, sizeof *batch);
    for (size_t first = 0; first < paths->count; first += batch->count) {
        batch->count = MIN(paths->count - first, BATCH_FILES);
        atomic_store(&batch->next, 0);
        for (size_t i = 0; i < batch->count; i++) {
            batch->files[i] = (FleetFile){.path = paths->items[first + i]};
            report_init(&batch->files[i].report, "");
        }
        thread_pool_run(pool, readers, read_batch, batch);
        for (size_t i = 0; i < batch->count; i++) {
            add_file(fleet, &batch->files[i]);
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

static void add_directory(Fleet *fleet, TextList *paths, json_t *seen, const char *directory) {
    TextList files = {0};
    Error error;
    if (!list_directory(directory, &files, &error)) {
        add_unreadable(fleet, directory, error.text);
    }
    FOR_EACH(file, files.items, files.count) {
        add_path(paths, seen, *file);
    }
    text_list_free(&files);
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
