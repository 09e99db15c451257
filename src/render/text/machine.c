/* The page of `busmeter info`: the host, and where the GPUs sit in it. */
#include "render/overview.h"
#include "render/text/text.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* A chip's readings share a paragraph. A large CPU has a hundred, so a new one starts after this. */
#define SENSOR_PARAGRAPH_BYTES 1500

/* A fact whose value is made of up to three words. */
static void text_words(const Page *page, const char *name, const char *first, const char *second,
                       const char *third) {
    Joined text = {0};
    join(&text, " ", "%s", first);
    join(&text, " ", "%s", second);
    join(&text, " ", "%s", third);
    page_fact(page, name, joined_text(&text));
    free(text.bytes);
}

void text_host(const Page *page) {
    const HostInfo *const host = &page->report->host;
    const CpuInfo *const cpu = &host->cpu;
    page_heading(page, "Host");
    page_fact(page, "system", host->distribution);
    text_words(page, "kernel", host->os, host->kernel, host->architecture);
    text_words(page, "machine", host->vendor, host->product, "");
    text_words(page, "board and firmware", host->board, host->bios, "");
    page_fact(page, "CPU", cpu->model);
    const Label cores = label("%u on %u socket%s, with %u threads; %u usable here", cpu->cores, cpu->sockets,
                              plural(cpu->sockets), cpu->threads, cpu->usable_cores);
    page_fact(page, "cores", cpu->cores > 0 || cpu->threads > 0 || cpu->usable_cores > 0 ? cores.text : "");
    Joined caches = {0};
    FOR_EACH(cache, cpu->caches, cpu->cache_count) {
        join(&caches, ", ", "L%u %u x %s", cache->level, cache->count, format_size(cache->bytes).text);
    }
    page_fact(page, "data caches", joined_text(&caches));
    free(caches.bytes);
    text_words(page, "CUDA toolkit", host->cuda_toolkit.version, host->cuda_toolkit.path, "");
    if (host->confidential) {
        page_fact(page, "confidential computing", "on");
    }
    if (IS_KNOWN(host->on_battery)) {
        page_fact(page, "power", host->on_battery.value ? "on battery" : "plugged in");
    }
    FOR_EACH(slot, host->free_slots, host->free_slot_count) {
        page_fact(page, "empty slot",
                  label("%s, at port %s", link_name(slot->link).text, slot->pci.text).text);
    }
    FOR_EACH(other, host->other_gpus, host->other_gpu_count) {
        text_words(page, other->hidden_by_mig ? "GPU hidden by MIG" : "GPU not offered", other->pci.text,
                   other->name, "");
    }
}

static Label describe_hop(PcieLink current, PcieLink maximum) {
    return maximum.generation == 0
               ? label("%s", "")
               : label(", now %s of %s", link_name(current).text, link_name(maximum).text);
}

/* GPUs are in PCI order, so those behind one bridge are neighbours and each bridge is printed once. */
static void text_branches(const Page *page, int32_t node) {
    const Device *previous = NULL;
    FOR_EACH_DEVICE(device, page->report) {
        if (device->numa_node != node || device->software) {
            continue;
        }
        size_t depth = 0;
        for (const Bridge *bridge = NULL; (bridge = bridge_at(device, depth)) != NULL; depth++) {
            const Bridge *const printed = bridge_at(previous, depth);
            if (strcmp(bridge->pci.text, printed != NULL ? printed->pci.text : "") != 0) {
                page_paragraph(page, COLOUR_PLAIN, label("%*s", (int)(4 + 2 * depth), "").text, "%s %s%s",
                               depth == 0 ? "root port" : "bridge", bridge->pci.text,
                               bridge->tunnel ? ", a Thunderbolt or USB4 tunnel"
                                              : describe_hop(bridge->current, bridge->maximum).text);
            }
        }
        page_paragraph(
            page, COLOUR_BOLD, label("%*s%s ", (int)(4 + 2 * depth), "", endpoint_name(device->id).text).text,
            "%s%s", device->pci.text, describe_hop(device->links.pcie.idle, device->links.pcie.maximum).text);
        FOR_EACH(nic, page->report->nics, page->report->nic_count) {
            if (nic->beside_gpu && same_endpoint(nic->near, device->id)) {
                page_paragraph(page, COLOUR_PLAIN, label("%*s", (int)(4 + 2 * depth), "").text,
                               "beside it: %s %s", nic->id, nic->pci.text);
            }
        }
        previous = device;
    }
}

void text_tree(const Page *page) {
    const Report *const report = page->report;
    page_heading(page, "Topology (an idle link may be slower than under load)");
    FOR_EACH(node, report->host.numa_nodes, report->host.numa_node_count) {
        page_paragraph(page, COLOUR_PLAIN, label("  NUMA node %u: ", node->id).text, "%s, %s%s",
                       IS_KNOWN(node->memory_bytes) ? format_size(node->memory_bytes.value).text
                                                    : "size unknown",
                       node->cpus[0] != '\0' ? "CPUs " : "no CPUs", node->cpus);
        text_branches(page, (int32_t)node->id);
    }
    FOR_EACH_DEVICE(device, report) {
        const int32_t node = device->numa_node;
        bool shown = device->software;
        FOR_EACH(listed, report->host.numa_nodes, report->host.numa_node_count) {
            shown = shown || (int32_t)listed->id == node;
        }
        FOR_EACH(earlier, report->devices, device->id.index) {
            shown = shown || earlier->numa_node == node;
        }
        if (!shown) {
            page_remark(page, "  ",
                        node == NO_NODE ? "NUMA node unknown:"
                                        : label("NUMA node %d, whose memory is not ours to use:", node).text);
            text_branches(page, node);
        }
    }
}

typedef struct {
    Api api;
    const Device *gpus[DEVICE_MAX];
} PeerGrid;

static void write_peer_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    (void)page;
    const PeerGrid *const grid = context;
    TABLE_ADD(table, row == column                                                    ? "-"
                     : device_reaches(grid->gpus[row], grid->gpus[column], grid->api) ? "yes"
                                                                                      : "no");
}

void text_peer_access(const Page *page) {
    PeerGrid grid;
    Label names[DEVICE_MAX];
    for (grid.api = 0; grid.api < API_COUNT; grid.api++) {
        size_t count = 0;
        FOR_EACH_DEVICE(device, page->report) {
            if (device_has_api(device, grid.api) && device->selected) {
                names[count] = endpoint_name(device->id);
                grid.gpus[count++] = device;
            }
        }
        if (count > 1) {
            page_heading(page, "%s peer access, from row to column", api_titles[grid.api]);
            page_grid(page, &(LabelledGrid){"", names, names, count, count, &grid}, write_peer_cell);
        }
    }
}

void text_sensors(const Page *page) {
    const HostInfo *const host = &page->report->host;
    page_heading(page, "Sensors");
    page_remark(page, "  ", host->sensor_count == 0 ? "absent" : "");
    Joined text = {0};
    for (size_t i = 0; i < host->sensor_count; i++) {
        const Sensor *const sensor = &host->sensors[i];
        join(&text, ", ", "%s %s%s", sensor->name,
             IS_KNOWN(sensor->value) ? label("%.7g %s", sensor->value.value, sensor->unit).text : "absent",
             sensor->value.implausible ? " (implausible)" : "");
        if (i + 1 == host->sensor_count || strcmp(sensor->chip, sensor[1].chip) != 0 ||
            text.length > SENSOR_PARAGRAPH_BYTES) {
            page_fact(page, sensor->chip, joined_text(&text));
            free(text.bytes);
            text = (Joined){0};
        }
    }
}
