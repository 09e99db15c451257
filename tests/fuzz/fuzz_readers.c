/* Other tools' outputs, read and judged but not rendered, which reaches far more inputs in the same time. */
#include "fuzz.h"
#include "health/judge.h"
#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Report report;
    Error error;
    report_init(&report, "check");
    if (read_bytes(input_text(data, size), size, &report, &error)) {
        judge(&report);
        FOR_EACH(finding, report.findings, report.finding_count) {
            REQUIRE(finding->device_count == 0 || finding->devices[0].index < report.device_count);
        }
    }
    report_free(&report);
    return 0;
}
