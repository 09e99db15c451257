/* What a comparison keeps of one saved run, after its report is freed. */
#pragma once

#include "compare/entry.h"
#include "compare/settings.h"

typedef struct {
    const char *model;
    PciAddress pci;
    PcieLink link;
    uint32_t nvlinks; /* active */
    bool is_card;     /* neither a software device, nor a number that another tool passed over */
    float readings[READING_COUNT];
} NodeGpu;

/* Starts zeroed. */
typedef struct {
    ComparedRun run; /* its `gpus` counts only the cards */
    const char *cpu;
    NodeGpu *gpus;
    size_t device_count;
    Endpoint suspects[2]; /* the GPUs of the finding behind its verdict */
    Entries entries;
    NodeSettings settings;
    TextList hosts; /* that it speaks for: its own, or all those of a job of collectives */
    /* Of such a job: the findings that fail it or leave it in doubt. */
    Finding *host_findings;
    size_t host_finding_count;
    bool is_passive;
    bool shares_host; /* another report has the same host name, so findings name the file too */
} Node;

/* Fills in all but the entries and settings, so that several threads can read at once. `report` comes from
 * report_init with no command; it and `node` are the caller's to free either way. A saved comparison succeeds
 * and leaves the node empty. The error does not name the file. */
bool node_read(const char *path, Report *report, Node *node, Error *error);
void node_free(Node *node);

/* Moves the node's `run` to a record that owns nothing yet. */
void node_hand_over_run(Node *node, ComparedRun *run);

/* The message starts with the name of the node. */
Finding *node_add_finding(Report *report, const Node *node, FindingCode code, Endpoint first, Endpoint second,
                          const char *format, ...) PRINTF_LIKE(6);

/* Adds a finding that gives the node's own verdict and the reason for it. */
void node_report_verdict(Report *report, const Node *node, FindingCode code);
