#include "import/importer.h"
#include "model/gpu_models.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define UUID_LENGTH 36

bool names_agree(const char *a, const char *b) {
    return strcmp(a, UNKNOWN_GPU) == 0 || strcmp(b, UNKNOWN_GPU) == 0 || strstr(a, b) != NULL ||
           strstr(b, a) != NULL;
}

/* As a Device has it. People often blank it out before they paste, which leaves it empty. */
static Label plain_uuid(const char *text) {
    const char *const digits = text_after(text, "GPU-") != NULL ? text_after(text, "GPU-") : text;
    const Label uuid = lower_case(excerpt(digits));
    const bool is_real = strlen(digits) == UUID_LENGTH &&
                         strspn(uuid.text, "0123456789abcdef-") == UUID_LENGTH &&
                         strspn(digits, "0-") < UUID_LENGTH;
    return is_real ? uuid : (Label){{0}};
}

static bool is_elsewhere(const Device *device, const GpuKey *key) {
    return key->pci.text[0] != '\0' && device->pci.text[0] != '\0' &&
           !pci_same_device(&device->pci, &key->pci);
}

static bool has_index(const Device *device, CountFact index) {
    return IS_KNOWN(index) && IS_KNOWN(device->status.index) && device->status.index.value == index.value;
}

/* An address outranks a UUID, and both outrank an index, which a container changes. */
static Device *find(const Importer *importer, const GpuKey *key, const char *uuid) {
    const Report *const report = &importer->listed.report;
    FOR_EACH_DEVICE(device, report) {
        if (pci_same_device(&device->pci, &key->pci)) {
            return device;
        }
    }
    FOR_EACH_DEVICE(device, report) {
        const bool is_next_in_list = IS_KNOWN(key->index) && IS_KNOWN(device->status.index) &&
                                     !has_index(device, key->index) &&
                                     importer->listed.gpus[device->id.index].source.file == importer->file;
        if (uuid[0] != '\0' && strcmp(device->uuid, uuid) == 0 && !is_elsewhere(device, key) &&
            !is_next_in_list) {
            return device;
        }
    }
    FOR_EACH_DEVICE(device, report) {
        if (has_index(device, key->index)) {
            return device;
        }
    }
    return NULL;
}

static void refuse_other(Importer *importer, const Device *device, const char *known, const char *claim) {
    const Label subject = IS_KNOWN(device->status.index) ? label("GPU %" PRIu64, device->status.index.value)
                                                         : label("the GPU at %s", device->pci.text);
    importer_refuse(
        importer,
        "the outputs come from different machines: %s is %s in %s, and %s in %s; " DIFFERENT_MACHINES,
        subject.text, excerpt(known).text,
        file_line_name(importer->listed.gpus[device->id.index].source).text, excerpt(claim).text,
        file_line_name(importer_source(importer)).text);
}

static Device *add_gpu(Importer *importer) {
    Report *const report = &importer->listed.report;
    if (report->device_count == DEVICE_MAX) {
        importer_refuse(importer, "it names more than %d GPUs; " DIFFERENT_MACHINES, DEVICE_MAX);
        return NULL;
    }
    Device *const device = report_add_device(report);
    text_assign(&device->name, UNKNOWN_GPU);
    device->nvidia = device->selected = true;
    importer->listed.gpus[device->id.index] = (ListedGpu){
        .is_vague_name = true, .source = importer_source(importer), .merged_to = device->id.index};
    cite(report, device->id, TOPIC_GPU, importer_source(importer), 0);
    return device;
}

Device *listed_gpu(Importer *importer, const GpuKey *key) {
    if (importer->has_several_ranks && key->sighting == SEEN_BY_DRIVER && !key->is_vague_name) {
        importer_refuse(importer, "its lines come from several ranks or hosts; " DIFFERENT_MACHINES);
    } else if (key->index.value >= DEVICE_MAX) {
        importer_refuse(importer, "it names GPU %" PRIu64 ", and at most %d GPUs can be judged",
                        key->index.value, DEVICE_MAX);
    }
    const Label uuid = plain_uuid(key->uuid.text);
    Device *device = find(importer, key, uuid.text);
    device = device != NULL || importer->error->cause != CAUSE_NONE ? device : add_gpu(importer);
    if (device == NULL) {
        return NULL;
    }
    ListedGpu *const entry = &importer->listed.gpus[device->id.index];
    const bool has_name = key->name.text[0] != '\0';
    if (is_elsewhere(device, key)) {
        refuse_other(importer, device, device->pci.text, key->pci.text);
    } else if (uuid.text[0] != '\0' && device->uuid[0] != '\0' && strcmp(device->uuid, uuid.text) != 0) {
        refuse_other(importer, device, label("GPU-%s", device->uuid).text, label("GPU-%s", uuid.text).text);
    } else if (has_name && !key->is_vague_name && !entry->is_vague_name &&
               !names_agree(device->name, key->name.text)) {
        refuse_other(importer, device, device->name, key->name.text);
    }
    if (has_name && entry->is_vague_name && (!key->is_vague_name || strcmp(device->name, UNKNOWN_GPU) == 0)) {
        text_assign(&device->name, "%s", key->name.text);
        entry->is_vague_name = key->is_vague_name;
    }
    device->pci = device->pci.text[0] != '\0' ? device->pci : key->pci;
    if (uuid.text[0] != '\0') {
        TEXT_SET(device->uuid, "%s", uuid.text);
    }
    device->status.index = IS_KNOWN(device->status.index) ? device->status.index : key->index;
    entry->sighting = MAX(entry->sighting, key->sighting);
    importer->has_facts = true;
    return importer->error->cause == CAUSE_NONE ? device : NULL;
}

Endpoint listed_endpoint(Importer *importer, const GpuKey *key) {
    const Device *const device = listed_gpu(importer, key);
    return device != NULL ? device->id : NO_ENDPOINT;
}

Nic *listed_nic(Importer *importer, const char *id) {
    Report *const report = &importer->listed.report;
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (strcmp(nic->id, id) == 0) {
            return nic;
        }
    }
    if (report->nic_count == NIC_MAX) {
        importer_refuse(importer, "it names more than %d ports; " DIFFERENT_MACHINES, NIC_MAX);
        return NULL;
    }
    Nic *const nic = APPEND_RECORD(report->nics, report->nic_count, nic_fields);
    text_assign(&nic->id, "%s", id);
    file_line_set(&nic->source, importer_source(importer));
    importer->has_facts = true;
    return nic;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest */
static void keep_greater_facts(const FieldTable *table, void *to, const void *from) {
    FOR_EACH(field, table->fields, table->count) {
        void *const own = (char *)to + field->offset;
        const void *const other = (const char *)from + field->offset;
        if (field->count_offset != 0) {
            continue;
        }
        if (field->type == FIELD_RECORD) {
            keep_greater_facts(field->table, own, other);
        } else if (field->type == FIELD_FLAG) {
            *(bool *)own |= *(const bool *)other;
        } else if (field->type == FIELD_FLAG_FACT && IS_KNOWN(*(const FlagFact *)other)) {
            *(FlagFact *)own = flag_fact(true, ((FlagFact *)own)->value || ((const FlagFact *)other)->value);
        } else if (field->type == FIELD_COUNT_FACT && IS_KNOWN(*(const CountFact *)other)) {
            *(CountFact *)own =
                count_fact(true, MAX(((CountFact *)own)->value, ((const CountFact *)other)->value));
        } else if (field->type == FIELD_REAL_FACT && IS_KNOWN(*(const RealFact *)other) &&
                   ((const RealFact *)other)->value >= ((RealFact *)own)->value) {
            *(RealFact *)own = *(const RealFact *)other;
        }
    }
}

static PcieLink greater_link(PcieLink a, PcieLink b) {
    return (PcieLink){MAX(a.generation, b.generation), MAX(a.width, b.width)};
}

static PcieLink lesser_known_link(PcieLink a, PcieLink b) {
    return a.generation == 0 ? b : b.generation == 0 ? a : lesser_link(a, b);
}

void merge_readings(Device *to, const Device *from) {
    const CountFact index = IS_KNOWN(to->status.index) ? to->status.index : from->status.index;
    const uint64_t reasons = to->status.throttle_reasons.value | from->status.throttle_reasons.value;
    keep_greater_facts(&device_status_fields, &to->status, &from->status);
    to->status.index = index;
    to->status.throttle_reasons.value = reasons;
    PcieLinks *const pcie = &to->links.pcie;
    const PcieLink narrower = lesser_known_link(pcie->idle, from->links.pcie.idle);
    pcie->idle = greater_link(pcie->idle, from->links.pcie.idle);
    /* Only desktops and laptops turn lanes off to save power. */
    pcie->idle.width = gpu_market(to) == MARKET_DATA_CENTRE ? narrower.width : pcie->idle.width;
    pcie->loaded = greater_link(pcie->loaded, from->links.pcie.loaded);
    pcie->loaded.width = pcie->loaded.generation > 0 ? MIN(pcie->loaded.width, pcie->idle.width) : 0;
    pcie->card = greater_link(pcie->card, from->links.pcie.card);
    pcie->slot = greater_link(pcie->slot, from->links.pcie.slot);
    pcie->maximum = lesser_known_link(pcie->maximum, from->links.pcie.maximum);
    if (from->links.nvlink_count + from->links.bridge_count > 0) {
        Links lists = from->links;
        lists.pcie = *pcie;
        record_merge(&links_fields, &to->links, &lists);
    }
    if (from->part.serial[0] != '\0' || from->part.vbios[0] != '\0' || from->part.part_number[0] != '\0') {
        record_merge(&part_fields, &to->part, &from->part);
    }
    to->numa_node = MAX(to->numa_node, from->numa_node);
}
