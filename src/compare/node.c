#include "compare/node.h"

#include "health/judge.h"
#include "import/import.h"
#include "import/saved.h"
#include "os/file.h"
#include "render/render.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* As many as leave room for a host's name on the line. */
#define CODES_NAMED 3

static bool decides(const json_t *finding, const char *verdict) {
    const FindingCode code = finding_code_named(json_get_text(finding, "code"));
    if (strcmp(verdict, "inconclusive") == 0) {
        return code != FINDING_COUNT && finding_kinds[code].exit_code == EXIT_INCONCLUSIVE;
    }
    return strcmp(json_get_text(finding, "severity"), verdict) == 0;
}

/* From the JSON, so that a later version's findings are named too. */
static void keep_verdict(Node *node, const char *verdict, const json_t *findings) {
    char codes[sizeof(Label) * (CODES_NAMED + 1)] = "";
    size_t count = 0;
    json_put_text(node->record, "verdict", verdict);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *const finding = json_array_get(findings, i);
        if (!decides(finding, verdict) || ++count > CODES_NAMED) {
            continue;
        }
        TEXT_APPEND(codes, "%s%.40s", count > 1 ? ", " : "", json_get_text(finding, "code"));
        const json_t *const devices = json_object_get(finding, "devices");
        for (size_t k = 0; k < MIN(json_array_size(devices), COUNT_OF(node->suspects)); k++) {
            const Fields quiet = {.error = &(Error){0}};
            const End end = fields_end(&quiet, "devices", json_array_get(devices, k), node->device_count);
            TEXT_APPEND(codes, " %s %s", k == 0 ? "on" : "and", end_name(end).text);
            node->suspects[k] = count == 1 ? end : node->suspects[k];
        }
        if (count == 1) {
            json_put_text(node->record, "reason", json_get_text(finding, "message"));
        }
    }
    if (count > CODES_NAMED) {
        TEXT_APPEND(codes, ", and %zu more", count - CODES_NAMED);
    }
    json_put_text(node->record, "codes", codes);
}

static bool is_verdict(const char *text) {
    return strcmp(text, "pass") == 0 || strcmp(text, "warn") == 0 || strcmp(text, "fail") == 0 ||
           strcmp(text, "inconclusive") == 0;
}

/* A saved verdict stands, since it may rest on options that only that run had. */
static void find_verdict(Node *node, Report *report, const json_t *saved) {
    if (is_verdict(json_get_text(saved, "verdict"))) {
        keep_verdict(node, json_get_text(saved, "verdict"), json_object_get(saved, "findings"));
        return;
    }
    judge(report, NULL);
    json_t *const findings = json_array();
    for (size_t i = 0; i < report->finding_count; i++) {
        json_array_append_new(findings, finding_to_json(report, &report->findings[i]));
    }
    keep_verdict(node, report_verdict(report), findings);
    json_decref(findings);
}

static void keep_gpus(Node *node, const Report *report) {
    node->gpus = allocate(report->device_count, sizeof *node->gpus);
    node->device_count = report->device_count;
    for (size_t i = 0; i < report->device_count; i++) {
        const Device *const device = &report->devices[i];
        Gpu *const gpu = &node->gpus[i];
        *gpu = (Gpu){.model = text_copy(device->name),
                     .pci = device->pci,
                     .link = device->links.loaded,
                     .is_card = !device->software && (device->selected || report->origin[0] == '\0')};
        for (uint32_t k = 0; k < device->links.nvlink_count; k++) {
            gpu->nvlinks += device->links.nvlinks[k].active;
        }
        node->card_count += gpu->is_card;
    }
}

bool node_read(const char *path, Report *report, Node *node, Error *error) {
    *node = (Node){.suspects = {HOST, HOST}};
    json_t *saved = NULL;
    const bool ok = read_report_and_json(path, report, &saved, error);
    if (ok && report->comparison == NULL) {
        if (report->command[0] == '\0') {
            TEXT_SET(report->command, "check");
            report->is_check = true;
        }
        node->record = json_object();
        json_put_text(node->record, "file", path);
        json_put_text(node->record, "host",
                      report->host_name[0] != '\0' ? report->host_name : os_file_name(path));
        json_put_text(node->record, "command", report->command);
        json_put_text(node->record, "origin", report->origin);
        json_put_text(node->record, "version", report->origin[0] == '\0' ? report->version : NULL);
        json_put_text(node->record, "started", report->started);
        node->cpu = text_copy(json_get_text(json_object_get(report->host, "cpu"), "model"));
        keep_gpus(node, report);
        json_put_integer(node->record, "gpus", (int64_t)node->card_count);
        find_verdict(node, report, saved);
    }
    json_decref(saved);
    return ok;
}

void node_free(Node *node) {
    for (size_t i = 0; i < node->device_count; i++) {
        free(node->gpus[i].model);
    }
    json_decref(node->record);
    free(node->cpu);
    free(node->gpus);
    free(node->entries.items);
}

bool node_has_verdict(const Node *node, const char *verdict) {
    return strcmp(node_text(node, "verdict"), verdict) == 0;
}

void node_add_finding(Report *report, const Node *node, FindingCode code, End first, End second,
                      const char *format, ...) {
    char text[sizeof report->findings->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *const host = node_text(node, "host");
    if (node->shares_host) {
        report_add_finding(report, code, first, second, "%.255s (%.255s): %s", host, node_text(node, "file"),
                           text);
    } else {
        report_add_finding(report, code, first, second, "%.255s: %s", host, text);
    }
    TEXT_SET(report->findings[report->finding_count - 1].host, "%s", host);
}

void node_report_verdict(Report *report, const Node *node, FindingCode code) {
    const char *const codes = node_text(node, "codes");
    node_add_finding(report, node, code, node->suspects[0], node->suspects[1], "its verdict is %s%s%s.%s%s",
                     node_text(node, "verdict"), codes[0] != '\0' ? ", for " : "", codes,
                     node_text(node, "reason")[0] != '\0' ? " " : "", node_text(node, "reason"));
}

/* A comparison's codes are declared from the gravest down. */
void findings_put_in_order(Report *report) {
    Finding *sorted = NULL;
    size_t count = 0;
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        for (size_t i = 0; i < report->finding_count; i++) {
            if (report->findings[i].code == code) {
                *APPEND(sorted, count) = report->findings[i];
            }
        }
    }
    free(report->findings);
    report->findings = sorted;
}
