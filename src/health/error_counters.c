/* Checks the errors that a GPU counted during the run. */
#include "health/check.h"

#include <inttypes.h>

const char *check_error_counters(CheckContext *context) {
    const DeviceStatus *const status = &context->device->status;
    const struct {
        CountFact gained;
        const char *what;
        uint64_t least;
        FindingCode code;
    } counters[] = {
        {status->ecc_uncorrected_gained, "uncorrected ECC errors", 1, FINDING_ECC_UNCORRECTED},
        {status->ecc_corrected_gained, "corrected ECC errors", RISING_ERRORS, FINDING_ERRORS_RISING},
        {status->pcie_replays_gained, "PCIe replays", RISING_ERRORS, FINDING_ERRORS_RISING}};
    bool any = false;
    FOR_EACH(counter, counters, COUNT_OF(counters)) {
        any = any || IS_KNOWN(counter->gained);
        if (counter->gained.value >= counter->least) {
            add_gpu_finding(context, counter->code, " counted %" PRIu64 " %s during the run.",
                            counter->gained.value, counter->what);
        }
    }
    return any ? NULL : "its error counters could not be read";
}
