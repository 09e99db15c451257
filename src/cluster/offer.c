/* What a task tells task 0 about its GPUs and NICs. */
#include "cluster/world.h"

#include "model/limits.h"
#include "model/result_lookup.h"
#include "os/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A card unlike any that is cabled may be there for something else. */
static bool is_of_a_kind_in_use(const Report *report, const Nic *nic) {
    bool is_in_use = false;
    FOR_EACH(other, report->nics, report->nic_count) {
        is_in_use |=
            other->state == PORT_ACTIVE && other->beside_gpu && strcmp(other->model, nic->model) == 0;
    }
    return is_in_use;
}

static void describe_gpu(const Report *report, const Device *device, OfferedGpu *gpu) {
    text_assign(&gpu->names.id, "%s", endpoint_name(device->id).text);
    text_assign(&gpu->names.name, "%s", device->name);
    gpu->names.pci = device->pci;
    TEXT_SET(gpu->uuid, "%s", device->uuid);
    gpu->ordinal = device->ordinal.of[API_CUDA];
    FOR_EACH(link, device->links.nvlinks, device->links.nvlink_count) {
        *APPEND(gpu->links.nvlinks, gpu->links.nvlink_count) = *link;
    }
    const RealFact share = device->status.nvlink_bandwidth_share;
    gpu->nvlink_share = IS_KNOWN(share) ? share.value : 1;
    /* An idle link saves power by its generation, so the limit is what it would train to. */
    gpu->pcie_limit =
        is_chip_to_chip(device) ? NAN : fmin(pcie_rate(link_due(report, device)), host_link_limit(device));
    gpu->is_busy = gpu_is_busy(device);
    gpu->nic_rate = 0;
    FOR_EACH(nic, report->nics, report->nic_count) {
        if (nic->beside_gpu && !nic->management && same_endpoint(nic->near, device->id)) {
            gpu->has_nic |= is_of_a_kind_in_use(report, nic);
            gpu->nic_rate += nic->state == PORT_ACTIVE && nic->rate > 0 ? nic->rate / 8 : 0;
        }
    }
}

TaskOffer offer_gpus(const Report *report, const Endpoint *gpus, size_t count) {
    TaskOffer offer;
    record_init(&task_offer_fields, &offer);
    FOR_EACH(gpu, gpus, count) {
        describe_gpu(report, report_device(report, *gpu),
                     APPEND_RECORD(offer.gpus, offer.gpu_count, offered_gpu_fields));
    }
    offer.nic_limit = fastest_nics(report, &offer.nics) / 8;
    offer.bound_cpus = os_cpu_count() < report->host.cpu.threads ? os_cpu_count() : 0;
    /* Within Slurm's cgroup the host seems to have no other CPUs. Not every Slurm holds a job to its share.
     */
    const char *const allotted = getenv("SLURM_CPUS_ON_NODE");
    const uint32_t share = allotted != NULL ? (uint32_t)MIN(strtoul(allotted, NULL, 10), UINT16_MAX) : 0;
    offer.node_cpus = os_cpu_count() <= share ? share : 0;
    offer.lost_gpus = (uint32_t)report->host.lost_gpu_count;
    const SourceState *const cuda = &report->sources[API_CUDA];
    if (count == 0) {
        offer.cause = cuda->cause != CAUSE_NONE ? cuda->cause : CAUSE_UNSUPPORTED;
        text_assign(&offer.reason, "CUDA: %s",
                    cuda->cause != CAUSE_NONE ? cuda->reason : "none of its GPUs is selected");
    }
    return offer;
}

void world_offer(World *world, const Session *session, TaskOffer offer) {
    record_free(&task_offer_fields, &world->offer);
    world->offer = offer;
    world->local.offer = &world->offer;
    world->local.pool = session->workers;
    if (world_leads(world)) {
        record_merge(&task_offer_fields, &world->tasks->offer, &offer);
        world->tasks->has_offered = true;
    } else {
        Packet packet = packet_new(PACKET_OFFER);
        packet.offer = offer;
        channel_send(&world->tasks->channel, &packet, world->timeout);
    }
}
