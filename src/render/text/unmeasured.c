/* The readings that have no figure, gathered by their reasons. */
#include "render/sums.h"
#include "render/text/text.h"

#include <stdlib.h>
#include <string.h>

/* A damaged report could have a reason for every reading, and gathering them takes the square of that. */
#define REASONS_MAX 200

/* A sum that no GPU can make is skipped at every length; anything else befalls one. */
static Label short_name(const Reading *reading, Cause cause) {
    return reading->test == TEST_SUM && cause != CAUSE_UNSUPPORTED
               ? label("%s of %s", reading->name, sum_length(sum_fact(reading, "elements")).text)
               : label("%s", reading->name);
}

void text_unmeasured(const Page *page) {
    const Report *const report = page->report;
    bool *const told = allocate(report->reading_count, sizeof *told);
    for (size_t first = 0, reasons = 0; first < report->reading_count && reasons < REASONS_MAX; first++) {
        const Reading *const reading = &report->readings[first];
        if (told[first] || reading_is_ok(reading)) {
            continue;
        }
        char names[1024] = "";

        for (size_t i = first; i < report->reading_count; i++) {
            const Reading *const other = &report->readings[i];
            if (other->cause == reading->cause && strcmp(other->reason, reading->reason) == 0) {
                told[i] = true;
                const Label name = short_name(other, reading->cause);
                if (strstr(names, label(" %s,", name.text).text) == NULL) {
                    TEXT_APPEND(names, " %s,", name.text);
                }
            }
        }
        if (reasons++ == 0) {
            page_heading(page, "Not measured");
        }
        page_paragraph(page, COLOUR_PLAIN, "  ", "%.*s", (int)strlen(names) - 2, names + 1);
        page_paragraph(page, cause_is_fault(reading->cause) ? COLOUR_RED : COLOUR_YELLOW,
                       label("      %s: ", cause_status(reading->cause)).text, "%s", reading->reason);
    }
    free(told);
}
