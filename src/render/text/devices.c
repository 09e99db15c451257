/* The drivers, and a few lines on each device. */
#include "render/text/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <string.h>

void text_drivers(const Page *page) {
    const Report *const report = page->report;
    bool has_heading = false;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        const SourceState *const state = &report->sources[source];
        const Label lead = label("  %-8s", source_title(source));
        if (!state->tried || source == SOURCE_SENSORS) {
            continue;
        }
        if (!has_heading) {
            page_heading(page, "Drivers");
            has_heading = true;
        }
        if (state->error.cause != CAUSE_NONE) {
            const bool broken = cause_is_fault(state->error.cause);
            page_paragraph(page, broken ? COLOUR_RED : COLOUR_PLAIN, lead.text, "%s: %s",
                           broken ? "broken" : "absent", state->error.text);
            continue;
        }
        char devices[DEVICE_MAX * 8] = "";
        for (End end = 0; source < API_COUNT && end < (End)report->device_count; end++) {
            if (report->devices[end].index[source] != NOT_LISTED) {
                TEXT_APPEND(devices, "%s %s", devices[0] == '\0' ? ":" : ",", end_name(end).text);
            }
        }
        const char *const model =
            source == API_CPU ? json_get_text(json_object_get(report->host, "cpu"), "model") : "";
        page_paragraph(page, COLOUR_PLAIN, lead.text, "%s%s%s%s", model, model[0] != '\0' ? ", " : "",
                       state->version, devices);
    }
}

static void text_pcie(const Page *page, const Links *links) {
    if (links->chip_to_chip) {
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "NVLink-C2C to the host");
    } else if (links->maximum.generation > 0) {
        const bool loaded = links->loaded.generation > 0;
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "PCIe %s %s; at most %s%s",
                       link_name(loaded ? links->loaded : links->idle).text,
                       loaded ? "under load" : "at idle", link_name(links->maximum).text,
                       links->card.generation > links->maximum.generation
                           ? label(" here, Gen%u for the card", links->card.generation).text
                           : "");
    }
}

static Label describe_nvlink(const Report *report, const NvLink *link) {
    if (!link->active) {
        return label("inactive");
    }
    Label text = label("active, to %s", link->far_end == FAR_END_SWITCH ? "a switch"
                                        : link->far_end == FAR_END_CPU  ? "the CPU"
                                                                        : "an unknown end");
    if (link->far_end == FAR_END_GPU) {
        text = label("active, to GPU %s", link->far_pci.text);
    }
    for (End end = 0; end < (End)report->device_count && link->far_pci.text[0] != '\0'; end++) {
        if (strcmp(report->devices[end].pci.text, link->far_pci.text) == 0) {
            text = label("active, to %s", end_name(end).text);
        }
    }
    if (link->rate > 0) {
        TEXT_APPEND(text.text, ", %.3g GB/s each", link->rate);
    }
    TEXT_APPEND(text.text, "%s%s", link->peer_to_peer ? ", P2P" : "", link->sli ? ", SLI" : "");
    return text;
}

/* Neighbours that read alike share a line. */
static void text_nvlinks(const Page *page, const Links *links) {
    for (uint32_t first = 0, last = 0; first < links->nvlink_count; first = ++last) {
        const Label text = describe_nvlink(page->report, &links->nvlinks[first]);
        while (last + 1 < links->nvlink_count &&
               links->nvlinks[last + 1].index == links->nvlinks[last].index + 1 &&
               strcmp(describe_nvlink(page->report, &links->nvlinks[last + 1]).text, text.text) == 0) {
            last++;
        }
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "NVLink %u%s: %s", links->nvlinks[first].index,
                       last > first ? label("-%u", links->nvlinks[last].index).text : "", text.text);
    }
}

static void text_management(const Page *page, const json_t *nvml) {
    const json_t *const share = json_object_get(nvml, "mig_instance");
    if (share != NULL) {
#define HAS(key) json_get_integer(share, key)
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME,
                       "MIG instance: %" PRId64 " GPU and %" PRId64 " compute slices, %" PRId64
                       " MiB, %" PRId64 " multiprocessors, %" PRId64 " copy engines, %" PRId64
                       " decoders, %" PRId64 " encoders, %" PRId64 " JPEG and %" PRId64 " optical-flow units",
                       HAS("gpu_slices"), HAS("compute_slices"), HAS("memory_mib"), HAS("multiprocessors"),
                       HAS("copy_engines"), HAS("decoders"), HAS("encoders"), HAS("jpeg_units"),
                       HAS("optical_flow_units"));
#undef HAS
    }
}

void text_device(const Page *page, End end) {
    const Device *const device = &page->report->devices[end];
    const json_t *const nvml = json_object_get(device->details, "nvml");
    page_paragraph(page, COLOUR_BOLD,
                   label("%c %-5s ", device->selected ? '*' : ' ', end_name(end).text).text, "%s%s%s",
                   device->name,
                   device->memory_bytes > 0 ? label(", %s", format_size(device->memory_bytes).text).text : "",
                   device->software     ? " (software device, not a GPU)"
                   : device->integrated ? " (integrated)"
                                        : "");
    char line[256] = "";
#define ITEM(condition, format, ...)                                                                         \
    if (condition) {                                                                                         \
        TEXT_APPEND(line, "%s" format, line[0] != '\0' ? ", " : "", __VA_ARGS__);                            \
    }
    for (Api api = 0; api < API_COUNT; api++) {
        ITEM(device->index[api] != NOT_LISTED, "%s:%d", api_names[api], device->index[api])
    }
    ITEM(device->vulkan_group != NOT_LISTED, "Vulkan group %d", device->vulkan_group)
    const json_t *const d3d12 = json_object_get(device->details, "d3d12");
    ITEM(d3d12 != NULL, "adapter %" PRId64, json_get_integer(d3d12, "adapter"))
    ITEM(json_get_integer(d3d12, "nodes") > 1, "node %" PRId64 " of %" PRId64,
         json_get_integer(d3d12, "node"), json_get_integer(d3d12, "nodes"))
    ITEM(device->pci.text[0] != '\0', "PCI %s", device->pci.text)
    ITEM(device->numa_node != NO_NODE, "NUMA node %d", device->numa_node)
    page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "%s", line);
    line[0] = '\0';
    ITEM(device->uuid[0] != '\0', "UUID %s", device->uuid)
    ITEM(device->luid[0] != '\0', "LUID %s", device->luid)
    ITEM(json_is_integer(json_object_get(nvml, "board_id")), "board 0x%" PRIx64,
         (uint64_t)json_get_integer(nvml, "board_id"))
#undef ITEM
    if (line[0] != '\0') {
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "%s", line);
    }
    text_management(page, nvml);
    text_pcie(page, &device->links);
    text_nvlinks(page, &device->links);
}

void text_join(char *text, size_t size, const json_t *strings) {
    text_set(text, size, "%s", json_array_size(strings) == 0 ? "no flags" : "");
    for (size_t i = 0; i < json_array_size(strings); i++) {
        text_append(text, size, "%s%s", i > 0 ? ", " : "", json_string_value(json_array_get(strings, i)));
    }
}

void text_vulkan_memory(const Page *page, End end, const char *indent) {
    const json_t *const vulkan = json_object_get(page->report->devices[end].details, "vulkan");
    const json_t *const heaps = json_object_get(vulkan, "heaps");
    const json_t *const types = json_object_get(vulkan, "memory_types");
    char flags[256];
    for (size_t i = 0; i < json_array_size(heaps); i++) {
        const json_t *const heap = json_array_get(heaps, i);
        text_join(flags, sizeof flags, json_object_get(heap, "flags"));
        page_paragraph(page, COLOUR_PLAIN, indent, "Vulkan heap %zu: %s, %s", i,
                       format_size((uint64_t)json_get_integer(heap, "bytes")).text, flags);
        for (size_t k = 0; k < json_array_size(types); k++) {
            if (json_get_integer(json_array_get(types, k), "heap") == (int64_t)i) {
                text_join(flags, sizeof flags, json_object_get(json_array_get(types, k), "flags"));
                page_paragraph(page, COLOUR_PLAIN, label("%s  type %zu: ", indent, k).text, "%s", flags);
            }
        }
    }
}
