/* Works out each path's distribution over a group, and finds the figures that fall out of it. */
#include "compare/fleet.h"
#include "compare/tolerance.h"

#include <math.h>
#include <stdlib.h>

/* Converts a median absolute deviation to a standard one. With n values it is low by (n - 0.8) / n. */
#define DEVIATION_SCALE 1.4826
#define DEVIATION_BIAS 0.8
/* The median gap between the best two of so many normal figures, in deviations. */
#define BEST_GAP_OF_THREE 0.70
#define BEST_GAP_OF_FOUR 0.59
/* The median of n figures scatters too. Its variance is a single figure's times this, over n. */
#define MEDIAN_VARIANCE 1.57
/* The bar is how far below the median a figure must lie to be an outlier. This widens it so that known,
 * normal scatter names a sound node in about one comparison of 300. */
#define FALSE_ALARM_ODDS 20
/* Bounded scatter, as under a link's limit, needs less room than its standard deviation suggests. So the
 * spread is at most this many times the widest gap of a sound figure. */
#define WIDEST_GAP_FACTOR 2
/* No drift explains a rate this far down, and a link at half its rate must not hide in any scatter. */
#define WIDEST_RATE_BAR 0.4
/* A figure this far down is a warning even where the scatter is too wide to call it an outlier. */
#define NOTABLE_SHORTFALL 0.15
/* Two nodes have no median, and their difference scatters this much more than one does. */
#define TWO_NODE_FACTOR 1.4

/* One member's figure. It repeats the sort keys, so that sorting millions does not follow pointers. */
typedef struct {
    uint32_t kind;
    uint32_t places; /* its GPUs' places in the group, as the digits of one number */
    uint64_t bytes;  /* 0 for any */
    double rank;     /* lower is better */
    const Entry *entry;
    FleetMember *member;
} FleetPoint;

/* One path across the group, best first; or all the paths of one kind and size. */
typedef struct {
    const FleetPoint *items;
    size_t count;
} FleetPoints;

/* The figures that lie far down, and yet within the scatter. */
typedef struct {
    size_t count;
    FleetPoint worst;
    double shortfall, bar;
} Borderline;

/* The scatter of several paths, pooled because one path of three nodes tells little. */
typedef struct {
    double *deviations;
    size_t paths;
    double widest; /* gap of a figure within the tolerance */
} Scatter;

typedef struct {
    Fleet *fleet;
    const FleetGroup *group;
    size_t figures;
    double spreads[TOLERANCE_COUNT]; /* over all kinds of a class, which is steadier than over one */
    Borderline borderline;
} GroupStats;

static int compare_kinds(const FleetPoint *a, const FleetPoint *b) {
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(a->bytes, b->bytes);
    return 0;
}

static int compare_paths(const FleetPoint *a, const FleetPoint *b) {
    ORDER_BY(compare_kinds(a, b), 0);
    ORDER_BY(a->places, b->places);
    return 0;
}

static int by_path_and_rank(const void *a, const void *b) {
    const FleetPoint *const left = a;
    const FleetPoint *const right = b;
    ORDER_BY(compare_paths(left, right), 0);
    ORDER_BY(left->rank, right->rank);
    ORDER_BY(left->member, right->member);
    return 0;
}

/* Takes the leading points that are alike off `rest`. */
static FleetPoints take_alike(FleetPoints *rest, int (*compare)(const FleetPoint *, const FleetPoint *)) {
    FleetPoints alike = {rest->items, 1};
    while (alike.count < rest->count && compare(alike.items, &alike.items[alike.count]) == 0) {
        alike.count++;
    }
    *rest = (FleetPoints){rest->items + alike.count, rest->count - alike.count};
    return alike;
}

/* The place of the first entry of that kind or a later one. */
static size_t first_of_kind(const Entries *entries, uint32_t kind) {
    size_t low = 0;
    for (size_t high = entries->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (entries->items[middle].kind->order < kind) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Entries entries_of_kind(const FleetMember *member, uint32_t kind) {
    const Entries *const all = &member->node.entries;
    const size_t first = first_of_kind(all, kind);
    return (Entries){all->items + first, first_of_kind(all, kind + 1) - first};
}

static size_t add_points(FleetMember *member, uint32_t kind, FleetPoint *points) {
    const Entries entries = entries_of_kind(member, kind);
    size_t count = 0;
    FOR_EACH(entry, entries.items, entries.count) {
        Entry placed = *entry;
        if (entry->cause != CAUSE_NONE || entry->kind->is_unknown ||
            !entry_renumber(&placed, member->places)) {
            continue;
        }
        uint32_t places = 0;
        FOR_EACH(endpoint, placed.endpoints, ENTRY_ENDPOINTS) {
            places = places * (1 + DEVICE_MAX) + (is_gpu(*endpoint) ? 1 + endpoint->index : 0);
        }
        points[count++] = (FleetPoint){.kind = entry->kind->order,
                                       .places = places,
                                       .bytes = entry->is_any_size ? 0 : entry->bytes,
                                       .rank = entry->kind->higher_is_better ? -entry->value : entry->value,
                                       .entry = entry,
                                       .member = member};
    }
    return count;
}

/* A large fleet's points would take half as much memory as its entries, so each kind's are made in turn. The
 * caller frees them. */
static FleetPoint *sorted_points(const FleetGroup *group, uint32_t kind, size_t *count) {
    size_t room = 0;
    FOR_EACH(member, group->members, group->count) {
        room += entries_of_kind(*member, kind).count;
    }
    FleetPoint *const points = allocate(room, sizeof *points);
    *count = 0;
    FOR_EACH(member, group->members, group->count) {
        *count += add_points(*member, kind, points + *count);
    }
    qsort(points, *count, sizeof *points, by_path_and_rank);
    return points;
}

/* Takes the better of two in the middle, so that a group that is half faulty is held to its sound half. */
static const FleetPoint *median_of(FleetPoints path) {
    return &path.items[(path.count - 1) / 2];
}

static double lower_median(double *values, size_t count) {
    sort_doubles(values, count);
    return values[(count - 1) / 2];
}

static bool can_judge(FleetPoints path) {
    return path.count >= 2 && median_of(path)->entry->value > 0;
}

/* Estimates the standard deviation from the gaps to the median, which start with the best figure's. Among
 * three or four nodes, one faulty node would double the median gap, so only the best figure's gap is used
 * there. */
static double deviation_of(double *gaps, size_t count) {
    if (count == 3 || count == 4) {
        return gaps[0] / (count == 3 ? BEST_GAP_OF_THREE : BEST_GAP_OF_FOUR);
    }
    return DEVIATION_SCALE * (double)count / ((double)count - DEVIATION_BIAS) * lower_median(gaps, count);
}

/* Adds each path to the scatter of its class. */
static void add_scatter(const GroupStats *stats, FleetPoints rest, Scatter scatters[TOLERANCE_COUNT]) {
    double *const gaps = allocate(rest.count, sizeof *gaps);
    while (rest.count > 0) {
        const FleetPoints path = take_alike(&rest, compare_paths);
        const Entry *const median = median_of(path)->entry;
        if (!can_judge(path)) {
            continue;
        }
        const double tolerance = fleet_tolerance(median->tolerance, stats->fleet->tolerance);
        Scatter *const scatter = &scatters[median->tolerance];
        for (size_t i = 0; i < path.count; i++) {
            const double gap = shortfall(median->kind, median->value, path.items[i].entry->value);
            gaps[i] = fabs(gap);
            scatter->widest = gap <= tolerance ? fmax(scatter->widest, gaps[i]) : scatter->widest;
        }
        *APPEND(scatter->deviations, scatter->paths) =
            deviation_of(gaps, path.count) * sqrt(1 + MEDIAN_VARIANCE / (double)path.count);
    }
    free(gaps);
}

/* How far down ordinary scatter takes a figure of each class. Frees the scatters. */
static void find_spreads(const GroupStats *stats, Scatter scatters[TOLERANCE_COUNT],
                         double spreads[TOLERANCE_COUNT]) {
    for (size_t i = 0; i < TOLERANCE_COUNT; i++) {
        const Scatter *const scatter = &scatters[i];
        const double deviation = scatter->paths > 0 ? lower_median(scatter->deviations, scatter->paths) : 0;
        spreads[i] = fmin(deviation * sqrt(2 * log(FALSE_ALARM_ODDS * (double)MAX(stats->figures, 1))),
                          WIDEST_GAP_FACTOR * scatter->widest);
        free(scatter->deviations);
    }
}

static uint32_t judge_path(FleetPoints path, double bar, double tolerance, Borderline *borderline) {
    const FleetPoint *const median = median_of(path);
    uint32_t outliers = 0;
    FOR_EACH(point, path.items, path.count) {
        const Entry *const entry = point->entry;
        const double allowance = entry->bytes != median->entry->bytes ? OTHER_SIZE_ALLOWANCE : 0;
        const double gap = shortfall(entry->kind, median->entry->value, entry->value);
        /* The whole interval must be worse by half the bar, so that a noisy run is not an outlier. */
        const bool is_sure = shortfall(entry->kind, median->entry->value, entry_best(entry)) > bar / 2;
        if (gap > bar + allowance && is_sure) {
            Deviations *const list = &point->member->outliers;
            *APPEND(list->items, list->count) =
                (Deviation){entry, median->entry, &median->member->node, gap, NO_ENDPOINT};
            outliers++;
        } else if (gap > fmax(tolerance, NOTABLE_SHORTFALL) + allowance) {
            *borderline =
                gap > borderline->shortfall ? (Borderline){borderline->count, *point, gap, bar} : *borderline;
            borderline->count++;
        }
    }
    return outliers;
}

static ComparedPath *add_row(const GroupStats *stats, FleetPoints path) {
    static const double shares[QUANTILE_COUNT] = {0, 0.05, 0.5, 0.95, 1};
    Entry typical = *median_of(path)->entry;
    entry_renumber(&typical, median_of(path)->member->places);
    ComparedPath *const row = comparison_add_path(&stats->fleet->report->comparison, &typical);
    if (typical.is_detour) {
        json_put_text(row->identity, "route", route_names[ROUTE_STAGED]);
    }
    row->group = stats->group->id;
    row->kind = text_copy(entry_kind_title(&typical).text);
    row->nodes = (uint32_t)path.count;
    for (size_t i = 0; i < QUANTILE_COUNT; i++) {
        const size_t below = (size_t)lround(shares[i] * (double)(path.count - 1));
        const Entry *const entry =
            path.items[typical.kind->higher_is_better ? path.count - 1 - below : below].entry;
        row->quantiles[i] = round_figure(i == QUANTILE_MEDIAN ? typical.value : entry->value);
    }
    return row;
}

static void judge_kind(GroupStats *stats, FleetPoints rest) {
    FleetPoints others = rest;
    const Entry *const first = median_of(take_alike(&others, compare_paths))->entry;
    Scatter scatters[TOLERANCE_COUNT] = {0};
    double spreads[TOLERANCE_COUNT];
    add_scatter(stats, rest, scatters);
    find_spreads(stats, scatters, spreads);
    double spread = fmax(spreads[first->tolerance], stats->spreads[first->tolerance]);
    spread = first->kind->higher_is_better ? fmin(spread, WIDEST_RATE_BAR) : spread;
    while (rest.count > 0) {
        const FleetPoints path = take_alike(&rest, compare_paths);
        ComparedPath *const row = add_row(stats, path);
        if (!can_judge(path)) {
            continue;
        }
        const double tolerance = fleet_tolerance(median_of(path)->entry->tolerance, stats->fleet->tolerance);
        const double bar = fmax(tolerance * (path.count == 2 ? TWO_NODE_FACTOR : 1), spread);
        row->tolerance = round_figure(100 * bar);
        row->outliers = judge_path(path, bar, tolerance, &stats->borderline);
        FOR_EACH(point, path.items, path.count) {
            point->member->was_compared = true;
        }
    }
}

static void report_borderline(Fleet *fleet, const FleetGroup *group, const Borderline *borderline) {
    const Entry *const entry = borderline->worst.entry;
    node_add_finding(fleet->report, &borderline->worst.member->node, FINDING_WIDE_SCATTER,
                     entry->endpoints[entry->kind->is_transfer ? ENTRY_INITIATOR : 0], NO_ENDPOINT,
                     "%s is %.0f%% worse than the median, which the scatter of group %u, or of its own "
                     "samples, may explain; the bar is %.0f%%. The group has %zu such figure%s.",
                     entry_title(entry).text, 100 * borderline->shortfall, group->id, 100 * borderline->bar,
                     borderline->count, plural(borderline->count));
}

void fleet_find_outliers(Fleet *fleet, const FleetGroup *group) {
    GroupStats stats = {.fleet = fleet, .group = group};
    Scatter scatters[TOLERANCE_COUNT] = {0};
    size_t count = 0;
    for (uint32_t kind = 0; kind < fleet->kinds.count; kind++) {
        FleetPoint *const points = sorted_points(group, kind, &count);
        add_scatter(&stats, (FleetPoints){points, count}, scatters);
        stats.figures += count;
        free(points);
    }
    find_spreads(&stats, scatters, stats.spreads);
    for (uint32_t kind = 0; kind < fleet->kinds.count; kind++) {
        FleetPoint *const points = sorted_points(group, kind, &count);
        for (FleetPoints rest = {points, count}; rest.count > 0;) {
            judge_kind(&stats, take_alike(&rest, compare_kinds));
        }
        free(points);
    }
    if (stats.borderline.worst.entry != NULL) {
        report_borderline(fleet, group, &stats.borderline);
    }
}
