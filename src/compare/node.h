/* What a comparison keeps of one saved run. */
#pragma once

#include "compare/entry.h"

typedef struct {
    char *model;
    PciAddress pci;
    PcieLink link;
    uint32_t nvlinks; /* active */
    bool is_card;     /* neither a software device, nor a number that another tool passed over */
} Gpu;

typedef struct {
    json_t *record; /* its file, host, verdict and the like, as the comparison shows them */
    char *cpu;
    Gpu *gpus;
    size_t device_count, card_count;
    End suspects[2]; /* the GPUs of the finding behind its verdict, or HOST */
    Entries entries;
    bool shares_host; /* with another report, so that it takes its file to tell which is meant */
} Node;

/* Fills in all but the entries, so that several threads can read at once. `report` comes from report_init
 * with no command; it and `node` are the caller's to free either way. A saved comparison succeeds with an
 * empty node, and leaves the comparison in `report`. */
bool node_read(const char *path, Report *report, Node *node, Error *error);
void node_free(Node *node);

static inline const char *node_text(const Node *node, const char *key) {
    return json_get_text(node->record, key);
}

bool node_has_verdict(const Node *node, const char *verdict);

/* Its message starts with the name of the node. */
void node_add_finding(Report *report, const Node *node, FindingCode code, End first, End second,
                      const char *format, ...) PRINTF_LIKE(6);

/* Its saved verdict, with the reason. */
void node_report_verdict(Report *report, const Node *node, FindingCode code);

/* Gravest first, and otherwise as they were added. */
void findings_put_in_order(Report *report);
