/* In place of snappy.c, where the build found no libsnappy. */
#include "bench/latency/core.h"

bool probe_snappy(WorkerContext *worker, const Task *task, Outcome *outcome, Error *error) {
    (void)worker, (void)task, (void)outcome;
    return FAIL(error, CAUSE_UNSUPPORTED,
                "this build has no libsnappy; install its development package and build again");
}
