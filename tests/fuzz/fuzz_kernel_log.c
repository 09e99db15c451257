/* The kernel's messages, a line each: what is kept stays bounded and printable, and is judged and shown. */
#include "fuzz.h"
#include "health/judge.h"
#include "render/render.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Report report;
    report_init(&report, "check");
    Device *const device = report_add_device(&report);
    device->pci = pci_address(0, 0x18, 0, 0);
    device->selected = true;
    report.kernel_log.state = FACT_KNOWN;
    char *const text = input_text(data, size);
    for (const char *line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        char *const alone = text_copy(line); /* so that ASan sees a read past its end */
        kernel_log_add(&report.kernel_log, alone, (double)size);
        free(alone);
    }
    REQUIRE(report.kernel_log.event_count <= KERNEL_EVENTS_MAX);
    FOR_EACH(event, report.kernel_log.events, report.kernel_log.event_count) {
        REQUIRE(event->count > 0 && strlen(event->text) < 200 &&
                is_plain_text(event->text, strlen(event->text)));
    }
    judge(&report);
    char *page = NULL;
    size_t length = 0;
    FILE *const stream = open_memstream(&page, &length);
    render(stream, FORMAT_TEXT, &report, &(RenderOptions){0});
    fclose(stream);
    REQUIRE(is_plain_text(page, length));
    free(page);
    free(text);
    report_free(&report);
    return 0;
}
