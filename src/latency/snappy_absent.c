/* In place of snappy.c, where the build found no libsnappy. */
#include "latency/core.h"

bool probe_snappy(Lab *lab, const Task *task, Outcome *outcome, Error *error) {
    (void)lab, (void)task, (void)outcome;
    return FAIL(error, CAUSE_UNSUPPORTED,
                "this build has no libsnappy; install its development package and build again");
}
