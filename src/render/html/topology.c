/* The machine from left to right: host, NUMA nodes, bridges, GPUs and NVLinks. Each GPU and NIC has a row,
 * and a box is as tall as the rows behind it, so that no PCIe link crosses another. */
#include "model/limits.h"
#include "model/result_lookup.h"
#include "render/html/html.h"
#include "render/html/lettering.h"
#include "render/overview.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

/* Sizes in pixels. Each fits the longest text that its part must hold. */
enum {
    ROW_HEIGHT = 48,
    GAP = 12,
    PILLAR_WIDTH = 28,
    NODE_WIDTH = 104,
    BRIDGE_WIDTH = 98,
    PCIE_WIDTH = 104,
    GPU_WIDTH = 218,
    NVLINK_WIDTH = 84,
    ARCS_WIDTH = 84,
    NODE_LEFT = PILLAR_WIDTH + GAP,
    BRIDGES_LEFT = NODE_LEFT + NODE_WIDTH + GAP
};

typedef struct {
    int32_t node;
    const NumaNode *facts; /* NULL for a node that the host does not list */
    const Device *gpu;     /* NULL on a node that has none, and in the row of a NIC */
    const Nic *nic;
} DiagramRow;

typedef struct {
    const Page *page;
    DiagramRow *rows;
    size_t count;
    size_t depth; /* of the longest chain of bridges */
    double gpu_left, nvlinks_right, switch_left;
} Diagram;

static const char *const severity_classes[SEVERITY_COUNT] = {"sound", "warn", "fail"};
static const char *const severity_signs[SEVERITY_COUNT] = {"", "▲ ", "✕ "};

/* The codes of the warnings and failures that name the GPU. */
static Label codes_about(const Report *report, Endpoint gpu) {
    Label codes = {{0}};
    FOR_EACH(finding, report->findings, report->finding_count) {
        const bool is_unmeasured_pair = finding->device_count > 1 && finding->exit_code == EXIT_INCONCLUSIVE;
        if (finding_names(finding, gpu) && finding->severity > SEVERITY_NOTE && !is_unmeasured_pair) {
            const Endpoint peer = finding_device(finding, same_endpoint(finding->devices[0], gpu));
            Label code = excerpt(finding->name);
            JOIN_INTO(code.text, " with ", finding->device_count == 2 ? endpoint_name(peer).text : "");
            JOIN_INTO(codes.text, ", ", strstr(codes.text, code.text) == NULL ? code.text : "");
        }
    }
    return codes;
}

/* Firmware need not name a GPU's node where there is only one. */
static int32_t node_of(const HostInfo *host, int32_t named) {
    return named == NO_NODE && host->numa_node_count == 1 ? (int32_t)host->numa_nodes[0].id : named;
}

static void add_node(Diagram *diagram, int32_t node, const NumaNode *facts) {
    const Report *const report = diagram->page->report;
    const size_t before = diagram->count;
    FOR_EACH(row, diagram->rows, before) {
        if (row->node == node) {
            return;
        }
    }
    FOR_EACH_DEVICE(gpu, report) {
        if (node_of(&report->host, gpu->numa_node) == node && !gpu->software) {
            *APPEND(diagram->rows, diagram->count) = (DiagramRow){node, facts, gpu, NULL};
            diagram->depth = MAX(diagram->depth, gpu->links.bridge_count);
        }
    }
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (node_of(&report->host, nic->numa_node) == node) {
            *APPEND(diagram->rows, diagram->count) = (DiagramRow){node, facts, NULL, nic};
        }
    }
    if (diagram->count == before && facts != NULL) {
        *APPEND(diagram->rows, diagram->count) = (DiagramRow){node, facts, NULL, NULL};
    }
}

static double middle_of(size_t row) {
    return ((double)row + 0.5) * ROW_HEIGHT;
}

typedef struct {
    const char *kind;
    double left, width;
    size_t first, end; /* its rows */
    Severity severity;
    const char *name, *detail; /* with no detail, the name runs upwards */
    char hover[512];
} DiagramBox;

static void draw_box(const Page *page, const DiagramBox *box) {
    const double x = box->left + box->width / 2;
    const double y = (middle_of(box->first) + middle_of(box->end - 1)) / 2;
    html_raw(page, "<g class=\"box %s %s\">", box->kind, severity_classes[box->severity]);
    html_element(page, "title", "%s", box->hover);
    html_raw(page, "<rect x=\"%.0f\" y=\"%zu\" width=\"%.0f\" height=\"%zu\" rx=\"6\"/>", box->left + 1,
             box->first * ROW_HEIGHT + 4, box->width - 2, (box->end - box->first) * ROW_HEIGHT - 8);
    if (box->detail == NULL) {
        html_raw(page, "<g transform=\"rotate(-90 %.0f %.0f)\">", x, y);
        html_label(page, "name middle", x, y, box->name);
        html_raw(page, "</g>");
    } else {
        html_label(page, "name middle", x, y - 8,
                   lettering_shorten(label("%s%s", severity_signs[box->severity], box->name).text,
                                     LETTER_SIZE * BOLD_WIDENING, box->width - 4)
                       .text);
        html_label(page, "detail middle", x, y + 8,
                   lettering_shorten(box->detail, FAINT_LETTER_SIZE, box->width - 4).text);
    }
    html_raw(page, "</g>\n");
}

static void draw_wire(const Page *page, double left, double right, double y) {
    html_raw(page, "<path class=\"wire\" d=\"M%.0f %.0fH%.0f\"/>", left - 1, y, right + 1);
}

static void draw_host(const Diagram *diagram) {
    const Report *const report = diagram->page->report;
    DiagramBox host = {"host", 0, PILLAR_WIDTH, 0, diagram->count, .name = "host"};
    TEXT_SET(host.hover, "host %s %s", report->host.name, report->host.cpu.model);
    draw_box(diagram->page, &host);
    for (size_t first = 0, end = 0; first < diagram->count; first = end) {
        const DiagramRow *const row = &diagram->rows[first];
        while (end < diagram->count && diagram->rows[end].node == row->node) {
            end++;
        }
        const uint64_t bytes = row->facts != NULL ? row->facts->memory_bytes.value : 0;
        const char *const cpus = row->facts != NULL ? row->facts->cpus : "";
        const Label name = row->node == NO_NODE ? label("NUMA node") : label("NUMA %d", row->node);
        const Label detail = row->node == NO_NODE ? label("unknown")
                             : bytes > 0          ? format_size(bytes)
                                                  : label("size unknown");
        DiagramBox box = {"node", NODE_LEFT,         NODE_WIDTH,           first,
                          end,    .name = name.text, .detail = detail.text};
        TEXT_SET(box.hover, "%s, %s%s%s", name.text, detail.text, cpus[0] != '\0' ? ", CPUs " : "", cpus);
        draw_wire(diagram->page, PILLAR_WIDTH, NODE_LEFT, (middle_of(first) + middle_of(end - 1)) / 2);
        draw_box(diagram->page, &box);
    }
}

static bool has_bridge(const DiagramRow *row, int32_t node, size_t depth, const Bridge *bridge) {
    const Bridge *const own = bridge_at(row->gpu, depth);
    return row->node == node && own != NULL && strcmp(own->pci.text, bridge->pci.text) == 0;
}

/* A finding about the links above the slot marks only the narrowest of them. */
static Severity bridge_severity(const Diagram *diagram, size_t row, const char *pci) {
    const Hop narrowest = narrowest_hop(diagram->rows[row].gpu);
    return narrowest.pci == NULL || strcmp(narrowest.pci, pci) != 0
               ? SEVERITY_NOTE
               : report_severity_of(diagram->page->report, diagram->rows[row].gpu->id, ABOUT_PCIE_LINK);
}

static void draw_bridges(const Diagram *diagram, size_t depth) {
    const double left = BRIDGES_LEFT + (double)depth * (BRIDGE_WIDTH + GAP);
    for (size_t first = 0, end = 1; first < diagram->count; first = end++) {
        const Bridge *const bridge = bridge_at(diagram->rows[first].gpu, depth);
        if (bridge == NULL) {
            continue;
        }
        while (end < diagram->count &&
               has_bridge(&diagram->rows[end], diagram->rows[first].node, depth, bridge)) {
            end++;
        }
        const char *const name = depth == 0 ? "root port" : "bridge";
        DiagramBox box = {"bridge", left, BRIDGE_WIDTH, first, end, .name = name, .detail = bridge->pci.text};
        for (size_t row = first; row < end; row++) {
            const Severity severity = bridge_severity(diagram, row, box.detail);
            box.severity = MAX(box.severity, severity);
        }
        const PcieLink loaded = bridge->loaded;
        TEXT_SET(box.hover, "%s %s: %s %s; at most %s", box.name, box.detail,
                 link_name(loaded.generation > 0 ? loaded : bridge->current).text,
                 loaded.generation > 0 ? "under load" : "at idle", link_name(bridge->maximum).text);
        draw_wire(diagram->page, left - GAP, left, (middle_of(first) + middle_of(end - 1)) / 2);
        draw_box(diagram->page, &box);
    }
}

/* Opens a group, which the caller closes. */
static void open_link(const Page *page, const char *kind, Severity severity, const char *hover) {
    html_raw(page, "<g class=\"link %s %s\">", kind, severity_classes[severity]);
    html_element(page, "title", "%s", hover);
}

static void label_link(const Page *page, double x, double y, Severity severity, Label above, Label below) {
    html_label(page, "middle", x, y - 10, label("%s%s", severity_signs[severity], above.text).text);
    html_label(page, "faint middle", x, y + 11, below.text);
}

static void draw_host_link(const Diagram *diagram, size_t row) {
    const Page *const page = diagram->page;
    const Device *const gpu = diagram->rows[row].gpu;
    const Links *const links = &gpu->links;
    const bool is_loaded = links->pcie.loaded.generation > 0;
    const PcieLink link = is_loaded ? links->pcie.loaded : links->pcie.idle;
    const bool is_short =
        link.generation < links->pcie.maximum.generation || link.width < links->pcie.maximum.width;
    const bool is_cause = is_short || narrowest_hop(gpu).pci == NULL;
    const Severity severity =
        report_severity_of(page->report, gpu->id, ABOUT_HOST_RATE | (is_cause ? ABOUT_PCIE_LINK : 0));
    Label above = link_name(link);
    Label below = !is_loaded ? label("at idle")
                  : is_short ? label("of %s", link_name(links->pcie.maximum).text)
                             : (Label){{0}};
    Label hover = label("%s: PCIe %s %s; at most %s", endpoint_name(gpu->id).text, above.text,
                        is_loaded ? "under load" : "at idle", link_name(links->pcie.maximum).text);
    if (links->chip_to_chip || link.generation == 0) {
        above = label("%s", links->chip_to_chip ? "NVLink-C2C" : "link unknown");
        below = (Label){{0}};
        hover = label("%s: %s", endpoint_name(gpu->id).text, above.text);
    }
    open_link(page, "pcie", severity, hover.text);
    draw_wire(page, BRIDGES_LEFT - GAP + (double)links->bridge_count * (BRIDGE_WIDTH + GAP),
              diagram->gpu_left, middle_of(row));
    label_link(page, diagram->gpu_left - PCIE_WIDTH / 2.0, middle_of(row), severity, above, below);
    html_raw(page, "</g>\n");
}

static void draw_gpu(const Diagram *diagram, size_t row) {
    const Device *const device = diagram->rows[row].gpu;
    const Label id = endpoint_name(diagram->rows[row].gpu->id);
    const Severity severity = report_severity_of(diagram->page->report, device->id, ABOUT_ANYTHING);
    const Label codes = codes_about(diagram->page->report, device->id);
    const bool has_findings = severity > SEVERITY_NOTE;
    const Label name = label("%s%s", id.text, device->selected ? "" : " (not selected)");
    const char *const detail = has_findings ? codes.text : device->name;
    DiagramBox box = {"gpu", diagram->gpu_left, GPU_WIDTH, row, row + 1, severity, name.text, detail, ""};
    TEXT_SET(box.hover, "%s: %s %s%s%s", id.text, device->name, device->pci.text, has_findings ? "; " : "",
             codes.text);
    draw_box(diagram->page, &box);
}

static void draw_nic(const Diagram *diagram, size_t row) {
    const Page *const page = diagram->page;
    const Nic *const nic = diagram->rows[row].nic;
    const Label link = nic->link.generation > 0 ? link_name(nic->link) : label("link unknown");
    open_link(page, "pcie", SEVERITY_NOTE, label("%s: %s", nic->id, link.text).text);
    draw_wire(page, BRIDGES_LEFT - GAP, diagram->gpu_left, middle_of(row));
    label_link(page, diagram->gpu_left - PCIE_WIDTH / 2.0, middle_of(row), SEVERITY_NOTE, link, (Label){{0}});
    html_raw(page, "</g>\n");
    Label detail = nic->rate > 0 ? label("%g Gb/s", nic->rate) : (Label){{0}};
    JOIN_INTO(detail.text, ", ", nic->state < PORT_STATE_COUNT ? port_state_names[nic->state] : "");
    JOIN_INTO(detail.text, ", near ", endpoint_name(nic->near).text);
    DiagramBox box = {"nic",   diagram->gpu_left, GPU_WIDTH,
                      row,     row + 1,           report_nic_severity(page->report, nic),
                      nic->id, detail.text,       ""};
    TEXT_SET(box.hover, "%s: %s %s, %s", nic->id, nic->link_layer, nic->pci.text, detail.text);
    draw_box(page, &box);
}

/* Active links to that kind of end, and to that address unless it is NULL. */
static uint32_t count_nvlinks(const Device *device, FarEnd far_end, const char *pci) {
    uint32_t count = 0;
    for (size_t i = 0; device != NULL && i < device->links.nvlink_count; i++) {
        const NvLink *const link = &device->links.nvlinks[i];
        count +=
            link->active && link->far_end == far_end && (pci == NULL || strcmp(link->far_pci.text, pci) == 0);
    }
    return count;
}

static void draw_arcs(const Diagram *diagram, size_t row) {
    for (size_t other = row + 1; other < diagram->count; other++) {
        const Device *const peer = diagram->rows[other].gpu;
        const uint32_t count = peer == NULL || peer->pci.text[0] == '\0'
                                   ? 0
                                   : count_nvlinks(diagram->rows[row].gpu, FAR_END_GPU, peer->pci.text);
        if (count > 0) {
            const double span = middle_of(other) - middle_of(row);
            /* An arc between more distant rows reaches further out, so that arcs nest. */
            const double reach =
                GAP + (ARCS_WIDTH - 2 * GAP) * (double)(other - row) / (double)(diagram->count - 1);
            open_link(diagram->page, "nvlink arc", SEVERITY_NOTE,
                      label("%s and %s: %u NVLink%s", endpoint_name(diagram->rows[row].gpu->id).text,
                            endpoint_name(diagram->rows[other].gpu->id).text, count, plural(count))
                          .text);
            html_raw(diagram->page, "<path class=\"wire\" d=\"M%.0f %.0fa%.0f %.0f 0 0 1 0 %.0f\"/></g>\n",
                     diagram->nvlinks_right, middle_of(row), reach, span / 2, span);
        }
    }
}

static void draw_nvlinks(const Diagram *diagram, size_t row) {
    const Page *const page = diagram->page;
    const Device *const gpu = diagram->rows[row].gpu;
    uint32_t counts[FAR_END_COUNT];
    uint32_t active = 0;
    Label ends = {{0}};
    for (FarEnd far_end = 0; far_end < FAR_END_COUNT; far_end++) {
        counts[far_end] = count_nvlinks(gpu, far_end, NULL);
        active += counts[far_end];
        if (counts[far_end] > 0) {
            TEXT_APPEND(ends.text, "; %s: %u", far_end_names[far_end], counts[far_end]);
        }
    }
    const Severity severity = report_severity_of(page->report, gpu->id, ABOUT_NVLINKS);
    const Label share = label("%u of %zu", active, gpu->links.nvlink_count);
    open_link(page, active > 0 ? "nvlink" : "nvlink inactive", severity,
              label("%s: %s NVLinks active%s", endpoint_name(gpu->id).text, share.text, ends.text).text);
    draw_wire(page, diagram->gpu_left + GPU_WIDTH,
              counts[FAR_END_SWITCH] > 0 ? diagram->switch_left : diagram->nvlinks_right, middle_of(row));
    label_link(page, diagram->nvlinks_right - NVLINK_WIDTH / 2.0, middle_of(row), severity, share,
               label("NVLinks"));
    html_raw(page, "</g>\n");
    draw_arcs(diagram, row);
}

static void draw_diagram(Diagram *diagram) {
    DiagramBox fabric = {
        "switch", 0, PILLAR_WIDTH, diagram->count, 0, .name = "switch", .hover = "NVLink switches"};
    bool has_nvlinks = false;
    bool has_arcs = false;
    for (size_t row = 0; row < diagram->count; row++) {
        const Device *const device = diagram->rows[row].gpu;
        has_nvlinks = has_nvlinks || (device != NULL && device->links.nvlink_count > 0);
        has_arcs = has_arcs || count_nvlinks(device, FAR_END_GPU, NULL) > 0;
        if (count_nvlinks(device, FAR_END_SWITCH, NULL) > 0) {
            fabric.first = MIN(fabric.first, row);
            fabric.end = row + 1;
        }
    }
    diagram->gpu_left = BRIDGES_LEFT - GAP + (double)diagram->depth * (BRIDGE_WIDTH + GAP) + PCIE_WIDTH;
    diagram->nvlinks_right = diagram->gpu_left + GPU_WIDTH + (has_nvlinks ? NVLINK_WIDTH : 0);
    fabric.left = diagram->switch_left = diagram->nvlinks_right + (has_arcs ? ARCS_WIDTH : 0);
    diagram->page->frames->open_canvas(diagram->page, fabric.left + (fabric.end > 0 ? PILLAR_WIDTH : 0),
                                       (double)diagram->count * ROW_HEIGHT);
    draw_host(diagram);
    for (size_t depth = 0; depth < diagram->depth; depth++) {
        draw_bridges(diagram, depth);
    }
    for (size_t row = 0; row < diagram->count; row++) {
        if (diagram->rows[row].gpu != NULL) {
            draw_host_link(diagram, row);
            if (diagram->rows[row].gpu->links.nvlink_count > 0) {
                draw_nvlinks(diagram, row);
            }
            draw_gpu(diagram, row);
        } else if (diagram->rows[row].nic != NULL) {
            draw_nic(diagram, row);
        }
    }
    if (fabric.end > 0) {
        draw_box(diagram->page, &fabric);
    }
    diagram->page->frames->close_canvas(diagram->page);
}

void html_topology(const Page *page) {
    const Report *const report = page->report;
    Diagram diagram = {.page = page};
    FOR_EACH(node, report->host.numa_nodes, report->host.numa_node_count) {
        add_node(&diagram, (int32_t)node->id, node);
    }
    FOR_EACH_DEVICE(device, report) {
        add_node(&diagram, node_of(&report->host, device->numa_node), NULL);
    }
    FOR_EACH(nic, report->nics, report->nic_count) {
        add_node(&diagram, node_of(&report->host, nic->numa_node), NULL);
    }
    if (report_has_gpu(report)) {
        frame_open_section(page, "topology", "Topology");
        draw_diagram(&diagram);
        frame_close_section(page);
    }
    free(diagram.rows);
}
