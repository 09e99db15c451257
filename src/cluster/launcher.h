/* What srun, mpirun or torchrun tells a task about its job, and so where the tasks meet. */
#pragma once

#include "bench/latency/net/address.h"

/* Ports that are tried in turn, since another program may hold one. */
#define PORT_CHOICES 4

typedef struct {
    const char *name; /* of the launcher; empty without one */
    uint32_t task, tasks;
    int32_t local_task;   /* among its node's; -1 if unknown */
    uint32_t local_tasks; /* 0 if unknown */
    int32_t node_index;   /* in `hosts`, or -1 */
    TextList hosts;       /* only srun lists them */
    Address address;      /* of task 0; `ports` replaces its port */
    uint16_t ports[PORT_CHOICES];
    size_t port_count;
    LongLabel token; /* equal in all tasks of the job, and in no other */
} JobLaunch;

/* A job of this task alone. */
JobLaunch launch_alone(void);

/* HOST[:PORT], as --rendezvous takes it. Without a port, the address has port 0. */
bool parse_rendezvous(const char *text, Address *address, Error *error);

/* `rendezvous` has an empty host unless the user gave one. The caller frees `hosts`, whatever happens. */
bool launch_read(const Address *rendezvous, JobLaunch *launch, Error *error);
