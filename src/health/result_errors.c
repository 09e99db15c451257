/* Findings about the readings that have no figure. A want of room or of hardware is only a reason to skip
 * one. */
#include "health/health.h"

#include <string.h>

static bool same_trouble(const Reading *a, const Reading *b) {
    return a->cause == b->cause && a->device == b->device &&
           (a->cause == CAUSE_STOPPED || strcmp(a->reason, b->reason) == 0);
}

void judge_readings(Report *report) {
    const Reading *told = NULL;
    for (const Reading *reading = report->readings; reading < report->readings + report->reading_count;
         reading++) {
        const Trouble trouble = reading->cause == CAUSE_STOPPED
                                    ? (Trouble){FINDING_STOPPED, "was not measured"}
                                    : troubles[reading->cause];
        if (trouble.verb == NULL || reading->cause == CAUSE_NO_ROOM ||
            (told != NULL && same_trouble(told, reading))) {
            continue;
        }
        told = reading;
        size_t more = 0;
        for (const Reading *other = reading + 1; other < report->readings + report->reading_count; other++) {
            more += same_trouble(reading, other);
        }
        report_add_finding(report, trouble.code, reading->device, HOST, "%.300s %s%s: %s.",
                           reading_title(reading).text, trouble.verb,
                           more > 0 ? label(", and likewise %zu more", more).text : "", reading->reason);
        if (reading->cause == CAUSE_FAILED && reading->device != HOST) {
            advise_on(report, API_CUDA, reading->error_code);
        }
    }
}
