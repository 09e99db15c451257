/* Compares many runs with each other. */
#include "compare/fleet.h"

#include "compare/compare.h"
#include "model/fleet_summary.h"

#include <stdlib.h>
#include <string.h>

static int by_host_and_command(const void *a, const void *b) {
    const Node *const left = *(Node *const *)a;
    const Node *const right = *(Node *const *)b;
    int order = strcmp(left->run.host, right->run.host);
    order = order != 0 ? order : strcmp(left->run.command, right->run.command);
    return order != 0 ? order : (left > right) - (left < right);
}

/* Every report of a host counts: containers share names, and keeping only the latest could hide a failure. */
static void find_repeated_hosts(Fleet *fleet) {
    Node **const nodes = allocate(fleet->count, sizeof(Node *));
    for (size_t i = 0; i < fleet->count; i++) {
        nodes[i] = &fleet->members[i].node;
    }
    qsort(nodes, fleet->count, sizeof(Node *), by_host_and_command);
    for (size_t first = 0, next = 1; first < fleet->count; first = next++) {
        const Node *repeat = NULL;
        for (; next < fleet->count && strcmp(nodes[first]->run.host, nodes[next]->run.host) == 0; next++) {
            const bool repeats = strcmp(nodes[next - 1]->run.command, nodes[next]->run.command) == 0;
            repeat = repeat == NULL && repeats ? nodes[next] : repeat;
        }
        if (repeat != NULL) {
            node_add_finding(fleet->report, repeat, FINDING_HOST_REPEATED, NO_ENDPOINT, NO_ENDPOINT,
                             "%zu reports have this name, such as %s; each counts as a node.", next - first,
                             repeat->run.file);
        }
        for (size_t i = first; i < next; i++) {
            nodes[i]->shares_host = next - first > 1;
        }
    }
    free(nodes);
}

static void list_outliers(Comparison *comparison, const FleetMember *member) {
    const ComparedRun *const run = &member->node.run;
    FOR_EACH(deviation, member->outliers.items, member->outliers.count) {
        const Entry *const entry = deviation->entry;
        const double median = deviation->reference->value;
        *APPEND(comparison->outliers, comparison->outlier_count) =
            (Outlier){.host = text_copy(run->host),
                      .file = text_copy(run->file),
                      .path = text_copy(entry_title(entry).text),
                      .unit = text_copy(entry->kind->unit),
                      .group = run->group,
                      .device = deviation->blamed,
                      .value = round_figure(entry->value),
                      .median = round_figure(median),
                      .percent = round_figure(100 * (entry->value / median - 1))};
    }
}

static bool had_busy_gpu(const Node *node) {
    FOR_EACH(entry, node->entries.items, node->entries.count) {
        if (entry->cause == CAUSE_BUSY) {
            return true;
        }
    }
    return false;
}

static void report_member(Report *report, FleetMember *member, bool any_compared) {
    Node *const node = &member->node;
    Comparison *const comparison = &report->comparison;
    if (node->host_finding_count > 0) {
        FOR_EACH(finding, node->host_findings, node->host_finding_count) {
            *APPEND(report->findings, report->finding_count) = *finding;
        }
        node->host_finding_count = 0;
    } else if (node->run.verdict == VERDICT_FAIL) {
        node_report_verdict(report, node, FINDING_NODE_FAILED);
    } else if (node->run.verdict == VERDICT_INCONCLUSIVE) {
        node_report_verdict(report, node, FINDING_RUN_INCONCLUSIVE);
    } else if (had_busy_gpu(node)) {
        node_add_finding(report, node, FINDING_RUN_INCONCLUSIVE, NO_ENDPOINT, NO_ENDPOINT,
                         "a GPU was busy, so its figures were left out.");
    } else if (!member->was_compared && any_compared) {
        node_add_finding(report, node, FINDING_UNCOMPARED, NO_ENDPOINT, NO_ENDPOINT,
                         "no like node has a figure for any of its paths.");
    }
    deviations_report(&member->outliers, report, node, FINDING_OUTLIER, "the group's");
    list_outliers(comparison, member);
    node->run.outliers = (uint32_t)member->outliers.count;
    node_hand_over_run(node, APPEND(comparison->nodes, comparison->node_count));
}

static void fleet_free(Fleet *fleet) {
    FOR_EACH(member, fleet->members, fleet->count) {
        node_free(&member->node);
        free(member->places);
        free(member->outliers.items);
    }
    free(fleet->members);
    free(fleet->grouped);
    free(fleet->groups);
    kind_index_free(&fleet->kinds);
    json_decref(fleet->texts);
}

void compare_fleet(const TextList *inputs, FleetOptions options, Report *report) {
    Fleet fleet = {.report = report, .tolerance = options.tolerance, .texts = json_object()};
    report->comparison.mode = COMPARISON_FLEET;
    fleet_gather(&fleet, inputs);
    find_repeated_hosts(&fleet);
    fleet_find_missing(&fleet, options.nodes);
    fleet_find_stale(&fleet, options.max_age);
    fleet_group(&fleet);
    FOR_EACH(group, fleet.groups, fleet.group_count) {
        fleet_find_outliers(&fleet, group);
        fleet_find_drift(&fleet, group);
        fleet_compare_readings(&fleet, group);
    }
    bool any_compared = false;
    FOR_EACH(member, fleet.members, fleet.count) {
        any_compared = any_compared || member->was_compared;
    }
    FOR_EACH(member, fleet.members, fleet.count) {
        report_member(report, member, any_compared);
    }
    if (!any_compared) {
        report_add_finding(report, FINDING_NOTHING_COMPARED, NO_ENDPOINT, NO_ENDPOINT, "%s.",
                           fleet.count == 0   ? "No report was read"
                           : fleet.count == 1 ? "Only one report was read"
                                              : "No two like nodes have a figure for the same path");
    }
    kind_index_report_unknown(&fleet.kinds, report);
    report_sort_findings(report);
    fleet_free(&fleet);
    fleet_record_summary(report);
}
