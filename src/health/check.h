/* What a check is, and what it is given. To add one, write its function and give it a row in check_table.h.
 */
#pragma once

#include "health/thresholds.h"
#include "model/result_lookup.h"

typedef enum {
    SCOPE_MACHINE, /* runs once, and has one outcome */
    SCOPE_DEVICE,  /* runs for each GPU */
    SCOPE_PAIR     /* runs once over all pairs, and has an outcome for each GPU */
} CheckScope;

/* A check is skipped, with the reason, where one of its needs is not met. */
typedef enum {
    NEEDS_RUN = 1 << 0,     /* a command that measures */
    NEEDS_VERDICT = 1 << 1, /* the command `check` */
    NEEDS_TRANSFERS = 1 << 2,
    NEEDS_SELECTED = 1 << 3, /* this and the rest are needs of each GPU */
    NEEDS_DISCRETE = 1 << 4,
    NEEDS_IDLE = 1 << 5,
    NEEDS_JUDGED_GPU = NEEDS_SELECTED | NEEDS_DISCRETE | NEEDS_IDLE
} CheckNeed;

typedef struct {
    /* From the transfers that touch the GPU. */
    bool has_figure, has_fault, has_placement;
    const TransferResult *misplaced; /* its first whose host memory landed on the wrong node */
    /* Set by a check whose finding explains slow rates, so that later checks do not report the symptom. */
    bool host_explained, peers_explained;
    bool
        host_is_cause; /* host_explained by the host and not the link, so direct peer copies are unaffected */
    bool in_judged_pair; /* set by the running pair check; it is skipped for the other GPUs */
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
#define ALREADY_EXPLAINED "another finding accounts for what it would report"
#define NO_LARGE_COPY "no copy of pinned memory was large enough to judge"

/* Which of `needs` the GPU does not meet, in words; NULL if it meets them all. */
const char *unmet_gpu_need(const Device *device, uint32_t needs);

/* Whether the rates of this GPU, or of the host, say anything about its health. */
bool endpoint_is_judged(const Report *report, Endpoint endpoint);
/* Whether two whole GPUs are judged and of one model, so that their figures can be compared. */
bool gpus_are_alike(const Device *a, const Device *b);
bool has_finding(const Report *report, FindingCode code);
bool same_limit(double a, double b);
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
