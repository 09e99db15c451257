#include "model/transfer_result.h"

#include "model/latency_result.h"
#include "util/units.h"

#define RECORD TransferDetails
FIELD_TABLE(transfer_details_fields, "transfer_details",
    {FIELD(host_clock), .flags = FIELD_INTERNAL},
    {FIELD(queue), .column = 15},
    {FIELD(through), .column = 46},
    {FIELD_AS("source_memory_type", source_type), .column = 34},
    {FIELD_AS("destination_memory_type", destination_type), .column = 35},
    {FIELD(threads), .column = 36},
    {FIELD(instructions), .column = 37},
    {FIELD(landed_node), .column = 38, .most = NODE_MAX - 1});
#undef RECORD

TransferDetails transfer_details_blank(void) {
    return (TransferDetails){
        .source_type = NO_MEMORY_TYPE, .destination_type = NO_MEMORY_TYPE, .landed_node = NO_NODE};
}

/* A copy within a GPU both reads and writes its memory. */
static json_t *write_memory_traffic(const void *record) {
    const TransferResult *const transfer = record;
    const Path *const path = &transfer->path;
    const bool has_some = path->mode.metric == METRIC_RATE && flow_kind(&path->flow) == PATH_WITHIN_GPU &&
                          path->mode.operation == OPERATION_COPY;
    return has_some ? json_rounded(2 * transfer->base.summary.median) : NULL;
}

#define RECORD TransferResult
static FIELD_TABLE(transfer_fields, "transfer",
    {INLINE(path.mode, transfer_mode_fields)},
    {INLINE(path.flow, flow_fields)},
    {FIELD_AS("bytes", path.bytes), .flags = FIELD_IDENTITY | FIELD_ALWAYS, .column = 16,
     .most = SIZE_MAX_BYTES},
    {FIELD(verified), .column = 18, .applies = result_is_ok},
    {FIELD(copies), .column = 27, .applies = result_is_ok},
    {FIELD(limit), .flags = FIELD_POSITIVE | FIELD_DERIVED, .column = 28, .applies = result_is_ok},
    {COMPUTED("memory_traffic"), .column = 29, .applies = result_is_ok, .write = write_memory_traffic,
     .schema = "{\"type\": \"number\", \"exclusiveMinimum\": 0}"},
    {FIELD(total), .flags = FIELD_POSITIVE, .column = 31, .applies = result_is_ok},
    {FIELD(cached), .column = 32, .applies = result_is_ok},
    {FIELD_AS("clock", details.host_clock), CHOICES(clock_names), .column = 33, .applies = result_is_ok},
    {FIELD(group), .column = 30},
    {INLINE(details, transfer_details_fields)});

static void validate(Result *result, const JsonPlace *place) {
    const Path *const path = &as_transfer(result)->path;
    const bool is_rate = result->kind == &transfer_kind;
    const bool by_cpu = path->mode.api == API_CPU;
    json_expect(PLACE_OF_KEY(place, "name"), is_rate == (path->mode.metric == METRIC_RATE),
                "does not suit the test");
    json_expect(PLACE_OF_KEY(place, "initiator"),
                by_cpu == is_host(path->flow.initiator) &&
                    (!by_cpu || flow_kind(&path->flow) == PATH_WITHIN_HOST),
                "cannot move this data under this API");
    if (result_is_ok(result)) {
        json_expect(PLACE_OF_KEY(place, "bytes"), path->bytes > 0, "is missing or zero");
        /* A time can be too short for a coarse clock, but a rate cannot be zero. */
        json_expect(PLACE_OF_KEY(place, "value"), !is_rate || result->summary.median > 0,
                    "is not a plausible number above zero");
    }
}

static const Gauge gauges[] = {
    {"value", GIGA, "transfer_bytes_per_second", "The median rate of a path, each byte counted once."},
    {"limit", GIGA, "transfer_limit_bytes_per_second", "The most that the path's hardware could carry."},
    {"total", GIGA, "transfer_together_bytes_per_second",
     "The rate of all the flows that ran with this one."},
    {0}};

const ResultKind transfer_kind = {.test = "transfer",
                                  .unit = "GB/s",
                                  .higher_is_better = true,
                                  .fields = &transfer_fields,
                                  .gauges = gauges,
                                  .validate = validate};
const ResultKind transfer_latency_kind = {.test = "latency",
                                          .unit = "ns",
                                          .fields = &transfer_fields,
                                          .gauges = latency_gauges,
                                          .marker_key = "from",
                                          .validate = validate};
