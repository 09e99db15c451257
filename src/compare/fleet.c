/* Many runs against each other. */
#include "compare/fleet.h"

#include "compare/compare.h"

#include <stdlib.h>
#include <string.h>

static int compare_hosts(const Node *a, const Node *b) {
    return strcmp(node_text(a, "host"), node_text(b, "host"));
}

static int by_host_and_command(const void *a, const void *b) {
    const Node *const left = *(Node *const *)a;
    const Node *const right = *(Node *const *)b;
    int order = compare_hosts(left, right);
    order = order != 0 ? order : strcmp(node_text(left, "command"), node_text(right, "command"));
    return order != 0 ? order : (left > right) - (left < right);
}

/* Every report counts: containers share names, and to keep only the latest could hide a failure. */
static void find_repeated_hosts(Fleet *fleet) {
    Node **const nodes = allocate(fleet->count, sizeof(Node *));
    for (size_t i = 0; i < fleet->count; i++) {
        nodes[i] = &fleet->members[i].node;
    }
    qsort(nodes, fleet->count, sizeof(Node *), by_host_and_command);
    for (size_t first = 0, next = 1; first < fleet->count; first = next++) {
        const Node *twin = NULL;
        for (; next < fleet->count && compare_hosts(nodes[first], nodes[next]) == 0; next++) {
            const bool repeats =
                strcmp(node_text(nodes[next - 1], "command"), node_text(nodes[next], "command")) == 0;
            twin = twin == NULL && repeats ? nodes[next] : twin;
        }
        if (twin != NULL) {
            node_add_finding(fleet->report, twin, FINDING_HOST_REPEATED, HOST, HOST,
                             "%zu reports have this name, such as %.300s; each counts as a node.",
                             next - first, node_text(twin, "file"));
        }
        for (size_t i = first; i < next; i++) {
            nodes[i]->shares_host = next - first > 1;
        }
    }
    free(nodes);
}

static void list_outliers(Fleet *fleet, const Member *member) {
    for (size_t i = 0; i < member->lapses.count; i++) {
        const Lapse *const lapse = &member->lapses.items[i];
        const Kind *const kind = &fleet->catalogue.kinds[lapse->entry->kind];
        json_t *const row = json_append_object(json_array_at(fleet->report->comparison, "outliers"));
        static const char *const shared[] = {"host", "file", "group"};
        for (size_t k = 0; k < COUNT_OF(shared); k++) {
            json_object_set(row, shared[k], json_object_get(member->node.record, shared[k]));
        }
        json_put_text(row, "device", lapse->blamed != HOST ? end_name(lapse->blamed).text : NULL);
        json_put_text(row, "path", entry_title(kind, lapse->entry).text);
        json_put_text(row, "unit", kind->is_latency ? "ns" : "GB/s");
        json_put_real(row, "value", lapse->entry->value);
        json_put_real(row, "median", lapse->reference->value);
        json_put_real(row, "percent", 100 * (lapse->entry->value / lapse->reference->value - 1));
    }
}

static bool had_busy_gpu(const Node *node) {
    for (size_t i = 0; i < node->entries.count; i++) {
        if (node->entries.items[i].cause == CAUSE_BUSY) {
            return true;
        }
    }
    return false;
}

static void conclude_member(Fleet *fleet, Member *member, bool any_compared) {
    Report *const report = fleet->report;
    const Node *const node = &member->node;
    if (node_has_verdict(node, "fail")) {
        node_report_verdict(report, node, FINDING_NODE_FAILED);
    } else if (node_has_verdict(node, "inconclusive")) {
        node_report_verdict(report, node, FINDING_RUN_INCONCLUSIVE);
    } else if (had_busy_gpu(node)) {
        node_add_finding(report, node, FINDING_RUN_INCONCLUSIVE, HOST, HOST,
                         "a GPU was busy, so its figures were left out.");
    } else if (!member->was_compared && any_compared) {
        node_add_finding(report, node, FINDING_UNCOMPARED, HOST, HOST,
                         "no like node has a figure for any of its paths.");
    }
    lapses_report(&member->lapses, report, node, &fleet->catalogue, FINDING_OUTLIER, "the group's");
    list_outliers(fleet, member);
    json_put_integer(node->record, "outliers", (int64_t)member->lapses.count);
    json_array_append(json_array_at(report->comparison, "nodes"), node->record);
}

static void fleet_free(Fleet *fleet) {
    for (size_t i = 0; i < fleet->count; i++) {
        node_free(&fleet->members[i].node);
        free(fleet->members[i].places);
        free(fleet->members[i].lapses.items);
    }
    free(fleet->members);
    free(fleet->grouped);
    free(fleet->groups);
    catalogue_free(&fleet->catalogue);
}

void compare_fleet(const TextList *inputs, double tolerance, Report *report) {
    Fleet fleet = {.report = report, .tolerance = tolerance};
    report->comparison = json_pack("{s:s,s:[],s:[],s:[],s:[],s:[],s:[]}", "mode", "fleet", "groups", "nodes",
                                   "paths", "outliers", "unreadable", "ignored");
    fleet_gather(&fleet, inputs);
    find_repeated_hosts(&fleet);
    fleet_group(&fleet);
    for (size_t i = 0; i < fleet.group_count; i++) {
        fleet_find_outliers(&fleet, &fleet.groups[i]);
    }
    bool any_compared = false;
    for (size_t i = 0; i < fleet.count; i++) {
        any_compared = any_compared || fleet.members[i].was_compared;
    }
    for (size_t i = 0; i < fleet.count; i++) {
        conclude_member(&fleet, &fleet.members[i], any_compared);
    }
    if (!any_compared) {
        report_add_finding(report, FINDING_NOTHING_COMPARED, HOST, HOST, "%s.",
                           fleet.count == 0   ? "No report was read"
                           : fleet.count == 1 ? "Only one report was read"
                                              : "No two like nodes have a figure for the same path");
    }
    findings_put_in_order(report);
    fleet_free(&fleet);
}
