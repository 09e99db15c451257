/* The drop-in for gpu_bandwidth_bonanza: its run, and its list of devices. */
#include "compat/bonanza/bonanza.h"
#include "bench/transfer/paths.h"
#include "compat/tools.h"
#include "health/judge.h"
#include "os/file.h"
#include "os/system.h"
#include "render/text/text.h"
#include "version.h"

#include <math.h>

/* The original's default. busmeter uses a smaller size if that already fills the path. */
#define LARGEST_DEFAULT_BYTES (256 * MIB)

static void print_devices(const Report *report, Api api, bool memory_types) {
    if (!report->sources[api].tried) {
        return;
    }
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section(api_titles[api]);
    if (report->sources[api].cause != CAUSE_NONE) {
        print_clean("Skipped: ", report->sources[api].reason, "\n");
    }
    for (uint32_t i = 0, selected = 0; i < report->device_count; selected += report->devices[i++].selected) {
        const Device *const device = &report->devices[i];
        if (!device_has_api(device, api)) {
            continue;
        }
        const json_t *const d3d12 = device->properties[API_D3D12];
        if (api == API_D3D12) {
            printf("Adapter %d: %s, node %d of %d", (int)json_get_integer(d3d12, "adapter"),
                   clean_name(device->name).text, (int)json_get_integer(d3d12, "node"),
                   (int)json_get_integer(d3d12, "nodes"));
        } else {
            printf("%s %d: %s, UUID %s", api == API_VULKAN ? "Device group" : "Device",
                   api == API_VULKAN ? device->vulkan_group : device->ordinal.of[api],
                   clean_name(device->name).text, device->uuid);
        }
        printf("%s%s%s\n", device->luid[0] != '\0' ? ", LUID " : "", device->luid,
               device->selected ? label(", selected as dev %u", selected).text : "");
        if (memory_types) {
            text_vulkan_memory(&page, device->id, "  ");
        }
    }
}

static void print_nvml(const Report *report) {
    const Page page = {.stream = stdout, .report = report};
    bonanza_print_section("NVML");
    FOR_EACH_DEVICE(device, report) {
        if (IS_KNOWN(device->status.index)) {
            text_device(&page, device->id);
        }
    }
}

static bool measure(CompatSession *compat, const BonanzaOptions *options, Error *error) {
    Report *const report = &compat->report;
    request_select_devices(&options->request, report);
    compat->planner.largest_default = LARGEST_DEFAULT_BYTES;
    transfer_plan_request(&compat->planner, &options->request);
    compat->near_gpus = true;
    FOR_EACH_RESULT(transfer, report, as_transfer) {
        compat_place(compat, &transfer->path.flow);
    }
    session_measure(&compat->session);
    judge(report);

    DeviceOrder order = {.report = report, .endpoints = {HOST}, .count = 1};
    FOR_EACH_DEVICE(device, report) {
        if (device->selected) {
            order.endpoints[order.count++] = device->id;
        }
    }
    const PipeDeadlines deadlines = {os_now() + DEFAULT_TIMEOUT_SECONDS, INFINITY};
    const bool saved = options->output == NULL ||
                       os_write_file(options->output, bonanza_write_csv, &order, deadlines, error);
    print_devices(report, API_VULKAN, options->memory_types);
    print_devices(report, API_D3D12, false);
    print_devices(report, API_CUDA, false);
    if (report->sources[SOURCE_NVML].tried && report->sources[SOURCE_NVML].cause == CAUSE_NONE) {
        print_nvml(report);
    }
    bonanza_print_results(&order);
    render_complaints(stdout, report);
    /* The original fails without Vulkan; here only a run that reached no GPU through any API does. */
    const bool wanted_gpus = report->sources[SOURCE_NVML].tried;
    return saved && report_exit_code(report) == EXIT_OK &&
           (order.count > 1 || !wanted_gpus || FAIL(error, CAUSE_UNSUPPORTED, "no GPU was found"));
}

bool run_bonanza(CompatSession *compat, char *const *arguments) {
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
    ok = ok && request_makes_sense(&options.request, &error) &&
         (options.output == NULL || os_can_write_file(options.output, &error)) &&
         compat_open(compat, request_apis(&options.request)) && measure(compat, &options, &error);
    if (error.cause != CAUSE_NONE) {
        print_clean("Error: ", error.text, "\n");
    }
    return ok;
}
