/* A CPU's idle states, as Linux's cpuidle shows them. Other systems show none. */
#pragma once

#include "util/text.h"

/* Linux allows ten. */
#define IDLE_STATES_MAX 16
#define NO_IDLE_STATE (-1)

typedef struct {
    Label name;                      /* unique among the CPU's states */
    double latency_us, residency_us; /* as the kernel declares them, or NAN */
    bool is_disabled;
} IdleState;

typedef struct {
    int32_t cpu;
    uint32_t count;
    IdleState states[IDLE_STATES_MAX]; /* from the lightest */
} IdleStates;

IdleStates idle_states(int32_t cpu);

/* How often the CPU has left each state; NAN where that cannot be read. */
typedef struct {
    double counts[IDLE_STATES_MAX];
} IdleUsage;

IdleUsage idle_usage(const IdleStates *states);

/* The state that was used between `before` and `after`; NO_IDLE_STATE unless there was exactly one. */
int32_t idle_state_used(const IdleStates *states, const IdleUsage *before, const IdleUsage *after);
