#include "compare/deviations.h"

#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool involves(const Entry *entry, Endpoint endpoint) {
    bool found = false;
    FOR_EACH(own, entry->endpoints, entry->kind->endpoint_count) {
        found = found || same_endpoint(*own, endpoint);
    }
    return found;
}

/* Blames the GPU that is on the most paths for all of them, and repeats with the rest. Returns the number of
 * GPUs blamed. */
static size_t blame(Deviations *deviations, size_t device_count) {
    for (size_t blamed = 0;; blamed++) {
        Endpoint culprit = NO_ENDPOINT;
        size_t most = 0;
        for (size_t gpu = 0; gpu < device_count; gpu++) {
            size_t count = 0;
            FOR_EACH(deviation, deviations->items, deviations->count) {
                count += !is_gpu(deviation->blamed) && involves(deviation->entry, gpu_endpoint(gpu));
            }
            culprit = count > most ? gpu_endpoint(gpu) : culprit;
            most = MAX(most, count);
        }
        if (most == 0) {
            return blamed;
        }
        FOR_EACH(deviation, deviations->items, deviations->count) {
            if (!is_gpu(deviation->blamed) && involves(deviation->entry, culprit)) {
                deviation->blamed = culprit;
            }
        }
    }
}

static int by_blame(const void *a, const void *b) {
    const Deviation *const left = a;
    const Deviation *const right = b;
    ORDER_BY(endpoint_compare(left->blamed, right->blamed), 0);
    ORDER_BY(right->shortfall, left->shortfall);
    return entry_compare(left->entry, right->entry);
}

/* Such as "55.4 GB/s" or "1.2 us". */
static Label describe_figure(const EntryKind *kind, double value) {
    return strcmp(kind->unit, "ns") == 0 ? format_time(value / GIGA)
                                         : label("%.*g %s", value < 999.5 ? 3 : 4, value, kind->unit);
}

static void describe_deviation(const char **text, const Deviation *deviation, const char *reference) {
    const Entry *const entry = deviation->entry;
    if (entry->cause != CAUSE_NONE) {
        text_extend(text, "%s is now %s: %s.", entry_title(entry).text, cause_status(entry->cause),
                    entry->reason);
        return;
    }
    const double other = deviation->reference->value;
    text_extend(text, "%s is %s, %s%s %s %s.", entry_title(entry).text,
                describe_figure(entry->kind, entry->value).text,
                other > 0 ? label("%.0f%% ", 100 * fabs(entry->value - other) / other).text : "",
                entry->value < other ? "below" : "above", reference,
                describe_figure(entry->kind, other).text);
}

/* Says how the links of a transfer's GPUs differ from those of the reference. */
static void describe_links(const char **text, const Node *node, const Deviation *deviation,
                           const char *reference) {
    const Endpoint *const ends = deviation->entry->endpoints;
    const bool is_peer = is_gpu(ends[ENTRY_FROM]) && is_gpu(ends[ENTRY_TO]);
    if (!deviation->entry->kind->is_transfer || same_endpoint(ends[ENTRY_FROM], ends[ENTRY_TO])) {
        return;
    }
    if (deviation->entry->is_detour && !deviation->reference->is_detour) {
        text_extend(text, " It has no peer access, and is staged through the host.");
    }
    for (size_t i = ENTRY_FROM; i <= ENTRY_TO; i++) {
        if (!is_gpu(ends[i])) {
            continue;
        }
        const NodeGpu *const own = &node->gpus[ends[i].index];
        const NodeGpu *const other =
            &deviation->reference_node->gpus[deviation->reference->endpoints[i].index];
        if (own->link.generation > 0 && other->link.generation > 0 &&
            (own->link.generation != other->link.generation || own->link.width != other->link.width)) {
            text_extend(text, " The link of %s is %s, against %s %s.", endpoint_name(ends[i]).text,
                        link_name(own->link).text, reference, link_name(other->link).text);
        }
        if (is_peer && own->nvlinks != other->nvlinks) {
            text_extend(text, " %s has %u active NVLinks, against %s %u.", endpoint_name(ends[i]).text,
                        own->nvlinks, reference, other->nvlinks);
        }
    }
}

/* The far end of the worst path, if all the paths share it with the GPU that is blamed. */
static Endpoint shared_peer(const Deviation *deviations, size_t count) {
    const Endpoint *const ends = deviations->entry->endpoints;
    const Endpoint peer = ends[same_endpoint(ends[ENTRY_FROM], deviations->blamed) ? ENTRY_TO : ENTRY_FROM];
    bool is_shared = is_gpu(deviations->blamed);
    FOR_EACH(deviation, deviations, count) {
        is_shared = is_shared && involves(deviation->entry, peer);
    }
    return is_shared ? peer : NO_ENDPOINT;
}

void deviations_report(Deviations *deviations, Report *report, const Node *node, FindingCode code,
                       const char *reference) {
    if (deviations->count == 0) {
        return;
    }
    const bool is_everywhere = blame(deviations, node->device_count) >= MAX(node->run.gpus, 2);
    for (size_t i = 0; i < deviations->count && is_everywhere; i++) {
        deviations->items[i].blamed = NO_ENDPOINT;
    }
    qsort(deviations->items, deviations->count, sizeof *deviations->items, by_blame);
    for (size_t first = 0, next = 0; first < deviations->count; first = next) {
        const Deviation *const worst = &deviations->items[first];
        while (next < deviations->count && same_endpoint(deviations->items[next].blamed, worst->blamed)) {
            next++;
        }
        const size_t more = next - first - 1;
        const char *text = no_text;
        describe_deviation(&text, worst, reference);
        if (more > 0) {
            const char *const where = is_gpu(worst->blamed) ? " of " : is_everywhere ? ", on every GPU" : "";
            text_extend(&text, " Likewise %zu more path%s%s%s.", more, plural(more), where,
                        endpoint_name(worst->blamed).text);
        }
        describe_links(&text, node, worst, reference);
        node_add_finding(report, node, code, worst->blamed, shared_peer(worst, more + 1), "%s", text);
        text_free(text);
    }
}
