#include "model/memory_result.h"

#include <inttypes.h>

/* With more bits than this wrong, their mask says more than a list. */
#define LISTED_BITS_MAX 4

const char *const burn_phase_names[PHASE_COUNT] = {"full load", "arithmetic", "inversions", "swinging"};

#define RECORD MemoryFaults
FIELD_TABLE(memory_fault_fields, "memory_faults",
    {FIELD(words), .flags = FIELD_REQUIRED},
    {FIELD(bits)},
    {LIST(offsets, offset_count), .most = BAD_OFFSETS_MAX},
    {FIELD(repeats)});
#undef RECORD

#define RECORD MemoryResult
static FIELD_TABLE(memory_fields, "memory",
    {FIELD(device), .flags = FIELD_IDENTITY | FIELD_REQUIRED},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_IDENTITY},
    {FIELD(bytes)},
    {FIELD(share)},
    {FIELD_AS("shared", is_shared), .flags = FIELD_IF_TRUE},
    {FIELD(faults), .table = &memory_fault_fields},
    {FIELD(slowest_share)},
    {FIELD(slowest_offset)});
#undef RECORD

#define RECORD BurnResult
static FIELD_TABLE(burn_fields, "burn",
    {FIELD(device), .flags = FIELD_IDENTITY | FIELD_REQUIRED},
    {FIELD(api), CHOICES(api_names), .flags = FIELD_IDENTITY},
    {FIELD(bytes)},
    {FIELD(seconds)},
    {FIELD(settled_rate), .flags = FIELD_POSITIVE},
    {FIELD(final_rate), .flags = FIELD_POSITIVE},
    {FIELD(teraflops), .flags = FIELD_POSITIVE},
    {FIELD(host_bytes)},
    {FIELD(peer_bytes)},
    {FIELD(faults), .table = &memory_fault_fields},
    {FIELD(miscalculations)},
    {FIELD(link_corrupted), .flags = FIELD_IF_TRUE},
    {FIELD(peer)},
    {FIELD(stopped_celsius)});

const ResultKind memory_kind = {
    .test = "memory",
    .unit = "GB/s",
    .higher_is_better = true,
    .fields = &memory_fields,
    .gauges =
        (const Gauge[]){{"bytes", 1, "memory_tested_bytes", "The GPU memory that was tested."},
                        {"share", 1, "memory_tested_ratio", "That memory, as a share of what was free."},
                        {0}},
    .tolerance = TOLERANCE_PEER};

const ResultKind burn_kind = {
    .test = "burn",
    .unit = "GB/s",
    .higher_is_better = true,
    .fields = &burn_fields,
    .gauges =
        (const Gauge[]){{"value", GIGA, "burn_bytes_per_second", "A GPU's memory traffic at full load."},
                        {"teraflops", 1e12, "burn_operations_per_second", "A GPU's arithmetic in a burn."},
                        {"seconds", 1, "burn_seconds", "How long a GPU was loaded."},
                        {0}},
    .tolerance = TOLERANCE_PEER};

char *describe_memory_faults(const MemoryFaults *faults) {
    const int bits = __builtin_popcount(faults->bits);
    const char *text = no_text;
    text_assign(&text, "%" PRIu64 " wrong 4-byte word%s, in bit%s", faults->words, plural(faults->words),
                plural((uint64_t)bits));
    for (uint32_t bit = 0; bit < 32 && bits <= LISTED_BITS_MAX; bit++) {
        if ((faults->bits & BIT(bit)) != 0) {
            text_extend(&text, "%s %u", (faults->bits & (BIT(bit) - 1)) != 0 ? "," : "", bit);
        }
    }
    text_extend(&text, "%s, at offset%s", bits > LISTED_BITS_MAX ? label(" 0x%08x", faults->bits).text : "",
                plural(faults->offset_count));
    for (size_t i = 0; i < faults->offset_count; i++) {
        text_extend(&text, "%s 0x%" PRIx64, i > 0 ? "," : "", faults->offsets[i]);
    }
    if (IS_KNOWN(faults->repeats)) {
        text_extend(&text, "; a second run found it %s",
                    faults->repeats.value ? "there again" : "sound there");
    }
    return (char *)text;
}
