/* The page of `busmeter info`: what CUDA, Vulkan and NVML say of one device. */
#include "model/result_json.h"
#include "render/text/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <string.h>

/* In a row's text, {key} stands for a value, and a letter and a colon before the key say how to show it:
 * b bytes, k kilohertz as megahertz, y yes or no, m the compute mode, t throttle reasons, r a recovery
 * action. A dot leads into an object. */
typedef struct {
    const char *name, *text;
} PropertyRow;

static const PropertyRow cuda_rows[] = {
    {"compute capability", "{compute_capability_major}.{compute_capability_minor}"},
    {"multiprocessors", "{multiprocessor_count}, with {cores} cores in all, at up to {k:clock_rate} MHz"},
    {"memory", "{global_memory_bus_width} bits wide at {k:memory_clock_rate} MHz; ECC {y:ecc_enabled}"},
    {"L2; constant memory", "{b:l2_cache_size}; {b:total_constant_memory}"},
    {"shared memory",
     "{b:max_shared_memory_per_block} a block, {b:max_shared_memory_per_multiprocessor} a multiprocessor"},
    {"threads", "{warp_size} a warp, {max_threads_per_block} a block, {max_threads_per_multiprocessor} a "
                "multiprocessor"},
    {"registers", "{max_registers_per_block} a block"},
    {"largest block", "{max_block_dim_x} x {max_block_dim_y} x {max_block_dim_z}"},
    {"largest grid", "{max_grid_dim_x} x {max_grid_dim_y} x {max_grid_dim_z}"},
    {"largest textures",
     "{maximum_texture1d_width}; {maximum_texture2d_width} x {maximum_texture2d_height}; "
     "{maximum_texture3d_width} x {maximum_texture3d_height} x {maximum_texture3d_depth}"},
    {"layered textures", "{maximum_texture1d_layered_width} in {maximum_texture1d_layered_layers} layers; "
                         "{maximum_texture2d_layered_width} x {maximum_texture2d_layered_height} in "
                         "{maximum_texture2d_layered_layers}"},
    {"largest pitch", "{max_pitch} bytes"},
    {"alignment", "{b:texture_alignment} for textures, {b:surface_alignment} for surfaces"},
    {"copy engines", "{async_engine_count}; overlap with kernels {y:gpu_overlap}"},
    {"addressing", "unified {y:unified_addressing}, managed {y:managed_memory}, mapped host memory "
                   "{y:can_map_host_memory}"},
    {"kernels",
     "time limit {y:kernel_exec_timeout}, preemption {y:compute_preemption_supported}, cooperative "
     "{y:cooperative_launch}, across devices {y:cooperative_multi_device_launch}"},
    {"integrated", "{y:integrated}"},
    {"compute mode", "{m:compute_mode}"},
    {NULL, NULL}};

/* The keys are those of device_status_fields. */
static const PropertyRow status_rows[] = {
    {"nvidia-smi index; MIG", "{index}; {y:mig}"},
    {"memory in use", "{b:memory_used_bytes} of {b:memory_total_bytes}"},
    {"BAR1 in use", "{b:bar1_used_bytes} of {b:bar1_total_bytes}"},
    {"ECC", "{y:ecc}"},
    {"ECC errors", "{ecc_corrected} corrected, {ecc_uncorrected} uncorrected"},
    {"ECC errors in its life", "{ecc_corrected_lifetime} corrected, {ecc_uncorrected_lifetime} uncorrected"},
    {"remapped rows", "{repairs.correctable_rows} correctable, {repairs.uncorrectable_rows} uncorrectable"},
    {"retired pages", "{repairs.retired_pages}"},
    {"repair pending; failed", "{y:repairs.pending}; {y:repairs.failed}"},
    {"driver asks for", "{r:recovery_action}"},
    {"NVLink errors", "{nvlink_errors.crc.total} CRC, {nvlink_errors.replays.total} replays, "
                      "{nvlink_errors.recoveries.total} recoveries"},
    {"XGMI links", "{xgmi_links}"},
    {"PCIe replays", "{pcie_replays}"},
    {"core clock", "{sm_clock_mhz} of {sm_clock_max_mhz} MHz"},
    {"memory clock", "{memory_clock_mhz} of {memory_clock_max_mhz} MHz"},
    {"clocks held down by", "{t:throttle_reasons}"},
    {"temperature", "{temperature_celsius} C"},
    {"slows; shuts down at", "{slowdown_celsius} C; {shutdown_celsius} C"},
    {"memory temperature", "{memory_temperature_celsius} C"},
    {"fan", "{fan_percent}%"},
    {"power", "{power_watts} W"},
    {"power limit", "{power_limit_watts} W"},
    {"default power limit", "{default_power_limit_watts} W"},
    {"utilisation", "{utilization_percent}%"},
    {NULL, NULL}};

static const PropertyRow vulkan_rows[] = {{"Vulkan", "{api_version}, driver {driver} {driver_version}"},
                                          {"timestamp period", "{timestamp_period_ns} ns"},
                                          {NULL, NULL}};

static Label describe_value(const json_t *value, char mode) {
    static const char *const modes[] = {"default", "exclusive thread", "prohibited", "exclusive process"};
    const int64_t integer = json_integer_value(value);
    switch (mode) {
    case 'b':
        return format_size((uint64_t)integer);
    case 'k':
        return label("%.0f", (double)integer / 1e3);
    case 'y':
        return label(json_is_true(value) || integer != 0 ? "yes" : "no");
    case 'm':
        return label("%s", (uint64_t)integer < COUNT_OF(modes) ? modes[integer] : "unknown");
    case 't':
        return describe_throttling((uint64_t)integer);
    case 'r':
        return label("%s", describe_recovery((uint64_t)integer));
    default:
        return json_is_string(value) ? label("%s", json_string_value(value))
                                     : label("%.10g", json_number_value(value));
    }
}

static bool is_implausible(const json_t *facts, const char *key) {
    const json_t *const keys = json_object_get(facts, "implausible");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        if (strcmp(json_text_of(json_array_get(keys, i)), key) == 0) {
            return true;
        }
    }
    return false;
}

static const json_t *find_value(const json_t *facts, const char *path) {
    for (const char *dot = NULL; (dot = strchr(path, '.')) != NULL; path = dot + 1) {
        facts = json_object_get(facts, label("%.*s", (int)(dot - path), path).text);
    }
    return json_object_get(facts, path);
}

static void text_row(const Page *page, const json_t *facts, const PropertyRow *row) {
    char text[512] = "";
    bool any = false;
    bool implausible = false;
    const char *rest = row->text;
    for (const char *open = NULL; (open = strchr(rest, '{')) != NULL; rest = strchr(open, '}') + 1) {
        const bool styled = open[2] == ':';
        const char *const start = open + (styled ? 3 : 1);
        const Label key = label("%.*s", (int)strcspn(start, "}"), start);
        const json_t *const value = find_value(facts, key.text);
        const bool known = value != NULL && !json_is_null(value);
        TEXT_APPEND(text, "%.*s%s", (int)(open - rest), rest,
                    known ? describe_value(value, open[styled]).text : "(absent)");
        any = any || known;
        implausible = implausible || is_implausible(facts, key.text);
    }
    TEXT_APPEND(text, "%s%s", rest, implausible ? " (implausible)" : "");
    page_fact(page, row->name, any ? text : "");
}

static void text_rows(const Page *page, const json_t *facts, const PropertyRow *rows) {
    for (; facts != NULL && rows->name != NULL; rows++) {
        text_row(page, facts, rows);
    }
}

static void text_processes(const Page *page, const json_t *processes) {
    static const PropertyRow row = {"process", "{pid}, {kind}, using {b:memory_bytes}"};
    if (json_array_size(processes) == 0) {
        page_fact(page, "processes", json_is_array(processes) ? "none" : "");
    }
    for (size_t i = 0; i < json_array_size(processes); i++) {
        text_row(page, json_array_get(processes, i), &row);
    }
}

static Title describe_flags(const json_t *object) {
    const json_t *const flags = json_object_get(object, "flags");
    Title text;
    TEXT_SET(text.text, "%s", json_array_size(flags) == 0 ? "no flags" : "");
    for (size_t i = 0; i < json_array_size(flags); i++) {
        JOIN_INTO(text.text, ", ", json_text_of(json_array_get(flags, i)));
    }
    return text;
}

static void text_queues(const Page *page, const json_t *families) {
    for (size_t i = 0; i < json_array_size(families); i++) {
        const json_t *const family = json_array_get(families, i);
        Title text = describe_flags(family);
        TEXT_APPEND(text.text, "; %" PRId64 " of them, %" PRId64 "-bit clock",
                    json_get_integer(family, "queues"), json_get_integer(family, "timestamp_bits"));
        page_fact(page, label("queue family %zu", i).text, text.text);
    }
}

void text_vulkan_memory(const Page *page, Endpoint gpu, const char *indent) {
    const json_t *const vulkan = report_device(page->report, gpu)->properties[API_VULKAN];
    const json_t *const heaps = json_object_get(vulkan, "heaps");
    const json_t *const types = json_object_get(vulkan, "memory_types");
    for (size_t i = 0; i < json_array_size(heaps); i++) {
        const json_t *const heap = json_array_get(heaps, i);
        page_paragraph(page, COLOUR_PLAIN, indent, "Vulkan heap %zu: %s, %s", i,
                       format_size((uint64_t)json_get_integer(heap, "bytes")).text,
                       describe_flags(heap).text);
        for (size_t k = 0; k < json_array_size(types); k++) {
            if (json_get_integer(json_array_get(types, k), "heap") == (int64_t)i) {
                page_remark(page, label("%s  type %zu: ", indent, k).text,
                            describe_flags(json_array_get(types, k)).text);
            }
        }
    }
}

void text_properties(const Page *page, Endpoint gpu) {
    const Device *const device = report_device(page->report, gpu);
    page_remark(page, UNDER_NAME, describe_part(&device->part).text);
    if (device->memory_limit > 0) {
        page_fact(page, "memory's limit",
                  label("%s %s", page_rate(page, device->memory_limit).text, page_rate_unit(page).text).text);
    }
    text_rows(page, device->properties[API_CUDA], cuda_rows);
    json_t *const status = record_to_json(&device_status_fields, &device->status, WRITE_REPORT);
    if (json_object_size(status) > 0) {
        text_rows(page, status, status_rows);
        text_processes(page, json_object_get(status, "processes"));
    }
    json_decref(status);
    text_rows(page, device->properties[API_VULKAN], vulkan_rows);
    text_queues(page, json_object_get(device->properties[API_VULKAN], "queue_families"));
    text_vulkan_memory(page, gpu, "  ");
}
