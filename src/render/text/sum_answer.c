/* What a sum's report opens with: whether the GPU is worth the trip. */
#include "render/sums.h"
#include "render/text/text.h"
#include "util/units.h"

#include <math.h>

/* A lead smaller than this may be the other way round in the next run. */
#define TIE_RATIO 1.1

static const char *const origins[ORIGIN_COUNT] = {[ORIGIN_GPU] = "already on the GPU",
                                                  [ORIGIN_PINNED] = "from pinned memory",
                                                  [ORIGIN_PAGEABLE] = "from pageable memory"};

static Label describe_lead(double speedup) {
    const double ratio = MAX(speedup, 1 / speedup);
    return ratio < TIE_RATIO
               ? label("about even")
               : label("the %s wins, %.*f times as fast", speedup > 1 ? "GPU" : "CPU", ratio < 9.95, ratio);
}

/* The contests of one vector on one GPU follow each other. */
static size_t count_alike(const Contest *first, size_t most) {
    size_t count = 1;
    while (count < most && same_endpoint(first[count].device, first->device) &&
           first[count].type == first->type && first[count].data == first->data &&
           first[count].origin > first[count - 1].origin) {
        count++;
    }
    return count;
}

static const char *conclude(const Contest *contests, size_t count) {
    double speedups[ORIGIN_COUNT] = {0};
    FOR_EACH(contest, contests, count) {
        speedups[contest->origin] = contest->speedup;
    }
    if (speedups[ORIGIN_PAGEABLE] >= TIE_RATIO) {
        return "Yes, even from pageable memory";
    }
    if (speedups[ORIGIN_PINNED] >= TIE_RATIO) {
        return speedups[ORIGIN_PAGEABLE] > 0 ? "Only from pinned memory" : "Yes, from pinned memory";
    }
    if (speedups[ORIGIN_PINNED] == 0 && speedups[ORIGIN_PAGEABLE] == 0) {
        return "Unknown, since no upload was measured";
    }
    return speedups[ORIGIN_GPU] >= TIE_RATIO ? "No, unless the array stays on the GPU for more work"
           : speedups[ORIGIN_GPU] > 0        ? "No, not even if the array is already there"
                                             : "No";
}

static const char *describe_fault(Cause cause) {
    return cause == CAUSE_CORRUPT ? "gave wrong data" : "failed";
}

/* For each origin, the fault that left the same vector and GPU without a contest, or CAUSE_NONE. */
static void find_faults(const Report *report, const Contest *contest, Cause faults[ORIGIN_COUNT]) {
    FOR_EACH_RESULT(sum, report, as_sum) {
        const Vector vector = sum->params.vector;
        if (cause_is_fault(sum->base.cause) && sum_is_waited_for(sum->params.method) &&
            same_endpoint(sum->device, contest->device) && vector.type == contest->type &&
            vector.data == contest->data) {
            faults[origin_of_sum(sum->params.method)] = sum->base.cause;
        }
    }
}

/* A GPU that made a faulty sum is not recommended on the strength of its others. Empty if it made none. */
static Label conclude_from_faults(const Cause faults[ORIGIN_COUNT]) {
    const Cause pinned = faults[ORIGIN_PINNED];
    const Cause pageable = faults[ORIGIN_PAGEABLE];
    const Cause upload = pinned == CAUSE_NONE || pageable == CAUSE_CORRUPT ? pageable : pinned;
    if (upload != CAUSE_NONE) {
        return label("Unknown, since %s %s", pinned == pageable ? "the uploads" : "an upload",
                     describe_fault(upload));
    }
    return faults[ORIGIN_GPU] != CAUSE_NONE
               ? label("Unknown, since a sum on the GPU %s", describe_fault(faults[ORIGIN_GPU]))
               : (Label){{0}};
}

static void text_contests(const Page *page, const Contest *contests, size_t count) {
    const Contest *const first = contests;
    Cause faults[ORIGIN_COUNT] = {CAUSE_NONE};
    find_faults(page->report, first, faults);
    const Label doubt = conclude_from_faults(faults);
    page_heading(page, "Is it worth moving %s to the GPU for one sum?", format_size(first->bytes).text);
    page_paragraph(page, COLOUR_PLAIN, "  ",
                   "%s. The array holds %s %s value%s (%s). The CPU sums it in %s with its best method, %s. "
                   "The times below are for %s.",
                   doubt.text[0] != '\0' ? doubt.text : conclude(contests, count),
                   sum_length((double)first->elements).text, element_names[first->type],
                   plural(first->elements), data_names[first->data], time_label(first->cpu_ns).text,
                   sum_method_names[first->cpu_method],
                   gpu_title(page->report, first->device, first->api).text);
    for (size_t origin = ORIGIN_COUNT; origin-- > 0;) {
        const Label lead = label("  %-22s", origins[origin]);
        if (faults[origin] != CAUSE_NONE) {
            page_paragraph(page, COLOUR_PLAIN, lead.text, "%s", describe_fault(faults[origin]));
        }
        FOR_EACH(contest, contests, count) {
            if (contest->origin == origin) {
                page_paragraph(page, COLOUR_PLAIN, lead.text, "%s: %s", time_label(contest->gpu_ns).text,
                               describe_lead(contest->speedup).text);
            }
        }
    }
}

static Api api_of(const Report *report, Endpoint gpu) {
    FOR_EACH_RESULT(sum, report, as_sum) {
        if (same_endpoint(sum->device, gpu)) {
            return sum->api;
        }
    }
    return API_COUNT;
}

static void text_lengths(const Page *page) {
    const Report *const report = page->report;
    Endpoint gpu = NO_ENDPOINT;
    FOR_EACH(crossover, report->crossovers, report->crossover_count) {
        if (!crossover->against_best || !is_gpu(crossover->device)) {
            continue;
        }
        if (!same_endpoint(crossover->device, gpu)) {
            gpu = crossover->device;
            page_heading(page, "When is the GPU worth it for one sum?");
            page_paragraph(page, COLOUR_PLAIN, "  ", "%s against the best CPU method:",
                           gpu_title(report, gpu, api_of(report, gpu)).text);
        }
        const Label lead =
            label("  %s %s, %-20s", element_names[crossover->type], data_names[crossover->data],
                  origins[crossover->uploaded ? ORIGIN_PINNED : ORIGIN_GPU]);
        const bool wins = crossover->wins != CROSSOVER_NEVER;
        page_paragraph(page, COLOUR_PLAIN, lead.text, "%s %s elements", wins ? "wins" : "loses, even at",
                       wins ? crossover_answer(crossover).text : sum_length(round(crossover->elements)).text);
    }
}

static bool asked_for_cpu_alone(const Report *report) {
    bool alone = report->sources[API_CPU].required;
    for (Api api = 0; api < API_CPU; api++) {
        alone = alone && !report->sources[api].required;
    }
    return alone;
}

/* Says why there is no answer, if no GPU made a sum. A fault says more than a method that was skipped. */
static void text_no_answer(const Page *page) {
    const SumResult *first = NULL;
    FOR_EACH_RESULT(sum, page->report, as_sum) {
        if (sum_is_on_gpu(sum->params.method) && result_is_ok(sum)) {
            return;
        }
        if (sum_is_on_gpu(sum->params.method) &&
            (first == NULL || (cause_is_fault(sum->base.cause) && !cause_is_fault(first->base.cause)))) {
            first = sum;
        }
    }
    if (first != NULL && !asked_for_cpu_alone(page->report)) {
        page_heading(page, "No sum was made on a GPU");
        page_remark(page, "  ", first->base.reason);
    }
}

void text_sum_answer(const Page *page) {
    const Report *const report = page->report;
    for (size_t first = 0, count = 0; first < report->contest_count; first += count) {
        count = count_alike(report->contests + first, report->contest_count - first);
        text_contests(page, report->contests + first, count);
    }
    text_lengths(page);
    text_no_answer(page);
}
