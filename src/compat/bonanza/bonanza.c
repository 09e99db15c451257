/* gpu_bandwidth_bonanza: its run, and its list of devices. */
#include "compat/bonanza/bonanza.h"

#include "bench/transfer/paths.h"
#include "compat/compat_session.h"
#include "compat/tools.h"
#include "health/judge.h"
#include "os/file.h"
#include "render/text/text.h"
#include "version.h"

#include <string.h>

/* The original's default; busmeter uses less where less fills the path. */
#define LARGEST_DEFAULT_BYTES (256 * MIB)

static void print_devices(const DeviceOrder *order, Api api, bool memory_types) {
    const Report *const report = order->report;
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section(api_titles[api]);
    if (report->sources[api].error.cause != CAUSE_NONE) {
        printf("Skipped: %s\n", clean_name(report->sources[api].error.text).text);
    }
    for (End end = 0, selected = 0; end < (End)report->device_count;
         selected += report->devices[end++].selected) {
        const Device *const device = &report->devices[end];
        if (device->index[api] == NOT_LISTED) {
            continue;
        }
        const json_t *const d3d12 = json_object_get(device->details, "d3d12");
        if (api == API_D3D12) {
            printf("Adapter %d: %s, node %d of %d", (int)json_get_integer(d3d12, "adapter"),
                   clean_name(device->name).text, (int)json_get_integer(d3d12, "node"),
                   (int)json_get_integer(d3d12, "nodes"));
        } else {
            printf("%s %d: %s, UUID %s", api == API_VULKAN ? "Device group" : "Device",
                   api == API_VULKAN ? device->vulkan_group : device->index[api],
                   clean_name(device->name).text, device->uuid);
        }
        printf("%s%s%s\n", device->luid[0] != '\0' ? ", LUID " : "", device->luid,
               device->selected ? label(", selected as dev %d", selected).text : "");
        if (memory_types && api == API_VULKAN) {
            text_vulkan_memory(&page, end, "  ");
        }
    }
}

static void print_management(const Report *report) {
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section("NVML");
    for (End end = 0; end < (End)report->device_count; end++) {
        if (json_object_get(report->devices[end].details, "nvml") != NULL) {
            text_device(&page, end);
        }
    }
}

static bool measure(CompatSession *compat, const BonanzaOptions *options, Error *error) {
    Report *const report = &compat->report;
    request_select_devices(&options->request, report);
    compat->plan.largest_default = LARGEST_DEFAULT_BYTES;
    plan_wishes(&compat->plan, &options->request);
    compat->near_gpus = true;
    for (size_t i = 0; i < report->result_count; i++) {
        compat_place(compat, &report->results[i].path.flow);
    }
    compat_measure(compat);
    judge(report, NULL);

    DeviceOrder order = {.report = report, .ends = {HOST}, .count = 1};
    for (End end = 0; end < (End)report->device_count; end++) {
        if (report->devices[end].selected) {
            order.ends[order.count++] = end;
        }
    }
    const bool saved =
        options->output == NULL || os_write_file(options->output, bonanza_write_csv, &order, error);
    if (report->sources[API_VULKAN].tried) {
        print_devices(&order, API_VULKAN, options->memory_types);
    }
    if (report->sources[API_D3D12].tried) {
        print_devices(&order, API_D3D12, false);
    }
    if (report->sources[API_CUDA].tried) {
        print_devices(&order, API_CUDA, false);
    }
    if (report->sources[SOURCE_NVML].tried && report->sources[SOURCE_NVML].error.cause == CAUSE_NONE) {
        print_management(report);
    }
    bonanza_print_results(&order);
    render_complaints(stdout, report);
    /* The original fails without Vulkan; here only a run that reached no GPU through any API does. */
    const bool wanted_gpus = report->sources[SOURCE_NVML].tried;
    return saved && report_exit_code(report) == EXIT_OK &&
           (order.count > 1 || !wanted_gpus || FAIL(error, CAUSE_UNSUPPORTED, "no GPU was found"));
}

bool run_bonanza(char *const *arguments) {
    BonanzaOptions options;
    Error error = {0};
    bool ok = bonanza_parse(arguments, &options, &error);
    printf("gpu_bandwidth_bonanza (busmeter " BUSMETER_VERSION ", " BUSMETER_COMMIT
           "), with Vulkan%s and CUDA\n",
           bonanza_has_d3d12() ? ", D3D12" : "");
    if (ok && (options.version || options.help)) {
        if (!options.version) {
            bonanza_print_usage();
        }
        return true;
    }
    CompatSession *compat = NULL;
    ok = ok && request_make_sense(&options.request, &error) &&
         (options.output == NULL || os_can_write_file(options.output, &error)) &&
         (compat = compat_open(request_apis(&options.request))) != NULL && measure(compat, &options, &error);
    if (error.cause != CAUSE_NONE) {
        printf("Error: %s\n", clean_name(error.text).text);
    }
    if (compat != NULL) {
        compat_close(compat);
    }
    return ok;
}
