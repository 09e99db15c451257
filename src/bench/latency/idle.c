#include "bench/latency/idle.h"

#include "os/sysfs.h"
#include "os/system.h"

#include <string.h>

static SystemPath state_path(int32_t cpu, uint32_t index) {
    return system_path("/sys/devices/system/cpu/cpu%d/cpuidle/state%u", cpu, index);
}

IdleStates idle_states(int32_t cpu) {
    IdleStates found = {.cpu = cpu};
    for (; found.count < IDLE_STATES_MAX; found.count++) {
        const SystemPath path = state_path(cpu, found.count);
        Label name = excerpt(sysfs_text(path.text, "name").text); /* the kernel allows 15 bytes */
        if (name.text[0] == '\0') {
            break;
        }
        for (uint32_t i = 0; i < found.count; i++) {
            if (strcmp(found.states[i].name.text, name.text) == 0) {
                TEXT_APPEND(name.text, "#%u", found.count); /* cut names may collide */
            }
        }
        found.states[found.count] = (IdleState){.name = name,
                                                .latency_us = sysfs_number(path.text, "latency"),
                                                .residency_us = sysfs_number(path.text, "residency"),
                                                .is_disabled = sysfs_number(path.text, "disable") > 0};
    }
    return found;
}

IdleUsage idle_usage(const IdleStates *states) {
    IdleUsage usage = {{0}};
    for (uint32_t i = 0; i < states->count; i++) {
        usage.counts[i] = sysfs_number(state_path(states->cpu, i).text, "usage");
    }
    return usage;
}

int32_t idle_state_used(const IdleStates *states, const IdleUsage *before, const IdleUsage *after) {
    int32_t used = NO_IDLE_STATE;
    for (uint32_t i = 0; i < states->count; i++) {
        if (after->counts[i] != before->counts[i]) {
            if (used != NO_IDLE_STATE || !(after->counts[i] > before->counts[i])) {
                return NO_IDLE_STATE;
            }
            used = (int32_t)i;
        }
    }
    return used;
}
