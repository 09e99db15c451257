/* gpu_bandwidth_bonanza's list, chart, matrices and CSV. */
#include "compat/bonanza/bonanza.h"

#include "model/result_lookup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHART_ROWS 10

static const Api running_order[] = {API_VULKAN, API_D3D12, API_CUDA, API_CPU};

static const char *title_of(Api api) {
    return api == API_CPU ? "System memory" : api_titles[api];
}

static Label name_of(size_t index) {
    return index == 0 ? label("host") : label("dev %zu", index - 1);
}

static const Result *cell_of(const DeviceOrder *order, Api api, size_t from, size_t to) {
    const TransferResult *const cell =
        matrix_cell(order->report, api, order->endpoints[from], order->endpoints[to], NO_NODE);
    return cell != NULL ? &cell->base : NULL;
}

/* GiB/s, or NAN. */
static double rate_of(const DeviceOrder *order, Api api, size_t from, size_t to) {
    const Result *const cell = cell_of(order, api, from, to);
    return cell != NULL ? cell->summary.median * GIGA / (double)GIB : NAN;
}

/* The number of rows and of columns in the API's matrix; 0 if the API did not run. */
static size_t side_of(const DeviceOrder *order, Api api) {
    return cell_of(order, api, 0, 0) == NULL ? 0 : api == API_CPU ? 1 : order->count;
}

void bonanza_print_section(const char *title) {
    printf("\n════╡%s╞════\n", title);
}

static void print_path(const DeviceOrder *order, Api api, size_t from, size_t to) {
    const Result *const cell = cell_of(order, api, from, to);
    if (cell == NULL) {
        return;
    }
    printf("%s transfer %-5s -> %-5s | ", title_of(api), name_of(from).text, name_of(to).text);
    if (result_is_ok(cell)) {
        printf("%7.3f GiB/s.\n", rate_of(order, api, from, to));
    } else {
        printf("%s: %s.\n",
               cell->cause == CAUSE_CORRUPT ? "reported data corruption" : cause_status(cell->cause),
               cell->reason);
    }
}

typedef struct {
    Label name;
    size_t from, to;
} BarGroup;

static int compare_groups(const void *a, const void *b) {
    return strcmp(((const BarGroup *)a)->name.text, ((const BarGroup *)b)->name.text);
}

static Label short_name(size_t index) {
    return index == 0 ? label("h") : label("%zu", index - 1);
}

static void print_bars(const DeviceOrder *order, const BarGroup *groups, size_t count, double largest) {
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const bool has_d3d12 = order->report->sources[API_D3D12].tried;
    const Api apis[] = {API_CUDA, has_d3d12 ? API_D3D12 : API_VULKAN, API_VULKAN};
    const size_t bars = has_d3d12 ? 3 : 2; /* a missing rate is NAN, which fmax below turns into no bar */
    const double step = ceil(largest / CHART_ROWS);
    for (int row = CHART_ROWS; row > 0; row--) {
        printf("%10s │", row % 2 == 0 ? label("%.0f GiB/s", row * step).text : "");
        FOR_EACH(group, groups, count) {
            putchar(' ');
            FOR_EACH(api, apis, bars) {
                const double filled =
                    round((rate_of(order, *api, group->from, group->to) / step - (row - 1)) * 8);
                fputs(eighths[(size_t)fmin(fmax(filled, 0), 8)], stdout);
            }
            printf("%*s", (int)(strlen(group->name.text) - bars), "");
        }
        putchar('\n');
    }
    printf("%12s", "");
    for (size_t i = 0; i < count; i++) {
        printf(" %s", groups[i].name.text);
    }
    const char *const more = has_d3d12 ? "───────────────" : "";
    printf("\n┌───────────────────────────%s┐\n│ left: CUDA  %sright: Vulkan "
           "│\n└───────────────────────────%s┘\n",
           more, has_d3d12 ? "middle: D3D12  " : "", more);
}

static void print_chart(const DeviceOrder *order) {
    BarGroup *const groups = allocate(order->count * order->count, sizeof *groups);
    size_t count = 0;
    double largest = 0;
    for (size_t from = 0; from < order->count; from++) {
        for (size_t to = 0; to < order->count; to++) {
            if (from != to) {
                groups[count++] =
                    (BarGroup){label("%s>%s", short_name(from).text, short_name(to).text), from, to};
                for (Api api = 0; api < API_CPU; api++) {
                    largest = fmax(largest, rate_of(order, api, from, to));
                }
            }
        }
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    if (largest > 0) {
        print_bars(order, groups, count, largest);
    }
    free(groups);
}

static void print_rule(size_t side, const char *left, const char *middle, const char *right) {
    printf("%s─────────", left);
    for (size_t i = 0; i < side; i++) {
        printf("%s──────────────", middle);
    }
    puts(right);
}

static void print_matrix(const DeviceOrder *order, Api api) {
    const size_t side = side_of(order, api);
    printf("\n%s transfer speed results\n", title_of(api));
    print_rule(side, "┌", "┬", "┐");
    printf("│ from\\to ");
    for (size_t to = 0; to < side; to++) {
        printf("│ %12s ", name_of(to).text);
    }
    puts("│");
    print_rule(side, "├", "┼", "┤");
    for (size_t from = 0; from < side; from++) {
        printf("│ %-7s ", name_of(from).text);
        for (size_t to = 0; to < side; to++) {
            const double rate = rate_of(order, api, from, to);
            printf("│ %12s ", isnan(rate) ? "N/A" : label("%5.1f GiB/s", rate).text);
        }
        puts("│");
    }
    print_rule(side, "└", "┴", "┘");
    FOR_EACH(symmetry, order->report->symmetries, order->report->symmetry_count) {
        if (symmetry->api == api) {
            printf("%s transfer speed symmetry rating (lower is better): %.2f\n", title_of(api),
                   symmetry->rating);
        }
    }
}

void bonanza_print_results(const DeviceOrder *order) {
    bonanza_print_section("Benchmarks");
    FOR_EACH(api, running_order, COUNT_OF(running_order)) {
        print_path(order, *api, 0, 0);
        for (size_t from = 1; from < side_of(order, *api); from++) {
            for (size_t to = 0; to < order->count; to++) {
                print_path(order, *api, from, to);
            }
            print_path(order, *api, 0, from);
        }
    }
    bonanza_print_section("Results");
    print_chart(order);
    FOR_EACH(api, running_order, COUNT_OF(running_order)) {
        if (side_of(order, *api) > 0) {
            print_matrix(order, *api);
        }
    }
}

void bonanza_write_csv(FILE *stream, const void *order) {
    for (size_t i = 0; i < COUNT_OF(running_order); i++) {
        const Api api = running_order[i];
        const size_t side = side_of(order, api);
        if (side == 0) {
            continue;
        }
        fprintf(stream, "%s\nfrom\\to", title_of(api));
        for (size_t to = 0; to < side; to++) {
            fprintf(stream, ",%s", name_of(to).text);
        }
        for (size_t from = 0; from < side; from++) {
            fprintf(stream, "\n%s", name_of(from).text);
            for (size_t to = 0; to < side; to++) {
                const double rate = rate_of(order, api, from, to);
                fprintf(stream, ",%s", isnan(rate) ? "" : label("%g", rate).text);
            }
        }
        fputc('\n', stream);
    }
}
