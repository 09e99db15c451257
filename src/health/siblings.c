#include "health/siblings.h"

#include <math.h>

double best_of_siblings(const Report *report, const TransferResult *own) {
    const Device *const device = gpu_of(report, own);
    double best = NAN;
    FOR_EACH_DEVICE(other, report) {
        if (other == device || !gpus_are_alike(device, other)) {
            continue;
        }
        const TransferResult *const theirs =
            judged_copy(report, is_host(own->path.flow.from) ? HOST : other->id,
                        is_host(own->path.flow.to) ? HOST : other->id);
        /* A figure that has a finding is no standard: it may be an implausible one. */
        if (theirs != NULL && same_limit(own->limit, theirs->limit) && !theirs->base.explained) {
            best = fmax(best, rate_of(theirs));
        }
    }
    return best;
}
