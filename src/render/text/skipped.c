/* The checks that could not be made, grouped by their reason. */
#include "model/result_lookup.h"
#include "render/text/text.h"

#include <stdlib.h>

/* Each check's name, with its GPUs unless it was skipped on all that are selected. */
static Joined describe_checks(const Report *report, json_t *checks) {
    size_t selected = 0;
    FOR_EACH_DEVICE(device, report) {
        selected += device->selected && !device->software;
    }
    Joined text = {0};

    FOR_EACH_ENTRY(check, checks) {
        json_t *const gpus = json_object_iter_value(check);
        const bool names_gpus = json_object_size(gpus) > 0 && json_object_size(gpus) < selected;
        join(&text, ", ", "%s%s", json_object_iter_key(check), names_gpus ? " on" : "");
        join_keys(&text, " ", names_gpus ? gpus : NULL);
    }
    return text;
}

void text_skipped_checks(const Page *page) {
    json_t *const reasons = json_object();
    /* An output lacks most of what can be checked, as does a machine with no GPU. A finding says so. */
    const bool found_no_gpu = !page->report->job.is_whole_run && !report_has_gpu(page->report);
    const bool is_summed_up = (report_is_imported(page->report) || found_no_gpu) && !page->options.whole;
    FOR_EACH(check, page->report->checks, is_summed_up ? 0 : page->report->check_count) {
        json_t *const gpus = check->outcome == OUTCOME_SKIPPED
                                 ? group_at(group_at(reasons, check->reason), check->name)
                                 : NULL;
        if (gpus != NULL && is_gpu(check->device)) {
            group_at(gpus, endpoint_name(check->device).text);
        }
    }
    Joined text = {0};
    FOR_EACH_ENTRY(reason, reasons) {
        const Joined checks = describe_checks(page->report, json_object_iter_value(reason));
        join(&text, "; ", "%s (%s)", joined_text(&checks), json_object_iter_key(reason));
        free(checks.bytes);
    }
    if (text.length > 0) {
        page_gap(page);
        page_paragraph(page, COLOUR_BOLD, "Not checked: ", "%s.", joined_text(&text));
    }
    free(text.bytes);
    json_decref(reasons);
}
