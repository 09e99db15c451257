/* Finds the nodes whose settings differ from the commonest in their group. */
#include "compare/fleet.h"

#include <stdlib.h>
#include <string.h>

/* One value of one setting, and how many hosts, GPUs or NICs have it. */
typedef struct {
    const NodeSetting *setting;
    size_t count;
} SettingTally;

typedef struct {
    SettingTally *items; /* the commonest value of each setting, in the order of compare_subjects */
    size_t count;
} UsualSettings;

static int compare_subjects(const NodeSetting *a, const NodeSetting *b) {
    const int order = a->what == b->what ? 0 : strcmp(a->what, b->what);
    return order != 0 || a->model == b->model ? order : strcmp(a->model, b->model);
}

static int by_subject_and_value(const void *a, const void *b) {
    const NodeSetting *const left = *(const NodeSetting *const *)a;
    const NodeSetting *const right = *(const NodeSetting *const *)b;
    const int order = compare_subjects(left, right);
    return order != 0 || left->value == right->value ? order : strcmp(left->value, right->value);
}

static int find_subject(const void *setting, const void *tally) {
    return compare_subjects(setting, ((const SettingTally *)tally)->setting);
}

/* In a tie the value that sorts last wins, which is most often the newer version or the higher limit. */
static UsualSettings find_usual(const FleetGroup *group) {
    const NodeSetting **all = NULL;
    size_t count = 0;
    FOR_EACH(member, group->members, group->count) {
        FOR_EACH(setting, (*member)->node.settings.items, (*member)->node.settings.count) {
            *APPEND(all, count) = setting;
        }
    }
    UsualSettings usual = {0};
    if (all == NULL) {
        return usual;
    }
    qsort(all, count, sizeof(NodeSetting *), by_subject_and_value);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_subject_and_value(&all[first], &all[end]) == 0) {
            end++;
        }
        const bool is_new =
            usual.count == 0 || compare_subjects(usual.items[usual.count - 1].setting, all[first]) != 0;
        SettingTally *const tally = is_new ? APPEND(usual.items, usual.count) : &usual.items[usual.count - 1];
        *tally = end - first >= tally->count ? (SettingTally){all[first], end - first} : *tally;
    }
    free(all);
    return usual;
}

/* One finding for all the node's parts that have that value. Returns at once for any but the first of them.
 */
static void report_setting(Report *report, const Node *node, const NodeSetting *setting, const char *usual) {
    const char *parts = no_text;
    Endpoint gpus[DEVICE_MAX];
    size_t gpu_count = 0;
    FOR_EACH(other, node->settings.items, node->settings.count) {
        if (compare_subjects(setting, other) != 0 || other->value != setting->value) {
            continue;
        }
        if (other < setting) {
            return;
        }
        text_extend(&parts, "%s%s",
                    other->part[0] == '\0' ? ""
                    : other == setting     ? " on "
                                           : ", ",
                    other->part);
        const Endpoint gpu = endpoint_named(other->part, node->device_count);
        if (is_gpu(gpu) && gpu_count < DEVICE_MAX) {
            gpus[gpu_count++] = gpu;
        }
    }
    Finding *const finding = node_add_finding(report, node, FINDING_DRIFT, NO_ENDPOINT, NO_ENDPOINT,
                                              "its %s is %s%s, where its group's is %s.", setting->what,
                                              setting->value, parts, usual);
    FOR_EACH(gpu, gpus, gpu_count) {
        finding_add_device(finding, *gpu);
    }
    text_free(parts);
}

void fleet_find_drift(Fleet *fleet, const FleetGroup *group) {
    const UsualSettings usual = group->count > 1 ? find_usual(group) : (UsualSettings){0};
    FOR_EACH(member, group->members, usual.count > 0 ? group->count : 0) {
        const Node *const node = &(*member)->node;
        FOR_EACH(setting, node->settings.items, node->settings.count) {
            const SettingTally *const tally =
                bsearch(setting, usual.items, usual.count, sizeof *usual.items, find_subject);
            if (tally != NULL && tally->setting->value != setting->value) {
                report_setting(fleet->report, node, setting, tally->setting->value);
            }
        }
    }
    free(usual.items);
}
