/* The readings that have no figure, gathered by their reasons. */
#include "render/text.h"

#include <stdlib.h>
#include <string.h>

/* A damaged report could have a reason for every reading, and gathering them takes the square of that. */
#define REASONS_MAX 200

void text_unmeasured(const Page *page) {
    const Report *const report = page->report;
    bool *const told = allocate(report->reading_count, sizeof *told);
    for (size_t first = 0, reasons = 0; first < report->reading_count && reasons < REASONS_MAX; first++) {
        const Reading *const reading = &report->readings[first];
        if (told[first] || reading_is_ok(reading)) {
            continue;
        }
        char names[1024] = "";
        const char *last = "";
        for (size_t i = first; i < report->reading_count; i++) {
            const Reading *const other = &report->readings[i];
            if (other->cause == reading->cause && strcmp(other->reason, reading->reason) == 0) {
                told[i] = true;
                if (strcmp(other->name, last) != 0) {
                    TEXT_APPEND(names, "%s%s", i > first ? ", " : "", last = other->name);
                }
            }
        }
        if (reasons++ == 0) {
            page_heading(page, "Not measured");
        }
        page_paragraph(page, INK_PLAIN, "  ", "%s", names);
        page_paragraph(page, cause_is_fault(reading->cause) ? INK_RED : INK_YELLOW,
                       label("      %s: ", cause_status(reading->cause)).text, "%s", reading->reason);
    }
    free(told);
}
