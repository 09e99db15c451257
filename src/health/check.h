/* What a check is, and what it is given. To add one, write its function and give it a row in check_table.h.
 */
#pragma once

#include "health/thresholds.h"
#include "model/result_lookup.h"

typedef enum {
    SCOPE_MACHINE, /* runs once, and has one outcome */
    SCOPE_DEVICE,  /* runs for each GPU */
    SCOPE_PAIR     /* runs once over all pairs, and sets `pairs_skipped` for each GPU */
} CheckScope;

/* A check is skipped, with the reason, where one of its needs is not met. */
typedef enum {
    NEEDS_RUN = 1 << 0,     /* a command that measures */
    NEEDS_VERDICT = 1 << 1, /* the command `check` */
    NEEDS_TRANSFERS = 1 << 2,
    NEEDS_SELECTED = 1 << 3, /* this and the rest are needs of each GPU */
    NEEDS_DISCRETE = 1 << 4,
    NEEDS_IDLE = 1 << 5,
    NEEDS_JUDGED_GPU = NEEDS_SELECTED | NEEDS_DISCRETE | NEEDS_IDLE,
    NEEDS_CARD = NEEDS_SELECTED | NEEDS_DISCRETE, /* for readings, which a busy GPU gives too */
    /* These two are no needs. A GPU on which an essential check is skipped, without an excuse, cannot pass.
     * Nor can one pass a passive check unless it had some check of its readings. */
    ESSENTIAL = 1 << 6,
    READING = 1 << 7,
    NEEDS_READINGS = NEEDS_CARD | READING,
    FOR_JOBS = 1 << 8 /* nor is this: the command `collectives` makes only these checks */
} CheckNeed;

typedef struct {
    /* From the transfers that touch the GPU. */
    bool has_figure, has_fault, has_placement;
    bool has_reading;                /* a check of its readings was made */
    const TransferResult *misplaced; /* its first whose host memory landed on the wrong node */
    /* How much of a sound rate its slow host link leaves to paths between GPUs: 1 unless that link has a
     * finding. */
    double host_link_share;
    bool host_is_cause;   /* of that finding, so direct copies between GPUs are unaffected */
    bool peers_explained; /* a failure of its NVLinks accounts for its slow pairs */
    const char *unjudged_check, *unjudged_reason; /* its first essential check that was skipped */
    const char *pairs_skipped;                    /* what a pair check returns for this GPU */
} GpuState;

typedef struct {
    Report *report;
    const Device *device; /* the GPU that a device check is to look at */
    GpuState gpus[DEVICE_MAX];
    TransferResult **transfers; /* in the report's order, so those of a group are adjacent */
    size_t transfer_count;
} CheckContext;

/* A check adds its findings to the report, and the gravest of them is its outcome. It returns NULL if it was
 * made, NOT_APPLICABLE if this machine or request has nothing of the kind, or else why it could not be made.
 */
typedef const char *CheckFunction(CheckContext *context);

#define CHECK(name, scope, needs, function) CheckFunction function;
#include "health/check_table.h"
#undef CHECK

extern const char NOT_APPLICABLE[];
/* Reasons to skip a check that lie in the machine's design, and so leave a pass standing. */
typedef enum {
    EXCUSE_INTEGRATED,
    EXCUSE_SLICE,
    EXCUSE_ENCRYPTED,
    EXCUSE_PEERS_BUSY,
    EXCUSE_PASSIVE,
    EXCUSE_COUNT
} Excuse;
extern const char *const excuses[EXCUSE_COUNT];
#define NOT_SHOWN "the output does not show it"
#define NO_LARGE_COPY "no copy of pinned memory was large enough to judge"

/* Why a reading of this GPU is missing. */
const char *why_unread(const CheckContext *context);
/* The most errors that a sound PCIe link corrects in the time for which the counters were watched. */
uint64_t link_error_allowance(const Report *report, PcieLink link);

/* Which of `needs` the GPU does not meet, in words; NULL if it meets them all. */
const char *unmet_gpu_need(const Device *device, uint32_t needs);

/* Whether the rates of this GPU, or of the host, say anything about its health. */
bool endpoint_is_judged(const Report *report, Endpoint endpoint);
/* Whether two whole GPUs are judged and of one model, so that their figures can be compared. */
bool gpus_are_alike(const Device *a, const Device *b);
/* Whether --ignore accepts the finding. */
bool is_ignored(const Report *report, const Finding *finding);
bool has_finding(const Report *report, FindingCode code);
bool same_limit(double a, double b);
/* The port nearest the CPU on the way to this GPU; empty if none is seen. */
const char *root_port(const Device *device);
/* Whether the host memory of a copy is known not to be on its GPU's NUMA node. */
bool is_far_from_memory(const Report *report, const TransferResult *copy);
/* The GPU at the copy's source, or else at its destination. */
const Device *gpu_of(const Report *report, const TransferResult *copy);
/* The median, or NAN for NULL. */
double rate_of(const TransferResult *transfer);
/* The index after the last of the transfers that ran together with the one at `first`. */
size_t group_end(const CheckContext *context, size_t first);
/* Appends the paths of the transfers from `first` to before `end` to the message, and a full stop. */
void list_flows(const CheckContext *context, Finding *finding, size_t first, size_t end, bool with_addresses);

/* Adds a finding about the GPU of a device check. Its message is the GPU's title and then the given text. */
Finding *add_gpu_finding(CheckContext *context, FindingCode code, const char *format, ...) PRINTF_LIKE(3);
/* Adds a finding about a path. Its message is the two titles and then the given text. */
Finding *add_path_finding(Report *report, FindingCode code, const Flow *flow, const char *format, ...)
    PRINTF_LIKE(4);
