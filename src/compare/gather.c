/* Finds and reads a fleet's files, one at a time, and keeps little of each. */
#include "compare/fleet.h"
#include "os/directory.h"
#include "os/file.h"
#include "render/render.h"

#include <stdlib.h>
#include <string.h>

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

static void add_ignored(Fleet *fleet, const char *path) {
    json_array_append_new(json_array_at(fleet->report->comparison, "ignored"), json_text(path));
}

/* Whether this is the first name that leads to the file. */
static bool is_new_file(json_t *seen, const char *path) {
    char resolved[PATH_BYTES];
    const char *const key = os_resolve_path(path, resolved) ? resolved : path;
    return json_object_get(seen, key) == NULL && json_object_set_new_nocheck(seen, key, json_true()) == 0;
}

static void add_file(Fleet *fleet, json_t *seen, const char *path) {
    if (!is_new_file(seen, path)) {
        return;
    }
    if (is_rendered_report(path)) {
        add_ignored(fleet, path);
        return;
    }
    Report report;
    Node node;
    Error error;
    if (!node_read(path, &fleet->catalogue, &report, &node, &error)) {
        add_unreadable(fleet, path, error.text);
    } else if (report.comparison != NULL) {
        add_ignored(fleet, path);
    } else {
        for (size_t i = 0; i < node.entries.count; i++) {
            node.entries.items[i].reason = NULL;
        }
        APPEND(fleet->members, fleet->count)->node = node;
    }
    report_free(&report);
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_directory(Fleet *fleet, json_t *seen, const char *directory) {
    Texts names = {0};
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
            add_file(fleet, seen, path);
        }
    }
    texts_free(&names);
}

void fleet_gather(Fleet *fleet, const Texts *inputs) {
    json_t *const seen = json_object();
    for (size_t i = 0; i < inputs->count; i++) {
        (os_is_directory(inputs->items[i]) ? add_directory : add_file)(fleet, seen, inputs->items[i]);
    }
    json_decref(seen);
}
