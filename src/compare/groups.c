/* Sorts a fleet into like machines, by nothing that a fault could change. */
#include "compare/fleet.h"

#include <stdlib.h>
#include <string.h>

/* So many nodes with the same lesser count of GPUs may be built that way, if they are not a mere sprinkling.
 */
#define DESIGN_MIN_NODES 3
#define DESIGN_MIN_SHARE 0.1

static const char *commonest_model(const Node *node) {
    const char *model = NULL;
    size_t most = 0;
    for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->device_count; gpu++) {
        size_t count = 0;
        for (const Gpu *other = gpu; other < node->gpus + node->device_count && gpu->is_card; other++) {
            count += other->is_card && strcmp(gpu->model, other->model) == 0;
        }
        model = count > most ? gpu->model : model;
        most = MAX(most, count);
    }
    return model;
}

/* By command, tool and CPU. */
static int compare_platforms(const Member *a, const Member *b) {
    int order = strcmp(node_text(&a->node, "command"), node_text(&b->node, "command"));
    order = order != 0 ? order : strcmp(node_text(&a->node, "origin"), node_text(&b->node, "origin"));
    return order != 0 ? order : strcmp(a->node.cpu, b->node.cpu);
}

static int compare_models(const Member *a, const Member *b) {
    const int order = compare_platforms(a, b);
    if (order != 0 || a->model == NULL || b->model == NULL) {
        return order != 0 ? order : (a->model == NULL) - (b->model == NULL);
    }
    return strcmp(a->model, b->model);
}

/* Then the most GPUs first, and otherwise as they were read. */
static int by_design(const void *a, const void *b) {
    const Member *const left = *(Member *const *)a;
    const Member *const right = *(Member *const *)b;
    const int order = compare_models(left, right);
    if (order != 0 || left->node.card_count != right->node.card_count) {
        return order != 0 ? order : left->node.card_count > right->node.card_count ? -1 : 1;
    }
    return (left > right) - (left < right);
}

static size_t count_alike(Member *const *members, size_t count,
                          int (*compare)(const Member *, const Member *)) {
    size_t alike = 1;
    while (alike < count && compare(members[0], members[alike]) == 0) {
        alike++;
    }
    return alike;
}

static int compare_counts(const Member *a, const Member *b) {
    return compare_models(a, b) != 0 || a->node.card_count != b->node.card_count;
}

/* A check that found no GPU at all belongs with the commonest GPU of its platform, unless such nodes are so
 * many that they must be meant to have none. Other commands need not have looked for GPUs. */
static void adopt_bare_nodes(Member **members, size_t count) {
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
        if (node_has_verdict(node, "fail") ||
            (!is_design && strcmp(node_text(node, "command"), "check") == 0)) {
            members[i]->model = model;
        }
    }
}

/* Whether `count` nodes with `gpus` each are another kind of machine than the group, and not ones that lost
 * some.
 */
static bool is_own_design(const Group *group, size_t gpus, size_t count) {
    const bool are_most = count > group->count;
    if (gpus == 0 || 2 * gpus > group->whole->node.card_count) {
        return gpus > 0 && are_most && count >= DESIGN_MIN_NODES;
    }
    return are_most ||
           (count >= DESIGN_MIN_NODES && (double)count >= DESIGN_MIN_SHARE * (double)group->count);
}

static End end_at(const Node *node, const PciAddress *pci) {
    for (End end = 0; end < (End)node->device_count && pci->text[0] != '\0'; end++) {
        if (strcmp(node->gpus[end].pci.text, pci->text) == 0) {
            return end;
        }
    }
    return NO_PLACE;
}

/* A whole node that has a GPU at each address where this one has, or NULL. */
static const Node *find_layout(const Group *group, const Node *node) {
    const size_t gpus = group->whole->node.card_count;
    for (size_t i = 0; i < group->count && group->members[i]->node.card_count == gpus; i++) {
        const Node *const whole = &group->members[i]->node;
        bool fits = true;
        for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->device_count && fits; gpu++) {
            fits = !gpu->is_card || end_at(whole, &gpu->pci) != NO_PLACE;
        }
        if (fits) {
            return whole;
        }
    }
    return NULL;
}

static void report_missing(Fleet *fleet, const Group *group, const Node *node, const Node *layout) {
    char addresses[sizeof(Label) * 2] = "";
    for (size_t i = 0; layout != NULL && i < layout->device_count; i++) {
        const Gpu *const gpu = &layout->gpus[i];
        if (gpu->is_card && gpu->pci.text[0] != '\0' && end_at(node, &gpu->pci) == NO_PLACE) {
            TEXT_APPEND(addresses, "%s %s", addresses[0] == '\0' ? "; none is at" : ",", gpu->pci.text);
        }
    }
    node_add_finding(fleet->report, node, FINDING_GPU_MISSING, HOST, HOST,
                     "it has %zu GPU%s, where its group has %zu%s.", node->card_count,
                     plural(node->card_count), group->whole->node.card_count, addresses);
}

/* The GPUs after a missing one have other numbers, so their addresses must place them. */
static void place(Fleet *fleet, const Group *group, Member *member) {
    const Node *const node = &member->node;
    const Node *const whole = &group->whole->node;
    const size_t missing = whole->card_count - node->card_count;
    const Node *const layout = missing > 0 ? find_layout(group, node) : NULL;
    member->group = group->id;
    member->places = allocate(node->device_count, sizeof *member->places);
    for (End end = 0; end < (End)node->device_count; end++) {
        const Gpu *const gpu = &node->gpus[end];
        const End at = missing == 0 ? end : layout != NULL ? end_at(layout, &gpu->pci) : NO_PLACE;
        const bool is_like = (member->model != NULL && strcmp(gpu->model, member->model) == 0) ||
                             (at != NO_PLACE && at < (End)whole->device_count &&
                              strcmp(gpu->model, whole->gpus[at].model) == 0);
        member->places[end] = is_like ? at : NO_PLACE;
    }
    json_put_integer(node->record, "group", group->id);
    json_put_integer(node->record, "missing_gpus", (int64_t)missing);
    if (missing > 0) {
        report_missing(fleet, group, node, layout);
    }
}

static int by_size(const void *a, const void *b) {
    const Group *const left = a;
    const Group *const right = b;
    if (left->count != right->count) {
        return left->count > right->count ? -1 : 1;
    }
    return (left->members > right->members) - (left->members < right->members);
}

static void describe_group(const Group *group, json_t *row) {
    const Node *const node = &group->whole->node;
    json_put_integer(row, "id", group->id);
    json_put_text(row, "command", node_text(node, "command"));
    json_put_text(row, "origin", node_text(node, "origin"));
    json_put_text(row, "gpu", group->whole->model);
    json_put_integer(row, "gpus", (int64_t)node->card_count);
    json_put_text(row, "cpu", node->cpu);
    json_put_integer(row, "nodes", (int64_t)group->count);
}

static void form_groups(Fleet *fleet) {
    Member **const members = fleet->grouped;
    qsort(members, fleet->count, sizeof(Member *), by_design);
    for (size_t first = 0, alike = 0; first < fleet->count; first += alike) {
        alike = count_alike(members + first, fleet->count - first, compare_platforms);
        adopt_bare_nodes(members + first, alike);
    }
    qsort(members, fleet->count, sizeof(Member *), by_design);
    Group *group = NULL;
    for (size_t first = 0, alike = 0; first < fleet->count; first += alike) {
        alike = count_alike(members + first, fleet->count - first, compare_counts);
        if (group == NULL || compare_models(group->whole, members[first]) != 0 ||
            is_own_design(group, members[first]->node.card_count, alike)) {
            group = APPEND(fleet->groups, fleet->group_count);
            *group = (Group){.members = members + first, .whole = members[first]};
        }
        group->count += alike;
    }
}

void fleet_group(Fleet *fleet) {
    if (fleet->count == 0) {
        return;
    }
    fleet->grouped = allocate(fleet->count, sizeof(Member *));
    for (size_t i = 0; i < fleet->count; i++) {
        fleet->members[i].model = commonest_model(&fleet->members[i].node);
        fleet->grouped[i] = &fleet->members[i];
    }
    form_groups(fleet);
    qsort(fleet->groups, fleet->group_count, sizeof *fleet->groups, by_size);
    for (Group *group = fleet->groups; group < fleet->groups + fleet->group_count; group++) {
        group->id = (uint32_t)(group - fleet->groups) + 1;
        describe_group(group, json_append_object(json_array_at(fleet->report->comparison, "groups")));
        for (size_t i = 0; i < group->count; i++) {
            place(fleet, group, group->members[i]);
        }
    }
}
