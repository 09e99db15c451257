#include "compare/node.h"

#include "health/judge.h"
#include "import/import.h"
#include "model/fleet_summary.h"
#include "os/file.h"
#include "util/host_list.h"

#include <stdlib.h>
#include <string.h>

/* As many as leave room for a host's name on the line. */
#define CODES_NAMED 3

/* A saved finding counts by the severity that it had then, as the saved verdict did. */
static bool explains(const Finding *finding, Verdict verdict) {
    const char *const severity = finding->saved != NULL ? json_get_text(finding->saved, "severity")
                                                        : severity_names[finding->severity];
    return verdict == VERDICT_INCONCLUSIVE ? finding->exit_code == EXIT_INCONCLUSIVE
                                           : strcmp(severity, verdict_names[verdict]) == 0;
}

static void explain_verdict(Node *node, const Report *report) {
    ComparedRun *const run = &node->run;
    size_t count = 0;
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (!explains(finding, run->verdict) || ++count > CODES_NAMED) {
            continue;
        }
        text_extend(&run->codes, "%s%s", count > 1 ? ", " : "", finding->name);
        for (size_t i = 0; i < MIN(finding->device_count, COUNT_OF(node->suspects)); i++) {
            text_extend(&run->codes, " %s %s", i == 0 ? "on" : "and",
                        endpoint_name(finding->devices[i]).text);
            node->suspects[i] = count == 1 ? finding->devices[i] : node->suspects[i];
        }
        if (count == 1) {
            run->reason = text_copy(finding->message);
            run->advice = text_copy(finding->advice);
        }
    }
    if (count > CODES_NAMED) {
        text_extend(&run->codes, ", and %zu more", count - CODES_NAMED);
    }
}

/* A saved verdict stands: the run was judged by its own request, which a report from 0.1.0 does not hold. But
 * the figures of an unknown kind are not compared, so a fault among them must show in the verdict. */
static Verdict find_verdict(Report *report) {
    bool stands = report->saved_verdict != VERDICT_COUNT;
    FOR_EACH(result, report->results, report->result_count) {
        if ((*result)->kind == &unknown_kind && cause_is_fault((*result)->cause)) {
            stands = report->saved_verdict == VERDICT_FAIL;
        }
    }
    if (stands) {
        return report->saved_verdict;
    }
    judge(report);
    return report_verdict(report);
}

static void keep_gpus(Node *node, const Report *report) {
    node->gpus = allocate(report->device_count, sizeof *node->gpus);
    FOR_EACH_DEVICE(device, report) {
        const bool is_card = !device->software && (device->selected || !report_is_imported(report));
        node->gpus[node->device_count++] = (NodeGpu){.model = text_copy(device->name),
                                                     .pci = device->pci,
                                                     .link = device->links.pcie.loaded,
                                                     .nvlinks = active_nvlinks(&device->links),
                                                     .is_card = is_card};
        readings_of(report, device, node->gpus[node->device_count - 1].readings);
        node->run.gpus += is_card;
    }
}

static Finding *keep_finding(Node *node, const char *host, FindingCode code) {
    Finding *const kept = APPEND_RECORD(node->host_findings, node->host_finding_count, finding_fields);
    finding_set_kind(kept, code);
    text_assign(&kept->host, "%s", host);
    return kept;
}

/* A job over several hosts is named for them all, so that nothing is laid at the door of the one that wrote
 * it. */
static void keep_hosts(Node *node, const Report *report) {
    if (!job_spans_hosts(&report->job)) {
        text_list_add(&node->hosts, node->run.host);
        return;
    }
    FOR_EACH(member, report->job.nodes, report->job.node_count) {
        *APPEND(node->hosts.items, node->hosts.count) = text_copy(member->name);
    }
    char *const list = host_list_compress((const char **)node->hosts.items, node->hosts.count);
    text_assign(&node->run.host, JOB_PREFIX "%s", list);
    free(list);
    bool is_explained = false;
    FOR_EACH(finding, report->findings, report->finding_count) {
        if (finding->exit_code != EXIT_OK) {
            const char *const host = finding->host[0] != '\0' ? finding->host : node->run.host;
            Finding *const kept = keep_finding(node, host,
                                               finding->severity == SEVERITY_FAIL ? FINDING_NODE_FAILED
                                                                                  : FINDING_RUN_INCONCLUSIVE);
            text_assign(&kept->message, "%s: %s%s. %s", host,
                        finding->host[0] != '\0' ? "in a job of collectives, " : "", finding->name,
                        finding->message);
            text_assign(&kept->advice, "%s", finding->advice);
            is_explained |= finding->host[0] == '\0';
        }
    }
    bool is_whole = report->result_count > 0;
    FOR_EACH(result, report->results, report->result_count) {
        is_whole &= result_is_ok(*result);
    }
    if (!is_whole && !is_explained) {
        text_assign(&keep_finding(node, node->run.host, FINDING_RUN_INCONCLUSIVE)->message,
                    "%s: the job ended before it was measured.", node->run.host);
    }
}

/* The parsed file is many times the size of what was read from it. Only a later version's results need
 * theirs. */
static void drop_document(Report *report) {
    FOR_EACH(result, report->results, report->result_count) {
        if ((*result)->kind != &unknown_kind) {
            json_decref((*result)->saved);
            (*result)->saved = NULL;
        }
    }
    json_decref(report->saved);
    report->saved = NULL;
}

bool node_read(const char *path, Report *report, Node *node, Error *error) {
    const bool ok = read_file(path, report, error);
    if (!ok || report_is_comparison(report)) {
        return ok;
    }
    if (report->command[0] == '\0') {
        report_set_command(report, "check");
    }
    ComparedRun *const run = record_init(&compared_run_fields, &node->run);
    run->file = text_copy(path);
    run->host = text_copy(report->host.name[0] != '\0' ? report->host.name : os_file_name(path));
    run->command = text_copy(report->command);
    run->origin = text_copy(report->origin);
    run->version = text_copy(report_is_imported(report) ? "" : report->version);
    run->started = text_copy(report->started);
    run->verdict = find_verdict(report);
    explain_verdict(node, report);
    node->cpu = text_copy(report->host.cpu.model);
    node->is_passive = report->request.passive;
    keep_gpus(node, report);
    keep_hosts(node, report);
    drop_document(report);
    return true;
}

void node_free(Node *node) {
    FOR_EACH(gpu, node->gpus, node->device_count) {
        text_free(gpu->model);
    }
    record_free(&compared_run_fields, &node->run);
    text_free(node->cpu);
    free(node->gpus);
    free(node->entries.items);
    free(node->settings.items);
    text_list_free(&node->hosts);
    CLEAR_RECORDS(node->host_findings, node->host_finding_count, finding_fields);
}

void node_hand_over_run(Node *node, ComparedRun *run) {
    *run = node->run;
    record_init(&compared_run_fields, &node->run);
}

Finding *node_add_finding(Report *report, const Node *node, FindingCode code, Endpoint first, Endpoint second,
                          const char *format, ...) {
    char *text = NULL;
    WITH_ARGUMENTS(format, text = text_vformat(format, arguments));
    const ComparedRun *const run = &node->run;
    Finding *const finding =
        node->shares_host
            ? report_add_finding(report, code, first, second, "%s (%s): %s", run->host, run->file, text)
            : report_add_finding(report, code, first, second, "%s: %s", run->host, text);
    finding->host = text_copy(run->host);
    free(text);
    return finding;
}

void node_report_verdict(Report *report, const Node *node, FindingCode code) {
    const ComparedRun *const run = &node->run;
    node_add_finding(report, node, code, node->suspects[0], node->suspects[1], "its verdict is %s%s%s.%s%s",
                     verdict_names[run->verdict], run->codes[0] != '\0' ? ", for " : "", run->codes,
                     run->reason[0] != '\0' ? " " : "", run->reason);
}
