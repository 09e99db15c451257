/* The page of `busmeter info`: the host, and where the GPUs sit in it. */
#include "render/text/text.h"
#include "util/units.h"

#include <inttypes.h>
#include <string.h>

void text_fact(const Page *page, const char *name, const char *value) {
    page_paragraph(page, COLOUR_PLAIN, label("  %-24s", name).text, "%s",
                   value[0] != '\0' ? value : "absent");
}

/* Those of `keys` that the object has, with spaces between. */
static Label join_keys(const json_t *object, const char *const *keys) {
    Label text = {{0}};
    for (; *keys != NULL; keys++) {
        const char *const value = json_get_text(object, *keys);
        TEXT_APPEND(text.text, "%s%s", text.text[0] != '\0' && value[0] != '\0' ? " " : "", value);
    }
    return text;
}

void text_host(const Page *page) {
    const json_t *const host = page->report->host;
    const json_t *const cpu = json_object_get(host, "cpu");
    page_heading(page, "Host");
    text_fact(page, "system", json_get_text(host, "distribution"));
    text_fact(page, "kernel",
              join_keys(host, (const char *const[]){"os", "kernel", "architecture", NULL}).text);
    text_fact(page, "machine", join_keys(host, (const char *const[]){"vendor", "product", NULL}).text);
    text_fact(page, "board and firmware", join_keys(host, (const char *const[]){"board", "bios", NULL}).text);
    text_fact(page, "CPU", json_get_text(cpu, "model"));
    text_fact(page, "cores",
              cpu == NULL ? ""
                          : label("%" PRId64 " on %" PRId64 " socket%s, with %" PRId64 " threads; %" PRId64
                                  " usable here",
                                  json_get_integer(cpu, "cores"), json_get_integer(cpu, "sockets"),
                                  plural((uint64_t)json_get_integer(cpu, "sockets")),
                                  json_get_integer(cpu, "threads"), json_get_integer(cpu, "usable_cores"))
                                .text);
    const json_t *const caches = json_object_get(cpu, "caches");
    Label text = {{0}};
    for (size_t i = 0; i < json_array_size(caches); i++) {
        const json_t *const cache = json_array_get(caches, i);
        TEXT_APPEND(text.text, "%sL%" PRId64 " %" PRId64 " x %s", i > 0 ? ", " : "",
                    json_get_integer(cache, "level"), json_get_integer(cache, "count"),
                    format_size((uint64_t)json_get_integer(cache, "bytes")).text);
    }
    text_fact(page, "data caches", text.text);
    const json_t *const toolkit = json_object_get(host, "cuda_toolkit");
    text_fact(page, "CUDA toolkit", join_keys(toolkit, (const char *const[]){"version", "path", NULL}).text);
    if (page->report->confidential) {
        text_fact(page, "confidential computing", "on");
    }
}

static Label describe_hop(PcieLink current, PcieLink maximum) {
    return maximum.generation == 0
               ? label("%s", "")
               : label(", now %s of %s", link_name(current).text, link_name(maximum).text);
}

/* The bridge at that depth below the root, or NULL. */
static const json_t *bridge_at(const Device *device, size_t depth) {
    const json_t *const bridges = device != NULL ? json_object_get(device->details, "bridges") : NULL;
    return depth < json_array_size(bridges) ? json_array_get(bridges, json_array_size(bridges) - 1 - depth)
                                            : NULL;
}

/* GPUs are in PCI order, so those behind one bridge are neighbours and each bridge is printed once. */
static void text_branches(const Page *page, int32_t node) {
    const Device *previous = NULL;
    for (End end = 0; end < (End)page->report->device_count; end++) {
        const Device *const device = &page->report->devices[end];
        if (device->numa_node != node || device->software) {
            continue;
        }
        size_t depth = 0;
        for (const json_t *bridge = NULL; (bridge = bridge_at(device, depth)) != NULL; depth++) {
            const char *const pci = json_get_text(bridge, "pci");
            if (strcmp(pci, json_get_text(bridge_at(previous, depth), "pci")) != 0) {
                page_paragraph(
                    page, COLOUR_PLAIN, label("%*s", (int)(4 + 2 * depth), "").text, "%s %s%s",
                    depth == 0 ? "root port" : "bridge", pci,
                    describe_hop(link_from_json(bridge, "current"), link_from_json(bridge, "maximum")).text);
            }
        }
        page_paragraph(page, COLOUR_BOLD, label("%*s%s ", (int)(4 + 2 * depth), "", end_name(end).text).text,
                       "%s%s", device->pci.text,
                       describe_hop(device->links.idle, device->links.maximum).text);
        previous = device;
    }
}

static bool lists_node(const json_t *nodes, int32_t id) {
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (json_get_integer(json_array_get(nodes, i), "id") == id) {
            return true;
        }
    }
    return false;
}

void text_tree(const Page *page) {
    const Report *const report = page->report;
    const json_t *const nodes = json_object_get(report->host, "numa_nodes");
    page_heading(page, "Topology (an idle link may be slower than under load)");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *const node = json_array_get(nodes, i);
        const char *const cpus = json_get_text(node, "cpus");
        page_paragraph(page, COLOUR_PLAIN,
                       label("  NUMA node %" PRId64 ": ", json_get_integer(node, "id")).text, "%s, %s%s",
                       json_object_get(node, "memory_bytes") == NULL
                           ? "size unknown"
                           : format_size((uint64_t)json_get_integer(node, "memory_bytes")).text,
                       cpus[0] != '\0' ? "CPUs " : "no CPUs", cpus);
        text_branches(page, (int32_t)json_get_integer(node, "id"));
    }
    for (size_t i = 0; i < report->device_count; i++) {
        const int32_t node = report->devices[i].numa_node;
        bool shown = report->devices[i].software || lists_node(nodes, node);
        for (size_t k = 0; k < i; k++) {
            shown = shown || report->devices[k].numa_node == node;
        }
        if (!shown) {
            page_paragraph(page, COLOUR_PLAIN, "  ", "%s",
                           node == NO_NODE
                               ? "NUMA node unknown:"
                               : label("NUMA node %d, whose memory is not ours to use:", node).text);
            text_branches(page, node);
        }
    }
}

typedef struct {
    Api api;
    End gpus[DEVICE_MAX];
} PeerGrid;

static void write_peer_cell(const Page *page, const void *context, size_t row, size_t column, Table *table) {
    const PeerGrid *const grid = context;
    const Device *const devices = page->report->devices;
    TABLE_ADD(table, row == column ? "-"
                     : device_reaches(&devices[grid->gpus[row]], &devices[grid->gpus[column]], grid->api)
                         ? "yes"
                         : "no");
}

void text_peer_access(const Page *page) {
    PeerGrid grid;
    Label names[DEVICE_MAX];
    for (grid.api = 0; grid.api < API_COUNT; grid.api++) {
        size_t count = 0;
        for (End end = 0; end < (End)page->report->device_count; end++) {
            if (page->report->devices[end].index[grid.api] != NOT_LISTED &&
                page->report->devices[end].selected) {
                names[count] = end_name(end);
                grid.gpus[count++] = end;
            }
        }
        if (count > 1) {
            page_heading(page, "%s peer access, from row to column", api_titles[grid.api]);
            text_grid(page, "", names, count, names, count, write_peer_cell, &grid);
        }
    }
}

void text_sensors(const Page *page) {
    const json_t *const sensors = json_object_get(page->report->host, "sensors");
    page_heading(page, "Sensors");
    if (json_array_size(sensors) == 0) {
        page_paragraph(page, COLOUR_PLAIN, "  ", "absent");
    }
    /* A chip's readings share a paragraph: a large CPU has a hundred. */
    char text[2000] = "";
    for (size_t i = 0; i < json_array_size(sensors); i++) {
        const json_t *const sensor = json_array_get(sensors, i);
        const json_t *const value = json_object_get(sensor, "value");
        const char *const chip = json_get_text(sensor, "chip");
        TEXT_APPEND(text, "%s%s %s%s", text[0] != '\0' ? ", " : "", json_get_text(sensor, "name"),
                    json_is_number(value)
                        ? label("%.7g %s", json_number_value(value), json_get_text(sensor, "unit")).text
                        : "absent",
                    json_is_true(json_object_get(sensor, "implausible")) ? " (implausible)" : "");
        if (strcmp(chip, json_get_text(json_array_get(sensors, i + 1), "chip")) != 0 ||
            strlen(text) > sizeof text * 3 / 4) {
            text_fact(page, chip, text);
            text[0] = '\0';
        }
    }
}
