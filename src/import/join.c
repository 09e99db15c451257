/* Works out which of the GPUs that different tools name are the same, and gives each its place in the report.
 */
#include "import/importer.h"
#include "model/limits.h"
#include "model/result_lookup.h"

#include <math.h>
#include <string.h>

#define NOWHERE DEVICE_MAX
/* The shares of a link's limit between which a rate shows that the link is what limits it. */
#define FITTING_LEAST 0.55
#define FITTING_MOST 1.02

static bool has_address(const Device *device) {
    return device->pci.text[0] != '\0';
}

static bool stands(const ListedGpus *listed, const Device *device) {
    return listed->gpus[device->id.index].merged_to == device->id.index;
}

#define FOR_EACH_STANDING(device, listed)                                                                    \
    FOR_EACH_DEVICE(device, &(listed)->report)                                                               \
        if (!stands(listed, device)) {                                                                       \
        } else

static void absorb(Device *to, const Device *from, bool takes_name) {
    merge_readings(to, from);
    to->pci = has_address(to) ? to->pci : from->pci;
    if (to->uuid[0] == '\0') {
        TEXT_SET(to->uuid, "%s", from->uuid);
    }
    if (strcmp(from->name, UNKNOWN_GPU) != 0 && (takes_name || strcmp(to->name, UNKNOWN_GPU) == 0)) {
        text_assign(&to->name, "%s", from->name);
    }
    to->selected = true;
}

static bool is_anonymous(const Device *device) {
    return !has_address(device) && device->uuid[0] == '\0' && !IS_KNOWN(device->status.index);
}

static bool are_one(const Device *a, const Device *b, size_t count) {
    const bool same_index = IS_KNOWN(a->status.index) && IS_KNOWN(b->status.index) &&
                            a->status.index.value == b->status.index.value;
    if (has_address(a) && has_address(b)) {
        return false;
    }
    if (a->uuid[0] != '\0' && b->uuid[0] != '\0') {
        return strcmp(a->uuid, b->uuid) == 0 &&
               (same_index || !IS_KNOWN(a->status.index) || !IS_KNOWN(b->status.index));
    }
    return same_index || (count == 2 && is_anonymous(a) != is_anonymous(b));
}

/* A later output can show that two entries are one GPU. */
static void merge_repeats(ListedGpus *listed) {
    FOR_EACH_STANDING(first, listed) {
        FOR_EACH_STANDING(second, listed) {
            if (first < second && are_one(first, second, listed->report.device_count)) {
                ListedGpu *const kept = &listed->gpus[first->id.index];
                ListedGpu *const gone = &listed->gpus[second->id.index];
                absorb(first, second, kept->is_vague_name && !gone->is_vague_name);
                kept->is_vague_name &= gone->is_vague_name;
                kept->sighting = MAX(kept->sighting, gone->sighting);
                gone->merged_to = first->id.index;
            }
        }
    }
}

static bool is_on_bus(const ListedGpus *listed, const Device *device) {
    return has_address(device) && device->nvidia && listed->gpus[device->id.index].sighting > SEEN_ALONE;
}

/* nvidia-smi numbers GPUs in the order of their addresses, and CUDA does the same with like GPUs. So a list
 * of addresses without numbers gets them, if it is long enough to hold every number that other outputs use.
 */
static void number_by_address(ListedGpus *listed, size_t numbers_used) {
    size_t count = 0;
    FOR_EACH_STANDING(device, listed) {
        if (IS_KNOWN(device->status.index) && has_address(device)) {
            return;
        }
        numbers_used = MAX(numbers_used, IS_KNOWN(device->status.index) ? device->status.index.value + 1 : 0);
        count += is_on_bus(listed, device);
    }
    FOR_EACH_STANDING(device, listed) {
        uint64_t rank = 0;
        FOR_EACH_STANDING(other, listed) {
            rank += is_on_bus(listed, other) && strcmp(other->pci.text, device->pci.text) < 0;
        }
        if (numbers_used > 0 && count >= numbers_used && is_on_bus(listed, device)) {
            device->status.index = count_fact(true, rank);
        }
    }
}

static void report_unlisted(Importer *importer) {
    const ListedGpus *const listed = &importer->listed;
    FOR_EACH_STANDING(device, listed) {
        const ListedGpu *const entry = &listed->gpus[device->id.index];
        if (listed->has_whole_listing && entry->sighting == SEEN_ON_BUS && is_on_bus(listed, device) &&
            !device->status.lost) {
            importer_go_to(importer, entry->source);
            importer_add_message(importer, FINDING_GPU_UNLISTED, device->id,
                                 "it is on the bus, but nvidia-smi does not list it.");
        }
    }
}

typedef struct {
    Importer *importer;
    size_t measured;             /* the devices that the report had before */
    uint32_t places[DEVICE_MAX]; /* by listed GPU: its index in the report, or NOWHERE */
    bool taken[DEVICE_MAX];      /* by index in the report */
} Join;

static void place(Join *join, const Device *from, size_t index) {
    Report *const report = join->importer->report;
    if (index >= DEVICE_MAX) {
        importer_refuse(join->importer, "it names more than %d GPUs; " DIFFERENT_MACHINES, DEVICE_MAX);
        return;
    }
    while (report->device_count <= index) {
        text_assign(&report_add_device(report)->name, UNKNOWN_GPU);
    }
    absorb(&report->devices[index], from, false);
    report->devices[index].nvidia = index < join->measured ? report->devices[index].nvidia : from->nvidia;
    join->places[from->id.index] = (uint32_t)index;
    join->taken[index] = true;
}

/* From the surest evidence to the least sure. */
typedef enum { BY_ADDRESS, BY_INDEX, BY_NAME, BY_BEING_ALONE, MATCH_COUNT } Match;

static bool matches(const Join *join, const Device *measured, const Device *other, Match match) {
    const ListedGpus *const listed = &join->importer->listed;
    const ListedGpu *const entry = &listed->gpus[other->id.index];
    if (match == BY_ADDRESS || (has_address(measured) && has_address(other))) {
        return pci_same_device(&measured->pci, &other->pci);
    }
    if (measured->nvidia != other->nvidia ||
        !(entry->is_vague_name || names_agree(measured->name, other->name))) {
        return false;
    }
    size_t alike = 0;
    FOR_EACH_STANDING(device, listed) {
        alike += match == BY_BEING_ALONE || strcmp(device->name, measured->name) == 0;
    }
    return match == BY_INDEX
               ? IS_KNOWN(other->status.index) && other->status.index.value == measured->id.index
           : match == BY_NAME
               ? alike == 1 && !entry->is_vague_name && strcmp(other->name, measured->name) == 0
               : alike == 1 && join->measured == 1 && entry->sighting > SEEN_ALONE;
}

static void join_measured(Join *join) {
    const ListedGpus *const listed = &join->importer->listed;
    for (Match match = 0; match < MATCH_COUNT; match++) {
        for (size_t i = 0; i < join->measured; i++) {
            FOR_EACH_STANDING(other, listed) {
                const Device *const measured = &join->importer->report->devices[i];
                if (!join->taken[i] && join->places[other->id.index] == NOWHERE &&
                    measured->host[0] == '\0' && matches(join, measured, other, match)) {
                    place(join, other, i);
                }
            }
        }
    }
}

/* The driver lists every GPU that a program can use, so two such lists with none in common are of two
 * machines. */
static void refuse_strangers(const Join *join) {
    Importer *const importer = join->importer;
    const Device *stranger = NULL;
    FOR_EACH(device, importer->report->devices, join->measured) {
        if (join->taken[device->id.index] || device->host[0] != '\0') {
            return;
        }
        stranger =
            device->selected && device->nvidia && strcmp(device->name, UNKNOWN_GPU) != 0 ? device : stranger;
    }
    FOR_EACH_STANDING(other, &importer->listed) {
        const ListedGpu *const entry = &importer->listed.gpus[other->id.index];
        if (stranger != NULL && entry->sighting == SEEN_BY_DRIVER &&
            ((has_address(stranger) && has_address(other)) ||
             !(entry->is_vague_name || names_agree(stranger->name, other->name)))) {
            importer_refuse(
                importer,
                "the outputs come from different machines: one measured %s%s%s, which the list at %s "
                "does not have; " DIFFERENT_MACHINES,
                excerpt(stranger->name).text, has_address(stranger) ? " at " : "", stranger->pci.text,
                file_line_name(entry->source).text);
        }
    }
}

/* A GPU keeps nvidia-smi's number where that is free, since its owner knows it by that. */
static void place_the_rest(Join *join) {
    const ListedGpus *const listed = &join->importer->listed;
    FOR_EACH_STANDING(device, listed) {
        const CountFact index = device->status.index;
        if (join->places[device->id.index] == NOWHERE && IS_KNOWN(index) && index.value >= join->measured &&
            !join->taken[index.value]) {
            place(join, device, index.value);
        }
    }
    FOR_EACH_STANDING(device, listed) {
        if (join->places[device->id.index] == NOWHERE) {
            place(join, device, join->importer->report->device_count);
        }
    }
}

static Endpoint moved(const Join *join, Endpoint gpu) {
    if (!is_gpu(gpu)) {
        return gpu;
    }
    uint32_t index = gpu.index;
    while (join->importer->listed.gpus[index].merged_to != index) {
        index = join->importer->listed.gpus[index].merged_to;
    }
    return join->places[index] != NOWHERE ? gpu_endpoint(join->places[index]) : NO_ENDPOINT;
}

static void move_records(const Join *join) {
    Report *const report = join->importer->report;
    Report *const from = &join->importer->listed.report;
    FOR_EACH(citation, from->citations, from->citation_count) {
        cite(report, moved(join, citation->device), citation->topic, citation->source, citation->weight);
    }
    FOR_EACH(message, from->tool_messages, from->tool_message_count) {
        message->device = moved(join, message->device);
        *APPEND(report->tool_messages, report->tool_message_count) = *message;
    }
    FOR_EACH(nic, from->nics, from->nic_count) {
        nic->near = moved(join, nic->near);
        *APPEND(report->nics, report->nic_count) = *nic;
    }
    report->nics_state = from->nics_state;
    from->tool_message_count = from->nic_count = 0;
}

static bool fits(double rate, PcieLink link) {
    return rate >= pcie_rate(link) * FITTING_LEAST && rate <= pcie_rate(link) * FITTING_MOST;
}

/* A link was read at some other time than the copies ran. Their rate shows which link they had. */
static void reconcile(const Report *report, Device *device) {
    PcieLinks *const pcie = &device->links.pcie;
    const double rate = fmax(judged_rate(report, HOST, device->id), judged_rate(report, device->id, HOST));
    const PcieLink awake = {MAX(pcie->maximum.generation, pcie->idle.generation), pcie->idle.width};
    if (report->result_count > 0) {
        device->status.utilization_percent = (RealFact){0};
    }
    if (isnan(rate) || pcie->idle.generation == 0 || pcie->maximum.generation == 0) {
        return;
    }
    pcie->loaded = fits(rate, awake)                                      ? awake
                   : fits(rate, pcie->idle)                               ? pcie->idle
                   : rate > pcie_rate(awake) && fits(rate, pcie->maximum) ? pcie->maximum
                   : rate > pcie_rate(pcie->loaded) * FITTING_MOST        ? (PcieLink){0}
                                                                          : pcie->loaded;
    /* A bridge's generation was read at idle too, but its lanes do not change. */
    Hop hop;
    for (size_t i = 0; pcie->loaded.generation > 0 && hop_at(device, i, &hop); i++) {
        Bridge *const lower = &device->links.bridges[1 + 2 * i];
        lower->loaded = lower->current.width > 0 ? (PcieLink){hop.supported.generation, lower->current.width}
                                                 : (PcieLink){0};
    }
}

void join_listed_gpus(Importer *importer) {
    Join join = {importer, importer->report->device_count, {0}, {false}};
    FOR_EACH(index, join.places, DEVICE_MAX) {
        *index = NOWHERE;
    }
    const bool needs_numbers =
        join.measured > 0 && !has_address(&importer->report->devices[join.measured - 1]);
    merge_repeats(&importer->listed);
    number_by_address(&importer->listed, needs_numbers ? join.measured : 0);
    merge_repeats(&importer->listed);
    report_unlisted(importer);
    join_measured(&join);
    refuse_strangers(&join);
    place_the_rest(&join);
    move_records(&join);
    FOR_EACH_DEVICE(device, importer->report) {
        reconcile(importer->report, device);
    }
}
