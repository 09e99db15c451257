/* A fleet that is being compared, and the steps that fleet.c takes with it. */
#pragma once

#include "compare/deviations.h"
#include "util/text.h"

typedef struct {
    Node node;
    const char *model; /* of most of its GPUs; NULL if it has none */
    Endpoint *places;  /* each device's number in a complete node of the group, or NO_ENDPOINT */
    Deviations outliers;
    bool was_compared;
} FleetMember;

typedef struct {
    uint32_t id;
    FleetMember **members; /* those with the most GPUs first, so the first is complete */
    size_t count;
} FleetGroup;

typedef struct {
    Report *report;
    double tolerance;
    KindIndex kinds;
    json_t *texts; /* the pool of the members' settings */
    FleetMember *members;
    size_t count;
    FleetMember **grouped; /* what the groups point into */
    FleetGroup *groups;
    size_t group_count;
} Fleet;

/* gather.c: adds the members, and lists the files that are unreadable or ignored. */
void fleet_gather(Fleet *fleet, const TextList *inputs);

/* groups.c: adds the groups and the members' places, and reports missing GPUs. */
void fleet_group(Fleet *fleet);

/* outliers.c: adds the group's paths to the comparison, and their outliers to its members. */
void fleet_find_outliers(Fleet *fleet, const FleetGroup *group);

/* These add findings. The first two are in absent.c; `max_age` is in seconds, or NAN for the default. */
void fleet_find_missing(Fleet *fleet, const TextList *expected);
void fleet_find_stale(Fleet *fleet, double max_age);
void fleet_find_drift(Fleet *fleet, const FleetGroup *group);
void fleet_compare_readings(Fleet *fleet, const FleetGroup *group);
