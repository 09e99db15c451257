/* The drivers, and a few lines on each device. */
#include "render/text/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void text_drivers(const Page *page) {
    const Report *const report = page->report;
    bool has_heading = false;
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        const SourceState *const state = &report->sources[source];
        const Label lead = label("  %-8s", source_title(source));
        if (!state->tried || source > SOURCE_NVML) {
            continue;
        }
        if (!has_heading) {
            page_heading(page, "Drivers");
            has_heading = true;
        }
        if (state->cause != CAUSE_NONE) {
            const bool broken = cause_is_fault(state->cause);
            page_paragraph(page, broken ? COLOUR_RED : COLOUR_PLAIN, lead.text, "%s: %s",
                           broken ? "broken" : "absent", state->reason);
            continue;
        }
        Joined gpus = {0};
        FOR_EACH_DEVICE(device, report) {
            join(&gpus, ", ", "%s",
                 source < API_COUNT && device_has_api(device, source) ? endpoint_name(device->id).text : "");
        }
        const char *const model = source == API_CPU ? report->host.cpu.model : "";
        page_paragraph(page, COLOUR_PLAIN, lead.text, "%s%s%s%s%s", model, model[0] != '\0' ? ", " : "",
                       state->version, gpus.length > 0 ? ": " : "", joined_text(&gpus));
        free(gpus.bytes);
    }
}

static void text_pcie(const Page *page, const Links *links) {
    const PcieLinks *const pcie = &links->pcie;
    if (links->chip_to_chip) {
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "NVLink-C2C to the host");
    } else if (pcie->maximum.generation > 0) {
        const bool loaded = pcie->loaded.generation > 0;
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "PCIe %s %s; at most %s%s",
                       link_name(loaded ? pcie->loaded : pcie->idle).text, loaded ? "under load" : "at idle",
                       link_name(pcie->maximum).text,
                       pcie->card.generation > pcie->maximum.generation
                           ? label(" here, Gen%u for the card", pcie->card.generation).text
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
    FOR_EACH_DEVICE(device, report) {
        if (link->far_pci.text[0] != '\0' && strcmp(device->pci.text, link->far_pci.text) == 0) {
            text = label("active, to %s", endpoint_name(device->id).text);
        }
    }
    if (link->rate > 0) {
        TEXT_APPEND(text.text, ", %.3g GB/s each", link->rate);
    }
    TEXT_APPEND(text.text, "%s%s", link->peer_to_peer ? ", P2P" : "", link->sli ? ", SLI" : "");
    return text;
}

/* Consecutive links with the same description share a line. */
static void text_nvlinks(const Page *page, const Links *links) {
    for (size_t first = 0, last = 0; first < links->nvlink_count; first = ++last) {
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

static void text_partition(const Page *page, const GpuPartition *share) {
    if (share->multiprocessors.state != FACT_UNREAD) {
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME,
                       "MIG instance: %" PRIu64 " GPU and %" PRIu64 " compute slices, %" PRIu64
                       " MiB, %" PRIu64 " multiprocessors, %" PRIu64 " copy engines, %" PRIu64
                       " decoders, %" PRIu64 " encoders, %" PRIu64 " JPEG and %" PRIu64 " optical-flow units",
                       share->gpu_slices.value, share->compute_slices.value, share->memory_mib.value,
                       share->multiprocessors.value, share->copy_engines.value, share->decoders.value,
                       share->encoders.value, share->jpeg_units.value, share->optical_flow_units.value);
    }
}

/* Adds an item to `line` if the condition holds. */
#define ITEM(condition, ...) JOIN_INTO(line, ", ", (condition) ? label(__VA_ARGS__).text : "")

void text_device(const Page *page, Endpoint gpu) {
    const Device *const device = report_device(page->report, gpu);
    page_paragraph(page, COLOUR_BOLD,
                   label("%c %-5s ", device->selected ? '*' : ' ', endpoint_name(gpu).text).text, "%s%s%s",
                   device->name,
                   device->memory_bytes > 0 ? label(", %s", format_size(device->memory_bytes).text).text : "",
                   device->software            ? " (software device, not a GPU)"
                   : device->repeat            ? " (a card listed again)"
                   : device->status.vgpu.value ? " (vGPU)"
                   : device->integrated        ? " (integrated)"
                                               : "");
    char line[256] = "";
    for (Api api = 0; api < API_COUNT; api++) {
        ITEM(device_has_api(device, api), "%s:%d", api_names[api], device->ordinal.of[api]);
    }
    ITEM(device->vulkan_group != NO_GROUP, "Vulkan group %d", device->vulkan_group);
    const json_t *const d3d12 = device->properties[API_D3D12];
    ITEM(d3d12 != NULL, "adapter %" PRId64, json_get_integer(d3d12, "adapter"));
    ITEM(json_get_integer(d3d12, "nodes") > 1, "node %" PRId64 " of %" PRId64,
         json_get_integer(d3d12, "node"), json_get_integer(d3d12, "nodes"));
    ITEM(device->pci.text[0] != '\0', "PCI %s", device->pci.text);
    ITEM(device->numa_node != NO_NODE, "NUMA node %d", device->numa_node);
    ITEM(device->socket >= 0 && page->report->host.cpu.sockets > 1, "socket %d", device->socket);
    page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "%s", line);
    line[0] = '\0';
    ITEM(device->uuid[0] != '\0', "UUID %s", device->uuid);
    ITEM(device->luid[0] != '\0', "LUID %s", device->luid);
    ITEM(IS_KNOWN(device->status.board_id), "board 0x%" PRIx64, device->status.board_id.value);
    page_remark(page, UNDER_NAME, line);
    text_partition(page, &device->status.mig_instance);
    text_pcie(page, &device->links);
    page_remark(page, UNDER_NAME, is_tunnelled(&device->links) ? "through Thunderbolt or USB4" : "");
    text_nvlinks(page, &device->links);
    const RealFact share = device->status.nvlink_bandwidth_share;
    if (IS_KNOWN(share) && share.value < 1) {
        page_paragraph(page, COLOUR_PLAIN, UNDER_NAME, "NVLink bandwidth mode: %.0f%% of the full rate",
                       100 * share.value);
    }
}
