/* What the results of many GPUs and reports share: their identity without the GPUs' numbers. */
#pragma once

#include "model/report.h"

/* In a comparison function: returns the order of `a` and `b`, unless they are equal. */
#define ORDER_BY(a, b)                                                                                       \
    if ((a) != (b))                                                                                          \
    return (a) < (b) ? -1 : 1

/* The most endpoints that are followed from one report's numbers to another's. Any others, and lists of
 * endpoints, are part of the kind, and so match by name. */
#define ENTRY_ENDPOINTS 3
/* Their order in a transfer. */
enum { ENTRY_FROM, ENTRY_TO, ENTRY_INITIATOR };

typedef struct {
    uint32_t order;   /* of first appearance */
    json_t *identity; /* without the endpoints and a transfer's size */
    const char *title, *unit;
    const char *endpoint_keys[ENTRY_ENDPOINTS];
    size_t endpoint_count;
    bool is_transfer, higher_is_better;
    bool is_unknown; /* from a later version, so only its status can be compared */
} EntryKind;

/* Starts zeroed, and owns the kinds. */
typedef struct {
    EntryKind **kinds;
    size_t count;
    json_t *orders; /* by a text that is unique to the kind */
} KindIndex;

/* Finds or adds the result's kind, and gives the endpoints that the kind leaves out. */
const EntryKind *kind_index_find(KindIndex *index, const Result *result, Endpoint endpoints[ENTRY_ENDPOINTS]);
/* Adds a note if any kind is unknown. */
void kind_index_report_unknown(const KindIndex *index, Report *report);
void kind_index_free(KindIndex *index);
