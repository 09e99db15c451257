#include "bench/transfer/transfer_params.h"

#define RECORD FlowParams
static FIELD_TABLE(flow_params_fields, "flow_params",
    {FIELD(from)},
    {FIELD(to)},
    {FIELD(initiator)},
    {FIELD(route)},
    {FIELD(numa_node)},
    {FIELD(copies)});
#undef RECORD

#define RECORD TransferParams
FIELD_TABLE(transfer_params_fields, "transfer_params",
    {INLINE(mode, transfer_mode_fields)},
    {FIELD_AS("bytes", layout.bytes)},
    {FIELD_AS("slots", layout.slots)},
    {FIELD(timing_mode)},
    {FIELD(starts_cold)},
    {FIELD(verify)},
    {FIELD(rehearsal)},
    {FIELD(frugal)},
    {LIST(flows, flow_count), .table = &flow_params_fields, .most = FLOW_MAX});
#undef RECORD

#define RECORD FlowSample
static FIELD_TABLE(flow_sample_fields, "flow_sample",
    {FIELD(rate)},
    {FIELD(seconds_per_copy)},
    {FIELD(queueing_seconds_per_copy)},
    {FIELD(route), CHOICES(route_names)},
    {INLINE(details, transfer_details_fields)},
    {FIELD(corruption)});
#undef RECORD

#define RECORD TransferSample
FIELD_TABLE(transfer_sample_fields, "transfer_sample",
    {FIELD(is_trial)},
    {FIELD(seconds)},
    {FIELD(total)},
    {LIST(flows, flow_count), .table = &flow_sample_fields});
