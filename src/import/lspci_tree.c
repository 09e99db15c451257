/* Lists the GPUs and NICs among lspci's functions, each with the bridges above it. */
#include "import/lspci.h"
#include "model/gpu_models.h"

#include <stdlib.h>
#include <string.h>

/* Far deeper than any real tree, so that a loop of bridges ends. */
#define DEPTH_MAX 16

/* The bridge whose secondary bus has the function, or NULL. */
static const PciFunction *parent_of(const Importer *importer, const PciFunction *child) {
    const size_t domain = strcspn(child->pci.text, ":");
    if (child->pci.text[domain] == '\0') {
        return NULL;
    }
    const uint64_t bus = strtoul(child->pci.text + domain + 1, NULL, 16);
    FOR_EACH(bridge, importer->functions, importer->function_count) {
        if (IS_KNOWN(bridge->secondary_bus) && bridge->secondary_bus.value == bus && bus > 0 &&
            bridge->kind == FUNCTION_BRIDGE && strncmp(bridge->pci.text, child->pci.text, domain + 1) == 0) {
            return bridge;
        }
    }
    return NULL;
}

/* A hypervisor's port makes its link up, and then disagrees with the card about it. */
static const PciFunction *real_port(const Importer *importer, const PciFunction *card) {
    const PciFunction *const port = parent_of(importer, card);
    return port != NULL && !port->is_virtual && port->supported.generation > 0 &&
                   port->current.width == card->current.width
               ? port
               : NULL;
}

static PcieLink most_possible(const PciFunction *card, const PciFunction *port) {
    return port != NULL && card->supported.generation > 0 ? lesser_link(card->supported, port->supported)
                                                          : card->supported;
}

static void add_bridges(Importer *importer, Links *links, const PciFunction *port) {
    links->bridges_state = port != NULL ? FACT_KNOWN : FACT_UNREAD;
    for (; port != NULL && links->bridge_count < DEPTH_MAX; port = parent_of(importer, port)) {
        *APPEND(links->bridges, links->bridge_count) =
            (Bridge){port->pci, port->current, port->supported, .tunnel = port->is_tunnel,
                     .acs_redirect = port->acs_redirect};
        if (port->is_switch_port && port->acs_redirect.value) {
            importer_go_to(importer, (FileLine){port->file, port->line});
            importer_add_message(importer, FINDING_ACS, NO_ENDPOINT,
                                 "ACS is on in a PCIe switch above the GPUs.");
        }
    }
}

static void list_gpu(Importer *importer, const PciFunction *card) {
    GpuKey key = {card->pci, .is_vague_name = true, .sighting = SEEN_ON_BUS};
    TEXT_SET(key.name.text, "%s", card->name.text);
    Device *const device = listed_gpu(importer, &key);
    if (device == NULL) {
        return;
    }
    const PciFunction *const port = real_port(importer, card);
    Device read = {.numa_node = IS_KNOWN(card->numa_node) ? (int32_t)card->numa_node.value : NO_NODE,
                   .part = {"", "", "", 0}};
    read.links.pcie =
        (PcieLinks){.idle = card->current, .card = card->supported, .maximum = most_possible(card, port)};
    /* A card with a display and no name may be a desktop's, whose lost lanes are no failure. */
    if (port != NULL && !(card->has_display && strcmp(device->name, UNKNOWN_GPU) == 0)) {
        read.links.pcie.slot = port->supported;
    }
    read.status.bar1_total_bytes =
        card->largest_bar_bytes > 0 ? count_fact(true, card->largest_bar_bytes) : (CountFact){0};
    read.status.lost = card->is_gone;
    device->nvidia &= card->nvidia || card->kind == FUNCTION_UNNAMED;
    add_bridges(importer, &read.links, port);
    merge_readings(device, &read);
    free(read.links.bridges);
    importer_go_to(importer, (FileLine){card->file, card->line});
    if (card->is_gone) {
        importer_add_message(importer, FINDING_GPU_LOST, device->id, "lspci reads it as gone from the bus.");
    } else if (card->lacks_bar) {
        importer_add_message(importer, FINDING_BAR1, device->id,
                             "the system has given one of its BARs no address.");
    }
    /* Without the line of its capabilities, only lspci's own remark tells. */
    const GpuModel *const model = gpu_model_of(device);
    if (card->has_lost_lanes && card->supported.generation == 0 &&
        (model == NULL || model->link.width != card->current.width)) {
        importer_go_to(importer, (FileLine){card->file, card->link_line});
        importer_add_message(importer, FINDING_PCIE_DOUBT, device->id,
                             "lspci marks its link of %u lanes as downgraded.", card->current.width);
    }
    if (card->link_line > 0) {
        cite(&importer->listed.report, device->id, TOPIC_PCIE, (FileLine){card->file, card->link_line}, GIGA);
    }
}

static void list_nic(Importer *importer, const PciFunction *card) {
    if (card->is_gone) {
        importer_add_message(importer, FINDING_NIC_DOWN, NO_ENDPOINT,
                             "lspci reads the NIC at %s as gone from the bus.", card->pci.text);
    }
    importer_go_to(importer, (FileLine){card->file, card->link_line});
    Nic *const nic = card->current.generation > 0 ? listed_nic(importer, card->pci.text) : NULL;
    if (nic != NULL) {
        nic->pci = card->pci;
        nic->link = card->current;
        /* A slot of an older generation may still carry its ports' rate, but one with fewer lanes seldom
         * does. */
        nic->link_maximum =
            card->supported.generation > 0
                ? (PcieLink){most_possible(card, real_port(importer, card)).generation, card->supported.width}
                : (PcieLink){card->current.generation, card->current.width * (card->has_lost_lanes ? 2 : 1)};
        text_assign(&nic->model, "%s", card->name.text);
    }
}

void lspci_finish(Importer *importer) {
    /* Links without their headings may be any card's, so they count only where nothing has a heading. */
    bool has_headings = false;
    FOR_EACH(function, importer->functions, importer->function_count) {
        has_headings |= function->kind != FUNCTION_UNNAMED && function->link_line > 0;
    }
    FOR_EACH(function, importer->functions, importer->function_count) {
        importer_go_to(importer, (FileLine){function->file, function->line});
        if (function->kind == FUNCTION_GPU ||
            (function->kind == FUNCTION_UNNAMED && (!has_headings || function->pci.text[0] != '\0'))) {
            list_gpu(importer, function);
        } else if (function->kind == FUNCTION_NIC) {
            list_nic(importer, function);
        } else if (function->kind == FUNCTION_NVLINK_SWITCH && function->is_gone) {
            importer_add_message(importer, FINDING_SWITCH_FAULT, NO_ENDPOINT,
                                 "lspci reads the NVLink switch at %s as gone from the bus.",
                                 function->pci.text);
        }
    }
}
