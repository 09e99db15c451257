/* Sorts a fleet into groups of like machines, using only facts that no fault could change. */
#include "compare/fleet.h"

#include <stdlib.h>
#include <string.h>

/* Nodes with fewer GPUs than their group count as built that way from this number and this share on. */
#define DESIGN_MIN_NODES 3
#define DESIGN_MIN_SHARE 0.1

static const char *commonest_model(const Node *node) {
    const char *model = NULL;
    size_t most = 0;
    FOR_EACH(gpu, node->gpus, node->device_count) {
        size_t count = 0;
        for (const NodeGpu *other = gpu; other < node->gpus + node->device_count && gpu->is_card; other++) {
            count += other->is_card && strcmp(gpu->model, other->model) == 0;
        }
        model = count > most ? gpu->model : model;
        most = MAX(most, count);
    }
    return model;
}

/* By command, tool and CPU. */
static int compare_platforms(const FleetMember *a, const FleetMember *b) {
    int order = strcmp(a->node.run.command, b->node.run.command);
    order = order != 0 ? order : strcmp(a->node.run.origin, b->node.run.origin);
    return order != 0 ? order : strcmp(a->node.cpu, b->node.cpu);
}

static int compare_models(const FleetMember *a, const FleetMember *b) {
    const int order = compare_platforms(a, b);
    if (order != 0 || a->model == NULL || b->model == NULL) {
        return order != 0 ? order : (a->model == NULL) - (b->model == NULL);
    }
    return strcmp(a->model, b->model);
}

/* By platform and model, then the most GPUs first, and otherwise as they were read. */
static int by_design(const void *a, const void *b) {
    const FleetMember *const left = *(FleetMember *const *)a;
    const FleetMember *const right = *(FleetMember *const *)b;
    ORDER_BY(compare_models(left, right), 0);
    ORDER_BY(right->node.run.gpus, left->node.run.gpus);
    return (left > right) - (left < right);
}

static size_t count_alike(FleetMember *const *members, size_t count,
                          int (*compare)(const FleetMember *, const FleetMember *)) {
    size_t alike = 1;
    while (alike < count && compare(members[0], members[alike]) == 0) {
        alike++;
    }
    return alike;
}

static int compare_counts(const FleetMember *a, const FleetMember *b) {
    return compare_models(a, b) != 0 || a->node.run.gpus != b->node.run.gpus;
}

/* Gives a node without GPUs the commonest model of its platform, so that it is reported as having lost them.
 * That applies to any node that failed, and to a check unless such nodes are the most. Other commands need
 * not have looked for GPUs. */
static void assign_nodes_without_gpus(FleetMember **members, size_t count) {
    const char *model = NULL;
    size_t most = 0;
    size_t first = 0;
    for (size_t alike = 0; first < count && members[first]->model != NULL; first += alike) {
        alike = count_alike(members + first, count - first, compare_models);
        model = alike > most ? members[first]->model : model;
        most = MAX(most, alike);
    }
    const bool is_design = count - first >= DESIGN_MIN_NODES && count - first > most;
    for (size_t i = first; i < count; i++) {
        const Node *const node = &members[i]->node;
        if (node->run.verdict == VERDICT_FAIL || (!is_design && strcmp(node->run.command, "check") == 0)) {
            members[i]->model = model;
        }
    }
}

static const Node *complete_node(const FleetGroup *group) {
    return &group->members[0]->node;
}

/* Whether `count` nodes with `gpus` each are another kind of machine, and not members that lost GPUs. */
static bool is_other_design(const FleetGroup *group, size_t gpus, size_t count) {
    const bool are_most = count > group->count;
    if (gpus == 0 || 2 * gpus > complete_node(group)->run.gpus) {
        return gpus > 0 && are_most && count >= DESIGN_MIN_NODES;
    }
    return are_most ||
           (count >= DESIGN_MIN_NODES && (double)count >= DESIGN_MIN_SHARE * (double)group->count);
}

static Endpoint gpu_at(const Node *node, const PciAddress *pci) {
    for (size_t i = 0; i < node->device_count && pci->text[0] != '\0'; i++) {
        if (strcmp(node->gpus[i].pci.text, pci->text) == 0) {
            return gpu_endpoint(i);
        }
    }
    return NO_ENDPOINT;
}

/* A complete node that has a GPU at each address where this one has, or NULL. */
static const Node *find_layout(const FleetGroup *group, const Node *node) {
    const size_t gpus = complete_node(group)->run.gpus;
    for (size_t i = 0; i < group->count && group->members[i]->node.run.gpus == gpus; i++) {
        const Node *const complete = &group->members[i]->node;
        bool fits = true;
        for (const NodeGpu *gpu = node->gpus; gpu < node->gpus + node->device_count && fits; gpu++) {
            fits = !gpu->is_card || is_gpu(gpu_at(complete, &gpu->pci));
        }
        if (fits) {
            return complete;
        }
    }
    return NULL;
}

static void report_missing(Fleet *fleet, const FleetGroup *group, const Node *node, const Node *layout) {
    const char *addresses = no_text;
    for (size_t i = 0; layout != NULL && i < layout->device_count; i++) {
        const NodeGpu *const gpu = &layout->gpus[i];
        if (gpu->is_card && gpu->pci.text[0] != '\0' && !is_gpu(gpu_at(node, &gpu->pci))) {
            text_extend(&addresses, "%s %s", addresses[0] == '\0' ? "; none is at" : ",", gpu->pci.text);
        }
    }
    node_add_finding(fleet->report, node, FINDING_GPU_MISSING, NO_ENDPOINT, NO_ENDPOINT,
                     "it has %u GPU%s, where its group has %u%s.", node->run.gpus, plural(node->run.gpus),
                     complete_node(group)->run.gpus, addresses);
    text_free(addresses);
}

/* The GPUs after a missing one have other numbers, so a node that lacks one is placed by PCI addresses. */
static void place_gpus(Fleet *fleet, const FleetGroup *group, FleetMember *member) {
    Node *const node = &member->node;
    const Node *const complete = complete_node(group);
    const uint32_t missing = complete->run.gpus - node->run.gpus;
    const Node *const layout = missing > 0 ? find_layout(group, node) : NULL;
    member->places = allocate(node->device_count, sizeof *member->places);
    for (size_t i = 0; i < node->device_count; i++) {
        const NodeGpu *const gpu = &node->gpus[i];
        const Endpoint at = missing == 0     ? gpu_endpoint(i)
                            : layout != NULL ? gpu_at(layout, &gpu->pci)
                                             : NO_ENDPOINT;
        const bool is_like = (member->model != NULL && strcmp(gpu->model, member->model) == 0) ||
                             (is_gpu(at) && at.index < complete->device_count &&
                              strcmp(gpu->model, complete->gpus[at.index].model) == 0);
        member->places[i] = is_like ? at : NO_ENDPOINT;
    }
    node->run.group = group->id;
    node->run.missing_gpus = missing;
    if (missing > 0) {
        report_missing(fleet, group, node, layout);
    }
}

static int by_size(const void *a, const void *b) {
    const FleetGroup *const left = a;
    const FleetGroup *const right = b;
    ORDER_BY(right->count, left->count);
    return (left->members > right->members) - (left->members < right->members);
}

static ComparedGroup describe_group(const FleetGroup *group) {
    const Node *const node = complete_node(group);
    const char *const model = group->members[0]->model;
    return (ComparedGroup){.id = group->id,
                           .gpus = node->run.gpus,
                           .nodes = (uint32_t)group->count,
                           .command = text_copy(node->run.command),
                           .origin = text_copy(node->run.origin),
                           .gpu = model != NULL ? text_copy(model) : no_text,
                           .cpu = text_copy(node->cpu)};
}

static void form_groups(Fleet *fleet) {
    FleetMember **const members = fleet->grouped;
    qsort(members, fleet->count, sizeof(FleetMember *), by_design);
    for (size_t first = 0, alike = 0; first < fleet->count; first += alike) {
        alike = count_alike(members + first, fleet->count - first, compare_platforms);
        assign_nodes_without_gpus(members + first, alike);
    }
    qsort(members, fleet->count, sizeof(FleetMember *), by_design);
    FleetGroup *group = NULL;
    for (size_t first = 0, alike = 0; first < fleet->count; first += alike) {
        alike = count_alike(members + first, fleet->count - first, compare_counts);
        if (group == NULL || compare_models(group->members[0], members[first]) != 0 ||
            is_other_design(group, members[first]->node.run.gpus, alike)) {
            group = APPEND(fleet->groups, fleet->group_count);
            *group = (FleetGroup){.members = members + first};
        }
        group->count += alike;
    }
}

void fleet_group(Fleet *fleet) {
    if (fleet->count == 0) {
        return;
    }
    fleet->grouped = allocate(fleet->count, sizeof(FleetMember *));
    for (size_t i = 0; i < fleet->count; i++) {
        fleet->members[i].model = commonest_model(&fleet->members[i].node);
        fleet->grouped[i] = &fleet->members[i];
    }
    form_groups(fleet);
    qsort(fleet->groups, fleet->group_count, sizeof *fleet->groups, by_size);
    Comparison *const comparison = &fleet->report->comparison;
    FOR_EACH(group, fleet->groups, fleet->group_count) {
        group->id = (uint32_t)(group - fleet->groups) + 1;
        *APPEND(comparison->groups, comparison->group_count) = describe_group(group);
        for (size_t i = 0; i < group->count; i++) {
            place_gpus(fleet, group, group->members[i]);
        }
    }
}
