/* Finding the result that speaks for a path. Each lookup reads only that path's results. */
#pragma once

#include "model/collective_result.h"
#include "model/gpu_models.h"
#include "model/report.h"

#define ANY_METHOD METHOD_COUNT
#define BEST_ROUTE ROUTE_COUNT

/* Whether a copy is so large that neither a cache nor the cost of starting it shapes its rate. */
bool transfer_is_large_enough(const Report *report, const TransferResult *transfer);

/* The best lone copy of pinned memory that is large enough, through the first API that has one; or NULL. */
TransferResult *best_copy(const Report *report, Endpoint from, Endpoint to, Method method, Route route);

/* What a path is judged by: the engine on a link, and the best method within a GPU; or NULL. */
TransferResult *judged_copy(const Report *report, Endpoint from, Endpoint to);
/* Its median, or NAN. */
double judged_rate(const Report *report, Endpoint from, Endpoint to);

/* The rate of the GPU's copy to aliased host memory, which shows its link whatever the host is doing; or NAN.
 */
double aliased_rate(const Report *report, Endpoint gpu);

/* The least that a sound path gives, as a share of its limit. finding_rows.h has the reason for each. */
#define LINK_SOUND_SHARE 0.72
#define PCIE_PEER_SOUND_SHARE 0.25
#define MEMORY_SOUND_SHARE 0.62
/* In GB/s, since a tunnel's protocol takes more than its line rate shows. */
#define TUNNEL_SOUND_RATE 2.0

/* The share above that suits the transfer; NAN where nothing is expected. */
double expected_share(const Report *report, const TransferResult *transfer);

/* What stands for a path in a matrix: its gravest fault if it has one, or else the best lone copy at the
 * largest size. NULL if the path was not tried. `node` may be NO_NODE, for any. */
const TransferResult *matrix_cell(const Report *report, Api api, Endpoint from, Endpoint to, int32_t node);

/* For each collective and set of ranks, the fastest result among its largest sizes. Free the list. */
const CollectiveResult **best_collectives(const Report *report, size_t *count);

/* Whether it lists any device but software ones. */
bool report_has_gpu(const Report *report);
bool gpu_is_busy(const Device *device);
/* Gb/s of the fastest active ports, and how many those are; 0 without any. A management port is none of them.
 */
double fastest_nics(const Report *report, uint32_t *count);

size_t gpu_compute_processes(const Device *device);
/* "gpu1 (0000:20:00.0)" or "host" */
Label endpoint_title(const Report *report, Endpoint endpoint);
