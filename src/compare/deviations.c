#include "compare/deviations.h"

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
    char text[480];
} Words;

/* What is different about the GPUs of this path. */
static Words visible_causes(const Node *node, const Lapse *lapse, const char *reference) {
    const Entry *const entry = lapse->entry;
    const bool is_peer = entry->ends[END_FROM] != HOST && entry->ends[END_TO] != HOST;
    Words causes = {{0}};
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

static Words describe_lapse(const Kind *kind, const Lapse *lapse, const char *reference) {
    const Entry *const entry = lapse->entry;
    const double other = lapse->reference->value;
    Words words = {{0}};
    TEXT_SET(words.text, "%.200s is ", entry_title(kind, entry).text);
    if (entry->cause != CAUSE_NONE) {
        TEXT_APPEND(words.text, "now %s: %s", cause_status(entry->cause), entry->reason);
        return words;
    }
    TEXT_APPEND(words.text, "%s, %s%s %s %s", figure_words(kind, entry->value).text,
                other > 0 ? label("%.0f%% ", 100 * fabs(entry->value - other) / other).text : "",
                entry->value < other ? "below" : "above", reference, figure_words(kind, other).text);
    return words;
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
    for (size_t i = 0; i < lapses->count && is_everywhere; i++) {
        lapses->items[i].blamed = HOST;
    }
    qsort(lapses->items, lapses->count, sizeof *lapses->items, by_blame);
    for (size_t first = 0, next = 0; first < lapses->count; first = next) {
        const Lapse *const worst = &lapses->items[first];
        const End blamed = worst->blamed;
        while (next < lapses->count && lapses->items[next].blamed == blamed) {
            next++;
        }
        const size_t more = next - first - 1;
        const Label where = blamed != HOST ? label(" of %s", end_name(blamed).text)
                                           : label("%s", is_everywhere ? ", on every GPU" : "");
        node_add_finding(
            report, node, code, blamed, blamed != HOST ? shared_peer(worst, more + 1) : HOST, "%s.%s%s",
            describe_lapse(&catalogue->kinds[worst->entry->kind], worst, reference).text,
            more > 0 ? label(" Likewise %zu more path%s%s.", more, plural(more), where.text).text : "",
            visible_causes(node, worst, reference).text);
    }
}
