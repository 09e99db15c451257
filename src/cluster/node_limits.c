#include "cluster/node_limits.h"

#include "model/gpu_models.h"

#include <math.h>
#include <string.h>

static double rate_toward(const OfferedGpu *gpu, const OfferedGpu *peer) {
    double rate = 0;
    FOR_EACH(link, gpu->links.nvlinks, gpu->links.nvlink_count) {
        if (link->active && link->rate > 0 && link->far_pci.text[0] != '\0' && peer != gpu &&
            strcmp(link->far_pci.text, peer->names.pci.text) == 0) {
            rate += link->rate;
        }
    }
    return rate;
}

/* Direct links count only where rings can be laid over them alone: all pairs are joined, or a mesh is whole.
 */
static double mesh_limit(const OfferedGpu *const *gpus, size_t count) {
    double limit = INFINITY;
    FOR_EACH(gpu, gpus, count) {
        double total = 0;
        size_t peers = 0;
        FOR_EACH(peer, gpus, count) {
            total += rate_toward(*gpu, *peer);
            peers += rate_toward(*gpu, *peer) > 0;
        }
        const bool has_rings = peers + 1 == count || (count == WHOLE_MESH_GPUS && peers > MESH_PEERS);
        limit = fmin(limit, has_rings ? total : 0);
    }
    return limit;
}

/* A limit that is itself too low would hide the fault, so on a switch the best GPU sets it, and a module
 * whose links are all down is held to its model's. */
static double nvlink_limit_of(const JobNode *node, const OfferedGpu *const *gpus, size_t count) {
    double best = 0;
    double of_model = 0;
    FOR_EACH(gpu, gpus, count) {
        const Links *const links = &(*gpu)->links;
        const GpuModel *const model = gpu_model_of(&(Device){.name = (*gpu)->names.name});
        best = fmax(best, active_nvlinks(links) * fastest_nvlink(links) * (*gpu)->nvlink_share);
        if (links->nvlink_count > 0 && active_nvlinks(links) == 0 && model != NULL &&
            model->form == FORM_MODULE && model->nvlinks >= SWITCHED_NVLINKS) {
            of_model = model->nvlinks * model->nvlink_rate * fmin(1, ((double)count - 1) / MESH_PEERS);
        }
    }
    return node->has_switch ? best : fmax(of_model, mesh_limit(gpus, count));
}

static double known(double rate) {
    return figure_is_plausible(rate) ? rate : NAN;
}

/* Each rank can use one NIC anywhere, or all the ports beside its GPU, as far as its own link carries them. A
 * GPU whose ports are all down is due what the best of the others has. */
static void set_network_limits(JobNode *node, const OfferedGpu *const *gpus, size_t count,
                               const TaskOffer *offer) {
    double beside = 0;
    double best = 0;
    size_t cut_off = 0;
    FOR_EACH(gpu, gpus, count) {
        const double rate = fmin(fmax((*gpu)->nic_rate, 0), (*gpu)->pcie_limit);
        beside += rate;
        best = fmax(best, rate);
        cut_off += (*gpu)->has_nic && rate == 0;
    }
    node->network_limit = known(fmax(beside, offer->nic_limit * (double)MIN(offer->nics, count)));
    const double fitted = beside + best * (double)cut_off;
    node->network_fitted = fitted > node->network_limit ? known(fitted) : NAN;
}

void set_node_limits(JobNode *node, const OfferedGpu *const *gpus, size_t count, const TaskOffer *offer) {
    FOR_EACH(gpu, gpus, count) {
        node->has_switch |= reaches_nvlink_switch(&(*gpu)->links);
        node->is_busy |= (*gpu)->is_busy;
        node->pcie_limit = known(fmin(node->pcie_limit, (*gpu)->pcie_limit));
    }
    node->nvlink_limit = count > 1 && count <= DEVICE_MAX ? known(nvlink_limit_of(node, gpus, count)) : NAN;
    set_network_limits(node, gpus, count, offer);
}
