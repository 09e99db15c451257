#include "compare/lapses.h"

#include <math.h>
#include <stdlib.h>

static bool involves(const Entry *entry, End end) {
    return entry->ends[END_FROM] == end || entry->ends[END_TO] == end || entry->ends[END_INITIATOR] == end;
}

/* The GPU on the most paths takes them, and so on with the rest. Returns how many GPUs that took. */
static size_t blame(Lapses *lapses, size_t device_count) {
    for (size_t i = 0; i < lapses->count; i++) {
        lapses->items[i].blamed = HOST;
    }
    for (size_t taken = 0;; taken++) {
        End culprit = HOST;
        size_t most = 0;
        for (End end = 0; end < (End)device_count; end++) {
            size_t count = 0;
            for (size_t i = 0; i < lapses->count; i++) {
                count += lapses->items[i].blamed == HOST && involves(lapses->items[i].entry, end);
            }
            culprit = count > most ? end : culprit;
            most = MAX(most, count);
        }
        if (culprit == HOST) {
            return taken;
        }
        for (Lapse *lapse = lapses->items; lapse < lapses->items + lapses->count; lapse++) {
            lapse->blamed =
                lapse->blamed == HOST && involves(lapse->entry, culprit) ? culprit : lapse->blamed;
        }
    }
}

static int by_blame(const void *a, const void *b) {
    const Lapse *const left = a;
    const Lapse *const right = b;
    if (left->blamed != right->blamed) {
        return left->blamed < right->blamed ? -1 : 1;
    }
    if (left->shortfall != right->shortfall) {
        return left->shortfall > right->shortfall ? -1 : 1;
    }
    return entry_compare(left->entry, right->entry);
}

typedef struct {
    char text[320];
} Causes;

/* What is different about the GPUs of this path. */
static Causes visible_causes(const Node *node, const Lapse *lapse, const char *reference) {
    const Entry *const entry = lapse->entry;
    const bool is_peer = entry->ends[END_FROM] != HOST && entry->ends[END_TO] != HOST;
    Causes causes = {{0}};
    if (entry->is_detour && !lapse->reference->is_detour) {
        TEXT_APPEND(causes.text, " It has no peer access, and is staged through the host.");
    }
    for (size_t i = END_FROM; i <= END_TO && entry->ends[END_FROM] != entry->ends[END_TO]; i++) {
        if (entry->ends[i] == HOST) {
            continue;
        }
        const Gpu *const own = &node->gpus[entry->ends[i]];
        const Gpu *const other = &lapse->reference_node->gpus[lapse->reference->ends[i]];
        if (own->link.generation > 0 && other->link.generation > 0 &&
            (own->link.generation != other->link.generation || own->link.width != other->link.width)) {
            TEXT_APPEND(causes.text, " The link of %s is %s, against %s %s.", end_name(entry->ends[i]).text,
                        link_name(own->link).text, reference, link_name(other->link).text);
        }
        if (is_peer && own->nvlinks != other->nvlinks) {
            TEXT_APPEND(causes.text, " %s has %u active NVLinks, against %s %u.",
                        end_name(entry->ends[i]).text, own->nvlinks, reference, other->nvlinks);
        }
    }
    return causes;
}

static Label describe_gap(const Kind *kind, const Lapse *lapse, const char *reference) {
    const double value = lapse->entry->value;
    const double other = lapse->reference->value;
    const Label share = other > 0 ? label("%.0f%% ", 100 * fabs(value - other) / other) : label("%s", "");
    return label("%s, %s%s %s %s", figure_words(kind, value).text, share.text,
                 value < other ? "below" : "above", reference, figure_words(kind, other).text);
}

/* The far end of the worst path, if all the paths are between those two GPUs. */
static End shared_peer(const Lapse *lapses, size_t count) {
    const End *const ends = lapses->entry->ends;
    End peer = ends[END_FROM] == lapses->blamed ? ends[END_TO] : ends[END_FROM];
    for (size_t i = 0; i < count; i++) {
        peer = involves(lapses[i].entry, peer) ? peer : HOST;
    }
    return peer;
}

void lapses_report(Lapses *lapses, Report *report, const Node *node, const Catalogue *catalogue,
                   FindingCode code, const char *reference) {
    if (lapses->count == 0) {
        return;
    }
    const bool is_everywhere = blame(lapses, node->device_count) >= MAX(node->card_count, 2);
    qsort(lapses->items, lapses->count, sizeof *lapses->items, by_blame);
    const Lapse *const end = lapses->items + lapses->count;
    for (const Lapse *first = lapses->items, *next = first; first < end; first = next) {
        const bool is_whole = is_everywhere && first->blamed != HOST;
        const Lapse *worst = first;
        for (; next < end && (is_whole || next->blamed == first->blamed); next++) {
            worst = next->shortfall > worst->shortfall ? next : worst;
        }
        const size_t count = (size_t)(next - first);
        const Kind *const kind = &catalogue->kinds[worst->entry->kind];
        const Label where = is_whole                ? label(", on every GPU")
                            : first->blamed != HOST ? label(" of %s", end_name(first->blamed).text)
                                                    : label("%s", "");
        const Label more = label(" Likewise %zu more path%s%s.", count - 1, plural(count - 1), where.text);
        const bool is_broken = worst->entry->cause != CAUSE_NONE;
        node_add_finding(report, node, code, is_whole ? HOST : first->blamed,
                         is_whole ? HOST : shared_peer(first, count), "%.300s is %s%s%.300s.%s%s",
                         entry_title(kind, worst->entry).text,
                         is_broken ? label("now %s", cause_status(worst->entry->cause)).text
                                   : describe_gap(kind, worst, reference).text,
                         is_broken ? ": " : "", is_broken ? worst->entry->reason : "",
                         count > 1 ? more.text : "", visible_causes(node, worst, reference).text);
    }
}
