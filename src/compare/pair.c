/* Compares an old run with a new one. */
#include "compare/changes.h"
#include "compare/compare.h"
#include "compare/deviations.h"
#include "compare/tolerance.h"
#include "import/import.h"
#include "model/report_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Report *report;
    double tolerance;
    KindIndex kinds;
    PairedRun old, new;
    size_t counts[CHANGE_COUNT];
    Deviations worse, better, broken;
    /* Of the paths that had a figure, and are now skipped. */
    const Entry *first_skipped;
    size_t skipped;
    bool any_held_up; /* by a busy GPU, or for want of time or room */
} RunPair;

static void set_figure(PathFigure *figure, const Entry *entry) {
    figure->status = text_copy(cause_status(entry->cause));
    figure->route = entry->is_detour ? text_copy(route_names[ROUTE_STAGED]) : no_text;
    figure->bytes = entry->bytes;
    if (entry->cause == CAUSE_NONE) {
        figure->value = round_figure(entry->value);
        figure->low = round_figure(entry->low);
        figure->high = round_figure(entry->high);
    }
}

static bool is_clearly_worse(const Entry *entry, const Entry *than, double tolerance) {
    return shortfall(entry->kind, than->value, entry->value) > tolerance &&
           shortfall(entry->kind, entry_worst(than), entry_best(entry)) > 0;
}

static void add_deviation(const RunPair *pair, Deviations *list, const Entry *was, const Entry *is,
                          double by) {
    *APPEND(list->items, list->count) = (Deviation){is, was, &pair->old.node, by, NO_ENDPOINT};
}

static Change judge_figures(RunPair *pair, const Entry *was, const Entry *is, ComparedPath *row) {
    const double tolerance = fmax(pair_tolerance(was->tolerance, pair->tolerance),
                                  pair_tolerance(is->tolerance, pair->tolerance)) +
                             (was->bytes != is->bytes ? OTHER_SIZE_ALLOWANCE : 0);
    row->percent = was->value > 0 ? round_figure(100 * (is->value / was->value - 1)) : NAN;
    row->tolerance = round_figure(100 * tolerance);
    if (is_clearly_worse(is, was, tolerance)) {
        add_deviation(pair, &pair->worse, was, is, shortfall(is->kind, was->value, is->value));
        return CHANGE_WORSE;
    }
    /* A gain is measured against the new figure, so that swapping the files swaps worse and better. */
    if (is_clearly_worse(was, is, tolerance)) {
        add_deviation(pair, &pair->better, was, is, shortfall(is->kind, is->value, was->value));
        return CHANGE_BETTER;
    }
    return CHANGE_SAME;
}

static Change judge_entries(RunPair *pair, const Entry *was, const Entry *is, ComparedPath *row) {
    if (was == NULL || is == NULL) {
        return is == NULL ? CHANGE_ONLY_OLD : CHANGE_ONLY_NEW;
    }
    if (was->cause != CAUSE_NONE) {
        return cause_is_fault(was->cause) && is->cause == CAUSE_NONE ? CHANGE_MENDED : CHANGE_UNMEASURED;
    }
    if (is->cause == CAUSE_NONE) {
        return is->kind->is_unknown ? CHANGE_UNMEASURED : judge_figures(pair, was, is, row);
    }
    if (cause_is_fault(is->cause)) {
        /* Corruption ranks first, so that the finding names it. */
        add_deviation(pair, &pair->broken, was, is, is->cause == CAUSE_CORRUPT);
        return CHANGE_BROKEN;
    }
    pair->first_skipped = pair->skipped++ == 0 ? is : pair->first_skipped;
    pair->any_held_up |= is->cause != CAUSE_UNSUPPORTED;
    return CHANGE_UNMEASURED;
}

static void add_row(RunPair *pair, const Entry *was, const Entry *is) {
    ComparedPath *const row = comparison_add_path(&pair->report->comparison, is != NULL ? is : was);
    if (was != NULL) {
        set_figure(&row->old, was);
    }
    if (is != NULL) {
        set_figure(&row->new, is);
        row->new_reason = is->cause != CAUSE_NONE ? text_copy(is->reason) : no_text;
    }
    row->outcome = judge_entries(pair, was, is, row);
    pair->counts[row->outcome]++;
}

/* The old entry for a new one: of the same size, or else of any size if that does not matter. */
static const Entry *find_old_entry(const RunPair *pair, const Entry *is) {
    const Entries *const old = &pair->old.node.entries;
    Entry wanted = *is;
    if (!entry_renumber(&wanted, pair->new.matches)) {
        return NULL;
    }
    const Entry *const exact = bsearch(&wanted, old->items, old->count, sizeof wanted, entry_compare);
    if (exact != NULL) {
        return exact;
    }
    const Entry *const other = bsearch(&wanted, old->items, old->count, sizeof wanted, entry_compare_series);
    return other != NULL && other->is_any_size && is->is_any_size ? other : NULL;
}

static void match_entries(RunPair *pair) {
    const Entries *const old = &pair->old.node.entries;
    bool *const matched = allocate(old->count, sizeof *matched);
    FOR_EACH(is, pair->new.node.entries.items, pair->new.node.entries.count) {
        const Entry *const was = find_old_entry(pair, is);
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

/* Whether the new run would have listed that GPU, had it been there. */
static bool was_looked_for(const RunPair *pair, const Device *device) {
    const Report *const new = &pair->new.report;
    if (report_is_imported(new)) {
        return strcmp(new->origin, pair->old.report.origin) == 0;
    }
    bool tried = false;
    for (Api api = 0; api < API_CPU; api++) {
        tried = tried || (device_has_api(device, api) && new->sources[api].tried);
    }
    return tried;
}

static void report_missing_gpus(const RunPair *pair) {
    FOR_EACH_DEVICE(device, &pair->old.report) {
        const uint32_t index = device->id.index;
        if (!is_gpu(pair->old.matches[index]) && pair->old.node.gpus[index].is_card &&
            was_looked_for(pair, device)) {
            node_add_finding(pair->report, &pair->new.node, FINDING_GPU_MISSING, NO_ENDPOINT, NO_ENDPOINT,
                             "the old run's %s%s%s%s%s is gone.", endpoint_name(device->id).text,
                             device->pci.text[0] != '\0' ? " at " : "", device->pci.text,
                             device->name[0] != '\0' ? ", " : "", device->name);
        }
    }
}

/* A run that is inconclusive for the same reasons as the old one has not changed, so it gets a warning. */
static void report_own_verdict(const RunPair *pair) {
    const ComparedRun *const was = &pair->old.node.run;
    const ComparedRun *const is = &pair->new.node.run;
    const bool is_as_before = was->verdict == is->verdict && strcmp(was->codes, is->codes) == 0;
    if (is->verdict == VERDICT_FAIL || (is->verdict == VERDICT_INCONCLUSIVE && is_as_before)) {
        node_report_verdict(pair->report, &pair->new.node, FINDING_OWN_VERDICT);
    } else if (is->verdict == VERDICT_INCONCLUSIVE && !pair->any_held_up) {
        node_report_verdict(pair->report, &pair->new.node, FINDING_RUN_INCONCLUSIVE);
    }
}

static void report_coverage(const RunPair *pair) {
    const size_t *const counts = pair->counts;
    const Node *const node = &pair->new.node;
    if (pair->skipped > 0) {
        node_add_finding(
            pair->report, node, pair->any_held_up ? FINDING_RUN_INCONCLUSIVE : FINDING_PATH_SKIPPED,
            NO_ENDPOINT, NO_ENDPOINT, "%zu path%s had a figure and now none, such as %s: %s.", pair->skipped,
            plural(pair->skipped), entry_title(pair->first_skipped).text, pair->first_skipped->reason);
    }
    if (counts[CHANGE_SAME] + counts[CHANGE_WORSE] + counts[CHANGE_BETTER] + counts[CHANGE_BROKEN] == 0) {
        node_add_finding(pair->report, node, FINDING_NOTHING_COMPARED, NO_ENDPOINT, NO_ENDPOINT,
                         "no path has a figure in both runs.");
    } else if (counts[CHANGE_ONLY_OLD] + counts[CHANGE_ONLY_NEW] > 0) {
        const size_t old = counts[CHANGE_ONLY_OLD];
        const size_t new = counts[CHANGE_ONLY_NEW];
        const size_t first = old > 0 ? old : new;
        node_add_finding(pair->report, node, FINDING_UNMATCHED, NO_ENDPOINT, NO_ENDPOINT,
                         "%zu %s only in the %s run%s.", first, first == 1 ? "path is" : "paths are",
                         old > 0 ? "old" : "new",
                         old > 0 && new > 0 ? label(", and %zu only in the new one", new).text : "");
    }
    kind_index_report_unknown(&pair->kinds, pair->report);
}

static void compare_runs(RunPair *pair) {
    Report *const report = pair->report;
    report->comparison.mode = COMPARISON_PAIR;
    match_gpus(&pair->old, &pair->new);
    list_changes(&pair->old, &pair->new, &report->comparison);
    match_entries(pair);
    report_missing_gpus(pair);
    deviations_report(&pair->broken, report, &pair->new.node, FINDING_PATH_BROKEN, "the old");
    deviations_report(&pair->worse, report, &pair->new.node, FINDING_REGRESSION, "the old");
    deviations_report(&pair->better, report, &pair->new.node, FINDING_IMPROVEMENT, "the old");
    report_own_verdict(pair);
    report_coverage(pair);
    report_sort_findings(report);
    node_hand_over_run(&pair->old.node, &report->comparison.old);
    node_hand_over_run(&pair->new.node, &report->comparison.new);
}

static bool read_run(const char *path, KindIndex *kinds, PairedRun *run, Error *error) {
    const bool ok = node_read(path, &run->report, &run->node, error) &&
                    (!report_is_comparison(&run->report) || refuse_comparison(error));
    if (ok) {
        run->node.entries = entries_of(&run->report, kinds);
    }
    return ok || read_failed(path, error);
}

static void free_run(PairedRun *run) {
    node_free(&run->node);
    report_free(&run->report);
}

bool compare_pair(const char *old_path, const char *new_path, double tolerance, Report *report,
                  Error *error) {
    RunPair pair = {.report = report, .tolerance = tolerance};
    report_init(&pair.old.report, "");
    report_init(&pair.new.report, "");
    const bool ok = read_run(old_path, &pair.kinds, &pair.old, error) &&
                    read_run(new_path, &pair.kinds, &pair.new, error);
    if (ok) {
        compare_runs(&pair);
    }
    free_run(&pair.new);
    free_run(&pair.old);
    free(pair.worse.items);
    free(pair.better.items);
    free(pair.broken.items);
    kind_index_free(&pair.kinds);
    return ok;
}
