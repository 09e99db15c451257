/* Each path's distribution over a group, and the figures that fall out of it. */
#include "compare/fleet.h"
#include "util/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From a median absolute deviation to a standard one; few values make it too small by (n - 0.8) / n. */
#define DEVIATION_SCALE 1.4826
#define DEVIATION_BIAS 0.8
/* The median gap between the best two of so many normal figures, in deviations. */
#define BEST_GAP_OF_THREE 0.70
#define BEST_GAP_OF_FOUR 0.59
/* The median strays too: its variance is this over n times a figure's. */
#define MEDIAN_VARIANCE 1.57
/* With this, normal scatter names a sound node in about one comparison of 300, once its deviation is known.
 */
#define CAUTION 20
/* Scatter that stops short, as under a link's limit, needs less room than its deviation suggests. */
#define REACH_FACTOR 2
/* No drift explains a rate this far down, and a link at half its rate must not hide in any scatter. */
#define WIDEST_RATE_BAR 0.4
/* A figure this far down fails wherever the scatter lets it be told, and is a warning elsewhere. */
#define NOTABLE_SHORTFALL 0.15
/* Two nodes have no median, and their difference scatters this much more than one does. */
#define TWO_NODE_FACTOR 1.4

typedef struct {
    uint64_t bytes; /* 0 for any */
    double demerit; /* lower is better */
    uint32_t kind;
    End places[END_COUNT];
    const Entry *entry;
    Member *member;
} Point;

/* One path across the group, best first; or all the paths of one kind and size. */
typedef struct {
    const Point *items;
    size_t count;
} Points;

/* What lies far down and yet within the scatter. */
typedef struct {
    size_t count;
    const Point *worst;
    double shortfall, bar;
} Doubts;

typedef struct {
    Fleet *fleet;
    const Group *group;
    size_t figures;
    double reaches[DRIFT_COUNT]; /* over all kinds, which is steadier than over one */
    Doubts doubts;
} Survey;

#define ORDER_BY(a, b)                                                                                       \
    if ((a) != (b))                                                                                          \
    return (a) < (b) ? -1 : 1

static int compare_kinds(const Point *a, const Point *b) {
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(a->bytes, b->bytes);
    return 0;
}

static int compare_paths(const Point *a, const Point *b) {
    ORDER_BY(compare_kinds(a, b), 0);
    for (size_t i = 0; i < END_COUNT; i++) {
        ORDER_BY(a->places[i], b->places[i]);
    }
    return 0;
}

static int by_path_and_merit(const void *a, const void *b) {
    const Point *const left = a;
    const Point *const right = b;
    ORDER_BY(compare_paths(left, right), 0);
    ORDER_BY(left->demerit, right->demerit);
    ORDER_BY(left->member, right->member);
    return 0;
}

/* Takes the leading points that are alike off `rest`. */
static Points take_alike(Points *rest, int (*compare)(const Point *, const Point *)) {
    Points alike = {rest->items, 1};
    while (alike.count < rest->count && compare(alike.items, &alike.items[alike.count]) == 0) {
        alike.count++;
    }
    *rest = (Points){rest->items + alike.count, rest->count - alike.count};
    return alike;
}

static size_t add_points(const Catalogue *catalogue, Member *member, Point *points) {
    const Entries *const entries = &member->node.entries;
    size_t count = 0;
    for (const Entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        Point point = {.bytes = entry->is_any_size ? 0 : entry->bytes,
                       .demerit = catalogue->kinds[entry->kind].is_latency ? entry->value : -entry->value,
                       .kind = entry->kind,
                       .entry = entry,
                       .member = member};
        bool counts = entry->cause == CAUSE_NONE;
        for (size_t i = 0; i < END_COUNT; i++) {
            point.places[i] = entry->ends[i] == HOST ? HOST : member->places[entry->ends[i]];
            counts = counts && point.places[i] != NO_PLACE;
        }
        if (counts) {
            points[count++] = point;
        }
    }
    return count;
}

/* Of two in the middle the better one, so that a group that is half sick is still held to its sound half. */
static const Point *median_of(Points path) {
    return &path.items[(path.count - 1) / 2];
}

static double lower_median(double *values, size_t count) {
    sort_doubles(values, count);
    return values[(count - 1) / 2];
}

static const Kind *kind_of(const Survey *survey, Points points) {
    return &survey->fleet->catalogue.kinds[points.items->kind];
}

static bool can_judge(Points path) {
    return path.count >= 2 && median_of(path)->entry->value > 0;
}

/* From the distances to the median, the best figure's first. Among three or four, one sick node would double
 * the median distance, so there it is taken from the best figure's, whose typical size in deviations is
 * known. */
static double deviation_of(double *gaps, size_t count) {
    if (count == 3 || count == 4) {
        return gaps[0] / (count == 3 ? BEST_GAP_OF_THREE : BEST_GAP_OF_FOUR);
    }
    return DEVIATION_SCALE * (double)count / ((double)count - DEVIATION_BIAS) * lower_median(gaps, count);
}

/* How far down ordinary scatter takes a figure, from all the paths in `rest` that drift alike: three nodes
 * would tell little from one. */
static double scatter_reach(const Survey *survey, Points rest, Drift drift) {
    const double tolerance = fleet_tolerance(drift, survey->fleet->tolerance);
    double *const gaps = allocate(rest.count, sizeof *gaps);
    double *deviations = NULL;
    size_t paths = 0;
    double widest = 0;
    while (rest.count > 0) {
        const Points path = take_alike(&rest, compare_paths);
        const Entry *const median = median_of(path)->entry;
        if (!can_judge(path) || median->drift != drift) {
            continue;
        }
        for (size_t i = 0; i < path.count; i++) {
            const double gap = shortfall(kind_of(survey, path), median->value, path.items[i].entry->value);
            gaps[i] = fabs(gap);
            widest = gap <= tolerance ? fmax(widest, gaps[i]) : widest;
        }
        *APPEND(deviations, paths) =
            deviation_of(gaps, path.count) * sqrt(1 + MEDIAN_VARIANCE / (double)path.count);
    }
    const double deviation = paths > 0 ? lower_median(deviations, paths) : 0;
    free(gaps);
    free(deviations);
    return fmin(deviation * sqrt(2 * log(CAUTION * (double)survey->figures)), REACH_FACTOR * widest);
}

static size_t judge_path(const Kind *kind, Points path, double bar, double tolerance, Doubts *doubts) {
    const Point *const median = median_of(path);
    size_t outliers = 0;
    for (const Point *point = path.items; point < path.items + path.count; point++) {
        const Entry *const entry = point->entry;
        const double allowance = entry->bytes != median->entry->bytes ? OTHER_SIZE_ALLOWANCE : 0;
        const double gap = shortfall(kind, median->entry->value, entry->value);
        /* A noisy run is given the benefit of half the bar. */
        const bool is_sure = shortfall(kind, median->entry->value, entry_best(kind, entry)) > bar / 2;
        if (gap > bar + allowance && is_sure) {
            Lapses *const lapses = &point->member->lapses;
            *APPEND(lapses->items, lapses->count) =
                (Lapse){entry, median->entry, &median->member->node, gap, HOST};
            outliers++;
        } else if (gap > fmax(tolerance, NOTABLE_SHORTFALL) + allowance) {
            *doubts = gap > doubts->shortfall ? (Doubts){doubts->count, point, gap, bar} : *doubts;
            doubts->count++;
        }
    }
    return outliers;
}

static double quantile(const Kind *kind, Points path, double share) {
    const size_t rank = (size_t)lround(share * (double)(path.count - 1));
    return path.items[kind->is_latency ? rank : path.count - 1 - rank].entry->value;
}

static json_t *describe_path(const Kind *kind, Points path, const Group *group) {
    Entry typical = *median_of(path)->entry;
    memcpy(typical.ends, path.items->places, sizeof typical.ends);
    json_t *const row = entry_to_json(kind, &typical);
    if (typical.is_detour) {
        json_put_text(row, "route", route_names[ROUTE_STAGED]);
    }
    json_put_integer(row, "group", group->id);
    json_put_text(row, "kind", entry_kind_title(kind, &typical).text);
    json_put_integer(row, "nodes", (int64_t)path.count);
    json_put_real(row, "minimum", quantile(kind, path, 0));
    json_put_real(row, "p5", quantile(kind, path, 0.05));
    json_put_real(row, "median", typical.value);
    json_put_real(row, "p95", quantile(kind, path, 0.95));
    json_put_real(row, "maximum", quantile(kind, path, 1));
    return row;
}

static void judge_kind(Survey *survey, Points rest) {
    const Kind *const kind = kind_of(survey, rest);
    Points others = rest;
    const Drift drift = median_of(take_alike(&others, compare_paths))->entry->drift;
    double reach = fmax(scatter_reach(survey, rest, drift), survey->reaches[drift]);
    reach = kind->is_latency ? reach : fmin(reach, WIDEST_RATE_BAR);
    while (rest.count > 0) {
        const Points path = take_alike(&rest, compare_paths);
        json_t *const row = describe_path(kind, path, survey->group);
        size_t outliers = 0;
        if (can_judge(path)) {
            const double tolerance = fleet_tolerance(median_of(path)->entry->drift, survey->fleet->tolerance);
            const double bar = fmax(tolerance * (path.count == 2 ? TWO_NODE_FACTOR : 1), reach);
            json_put_real(row, "tolerance", 100 * bar);
            outliers = judge_path(kind, path, bar, tolerance, &survey->doubts);
            for (size_t i = 0; i < path.count; i++) {
                path.items[i].member->was_compared = true;
            }
        }
        json_put_integer(row, "outliers", (int64_t)outliers);
        json_array_append_new(json_array_at(survey->fleet->report->comparison, "paths"), row);
    }
}

static void report_doubts(Fleet *fleet, const Group *group, const Doubts *doubts) {
    const Entry *const entry = doubts->worst->entry;
    node_add_finding(fleet->report, &doubts->worst->member->node, FINDING_WIDE_SCATTER,
                     entry->ends[END_INITIATOR], HOST,
                     "%.300s is %.0f%% worse than the median, which the scatter of group %u, or of its own "
                     "samples, may explain; the bar is %.0f%%. The group has %zu such figure%s.",
                     entry_title(&fleet->catalogue.kinds[entry->kind], entry).text, 100 * doubts->shortfall,
                     group->id, 100 * doubts->bar, doubts->count, plural(doubts->count));
}

void fleet_find_outliers(Fleet *fleet, const Group *group) {
    size_t room = 0;
    for (size_t i = 0; i < group->count; i++) {
        room += group->members[i]->node.entries.count;
    }
    Point *const points = allocate(room, sizeof *points);
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        count += add_points(&fleet->catalogue, group->members[i], points + count);
    }
    qsort(points, count, sizeof *points, by_path_and_merit);
    Survey survey = {.fleet = fleet, .group = group, .figures = MAX(count, 1)};
    for (Drift drift = 0; drift < DRIFT_COUNT; drift++) {
        survey.reaches[drift] = scatter_reach(&survey, (Points){points, count}, drift);
    }
    for (Points rest = {points, count}; rest.count > 0;) {
        judge_kind(&survey, take_alike(&rest, compare_kinds));
    }
    if (survey.doubts.worst != NULL) {
        report_doubts(fleet, group, &survey.doubts);
    }
    free(points);
}
