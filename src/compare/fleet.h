/* The steps of comparing a fleet. */
#pragma once

#include "compare/deviations.h"
#include "util/text_list.h"

#define NO_PLACE (-2)

typedef struct {
    Node node;
    const char *model; /* of most of its GPUs; NULL if it has none */
    uint32_t group;    /* from 1 */
    End *places;       /* for each device, its number in a whole node of the group, or NO_PLACE */
    Lapses lapses;
    bool was_compared;
} Member;

typedef struct {
    uint32_t id;
    Member **members;
    size_t count;
    const Member *whole; /* one that has all its GPUs */
} Group;

typedef struct {
    Report *report;
    double tolerance;
    Catalogue catalogue;
    Member *members;
    size_t count;
    Member **grouped; /* what the groups point into */
    Group *groups;
    size_t group_count;
} Fleet;

/* gather.c: adds the members, and notes the files that are unreadable or ignored. */
void fleet_gather(Fleet *fleet, const TextList *inputs);

/* groups.c: adds the groups and the members' places, and reports missing GPUs. */
void fleet_group(Fleet *fleet);

/* outliers.c: adds the group's paths and its members' lapses. */
void fleet_find_outliers(Fleet *fleet, const Group *group);
