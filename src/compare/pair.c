/* What changed from one run to another. */
#include "compare/changes.h"
#include "compare/compare.h"
#include "compare/deviations.h"
#include "import/import.h"
#include "import/saved.h"
#include "model/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Catalogue catalogue;
    Run old, new;
    End matches[DEVICE_MAX];
    double tolerance;
    json_t *rows;
    size_t counts[CHANGE_COUNT];
    Lapses worse, better, broken;
    const Entry *first_skipped; /* of those that had a figure before */
    size_t skipped, held_up;
} Pair;

static void put_side(json_t *row, const char *side, const Entry *entry) {
    json_put_text(row, label("%s_status", side).text, cause_status(entry->cause));
    if (entry->bytes > 0) {
        json_put_integer(row, label("%s_bytes", side).text, (int64_t)entry->bytes);
    }
    json_put_text(row, label("%s_route", side).text, entry->is_detour ? route_names[ROUTE_STAGED] : NULL);
    if (entry->cause == CAUSE_NONE) {
        json_put_real(row, label("%s_value", side).text, entry->value);
        json_put_real(row, label("%s_low", side).text, entry->has_interval ? entry->low : NAN);
        json_put_real(row, label("%s_high", side).text, entry->has_interval ? entry->high : NAN);
    }
}

static bool is_clearly_worse(const Kind *kind, const Entry *entry, const Entry *than, double tolerance) {
    return shortfall(kind, than->value, entry->value) > tolerance &&
           shortfall(kind, entry_worst(kind, than), entry_best(kind, entry)) > 0;
}

static void add_lapse(const Pair *pair, Lapses *lapses, const Entry *was, const Entry *is, double by) {
    *APPEND(lapses->items, lapses->count) = (Lapse){is, was, &pair->old.node, by, HOST};
}

static Change judge_figures(Pair *pair, const Entry *was, const Entry *is, json_t *row) {
    const Kind *const kind = &pair->catalogue.kinds[is->kind];
    const double tolerance =
        fmax(pair_tolerance(was->drift, pair->tolerance), pair_tolerance(is->drift, pair->tolerance)) +
        (was->bytes != is->bytes ? OTHER_SIZE_ALLOWANCE : 0);
    json_put_real(row, "percent", was->value > 0 ? 100 * (is->value / was->value - 1) : NAN);
    json_put_real(row, "tolerance", 100 * tolerance);
    if (is_clearly_worse(kind, is, was, tolerance)) {
        add_lapse(pair, &pair->worse, was, is, shortfall(kind, was->value, is->value));
        return CHANGE_WORSE;
    }
    /* From the new figure, so that swapping the files swaps worse and better. */
    if (is_clearly_worse(kind, was, is, tolerance)) {
        add_lapse(pair, &pair->better, was, is, shortfall(kind, is->value, was->value));
        return CHANGE_BETTER;
    }
    return CHANGE_SAME;
}

static Change judge_entries(Pair *pair, const Entry *was, const Entry *is, json_t *row) {
    if (was == NULL || is == NULL) {
        return is == NULL ? CHANGE_ONLY_OLD : CHANGE_ONLY_NEW;
    }
    if (was->cause != CAUSE_NONE) {
        return cause_is_fault(was->cause) && is->cause == CAUSE_NONE ? CHANGE_MENDED : CHANGE_UNMEASURED;
    }
    if (is->cause == CAUSE_NONE) {
        return judge_figures(pair, was, is, row);
    }
    if (cause_is_fault(is->cause)) {
        add_lapse(pair, &pair->broken, was, is, is->cause == CAUSE_CORRUPT);
        return CHANGE_BROKEN;
    }
    pair->first_skipped = pair->skipped++ == 0 ? is : pair->first_skipped;
    pair->held_up += is->cause != CAUSE_UNSUPPORTED;
    return CHANGE_UNMEASURED;
}

static void add_row(Pair *pair, const Entry *was, const Entry *is) {
    const Entry *const named = is != NULL ? is : was;
    json_t *const row = entry_to_json(&pair->catalogue.kinds[named->kind], named);
    if (was != NULL) {
        put_side(row, "old", was);
    }
    if (is != NULL) {
        put_side(row, "new", is);
        json_put_text(row, "new_reason", is->reason);
    }
    const Change change = judge_entries(pair, was, is, row);
    json_put_text(row, "outcome", change_names[change]);
    pair->counts[change]++;
    json_array_append_new(pair->rows, row);
}

static int by_series(const void *a, const void *b) {
    return entry_compare_series(a, b);
}

/* The old entry for a new one: of the same size, or else of any where that does not matter. */
static const Entry *counterpart(const Pair *pair, const Entry *is, const End *old_numbers) {
    const Entries *const old = &pair->old.node.entries;
    Entry wanted = *is;
    for (size_t i = 0; i < END_COUNT; i++) {
        wanted.ends[i] = is->ends[i] == HOST ? HOST : old_numbers[is->ends[i]];
    }
    const Entry *const exact = bsearch(&wanted, old->items, old->count, sizeof wanted, entry_compare);
    if (exact != NULL) {
        return exact;
    }
    const Entry *const other = bsearch(&wanted, old->items, old->count, sizeof wanted, by_series);
    return other != NULL && other->is_any_size && is->is_any_size ? other : NULL;
}

static void match_entries(Pair *pair) {
    const Entries *const old = &pair->old.node.entries;
    const Entries *const new = &pair->new.node.entries;
    End old_numbers[DEVICE_MAX];
    for (size_t i = 0; i < DEVICE_MAX; i++) {
        old_numbers[i] = NO_MATCH;
    }
    for (End was = 0; was < (End)pair->old.node.device_count; was++) {
        if (pair->matches[was] != NO_MATCH) {
            old_numbers[pair->matches[was]] = was;
        }
    }
    bool *const matched = allocate(old->count, sizeof *matched);
    for (const Entry *is = new->items; is < new->items + new->count; is++) {
        const Entry *const was = counterpart(pair, is, old_numbers);
        if (was != NULL) {
            matched[was - old->items] = true;
        }
        add_row(pair, was, is);
    }
    for (size_t i = 0; i < old->count; i++) {
        if (!matched[i]) {
            add_row(pair, &old->items[i], NULL);
        }
    }
    free(matched);
}

/* Whether the new run would have listed that GPU, were it there. */
static bool was_looked_for(const Pair *pair, const Device *device) {
    const Report *const new = &pair->new.report;
    if (new->origin[0] != '\0') {
        return strcmp(new->origin, pair->old.report.origin) == 0;
    }
    bool tried = false;
    for (Api api = 0; api < API_CPU; api++) {
        tried = tried || (device->index[api] != NOT_LISTED && new->sources[api].tried);
    }
    return tried;
}

static void report_missing_gpus(const Pair *pair, Report *report) {
    for (End was = 0; was < (End)pair->old.node.device_count; was++) {
        const Device *const device = &pair->old.report.devices[was];
        if (pair->matches[was] == NO_MATCH && pair->old.node.gpus[was].is_card &&
            was_looked_for(pair, device)) {
            node_add_finding(report, &pair->new.node, FINDING_GPU_MISSING, HOST, HOST,
                             "the old run's %s%s%s%s%s is gone.", end_name(was).text,
                             device->pci.text[0] != '\0' ? " at " : "", device->pci.text,
                             device->name[0] != '\0' ? ", " : "", device->name);
        }
    }
}

static void report_coverage(const Pair *pair, Report *report) {
    const size_t *const counts = pair->counts;
    const Node *const node = &pair->new.node;
    if (pair->skipped > 0) {
        const Entry *const entry = pair->first_skipped;
        node_add_finding(report, node, pair->held_up > 0 ? FINDING_RUN_INCONCLUSIVE : FINDING_PATH_SKIPPED,
                         HOST, HOST, "%zu path%s had a figure and now none, such as %.300s: %s.",
                         pair->skipped, plural(pair->skipped),
                         entry_title(&pair->catalogue.kinds[entry->kind], entry).text, entry->reason);
    }
    if (counts[CHANGE_SAME] + counts[CHANGE_WORSE] + counts[CHANGE_BETTER] + counts[CHANGE_BROKEN] == 0) {
        node_add_finding(report, node, FINDING_NOTHING_COMPARED, HOST, HOST,
                         "no path has a figure in both runs.");
    } else if (counts[CHANGE_ONLY_OLD] + counts[CHANGE_ONLY_NEW] > 0) {
        node_add_finding(report, node, FINDING_UNMATCHED, HOST, HOST,
                         "only the old run has %zu path%s, and only the new one %zu.",
                         counts[CHANGE_ONLY_OLD], plural(counts[CHANGE_ONLY_OLD]), counts[CHANGE_ONLY_NEW]);
    }
}

static void conclude(Pair *pair, Report *report) {
    const Node *const node = &pair->new.node;
    match_gpus(&pair->old, &pair->new, pair->matches);
    pair->rows = json_array();
    match_entries(pair);
    report->comparison =
        json_pack("{s:s,s:O,s:O,s:o,s:o}", "mode", "pair", "old", pair->old.node.record, "new", node->record,
                  "changes", list_changes(&pair->old, &pair->new, pair->matches), "paths", pair->rows);
    report_missing_gpus(pair, report);
    lapses_report(&pair->broken, report, node, &pair->catalogue, FINDING_PATH_BROKEN, "the old");
    lapses_report(&pair->worse, report, node, &pair->catalogue, FINDING_REGRESSION, "the old");
    lapses_report(&pair->better, report, node, &pair->catalogue, FINDING_IMPROVEMENT, "the old");
    const bool is_inconclusive = node_has_verdict(node, "inconclusive");
    const bool is_as_before = strcmp(node_text(node, "codes"), node_text(&pair->old.node, "codes")) == 0 &&
                              node_has_verdict(&pair->old.node, "inconclusive");
    if (node_has_verdict(node, "fail") || (is_inconclusive && is_as_before)) {
        node_report_verdict(report, node, FINDING_OWN_VERDICT);
    } else if (is_inconclusive && pair->held_up == 0) {
        node_report_verdict(report, node, FINDING_RUN_INCONCLUSIVE);
    }
    report_coverage(pair, report);
    findings_put_in_order(report);
}

static bool read_run(const char *path, Catalogue *catalogue, Run *run, Error *error) {
    report_init(&run->report, "");
    const bool ok = node_read(path, &run->report, &run->node, error) &&
                    (run->report.comparison == NULL || saved_refuse_comparison(error));
    if (ok) {
        run->node.entries = entries_of(&run->report, catalogue);
    }
    return ok || read_failed(path, error);
}

bool compare_pair(const char *old_path, const char *new_path, double tolerance, Report *report,
                  Error *error) {
    Pair pair = {.tolerance = tolerance};
    const bool ok = read_run(old_path, &pair.catalogue, &pair.old, error) &&
                    read_run(new_path, &pair.catalogue, &pair.new, error);
    if (ok) {
        conclude(&pair, report);
    }
    Run *const runs[] = {&pair.old, &pair.new};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        node_free(&runs[i]->node);
        report_free(&runs[i]->report);
    }
    free(pair.worse.items);
    free(pair.better.items);
    free(pair.broken.items);
    catalogue_free(&pair.catalogue);
    return ok;
}
