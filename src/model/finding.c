#include "model/finding.h"

#include "model/field_json.h"

const char *const verdict_names[VERDICT_COUNT] = {"pass", "warn", "fail", "inconclusive"};
const char *const outcome_names[OUTCOME_COUNT] = {"pass", "warn", "fail", "skipped"};

/* A later version may name other devices than GPUs, and those are passed over. */
static void read_devices(void *finding, json_t *names, const JsonPlace *place) {
    const size_t count = json_list_length(names, DEVICE_MAX, place);
    for (size_t i = 0; i < count; i++) {
        finding_add_device(
            finding, endpoint_named(json_text_of(json_array_get(names, i)), place->source->device_count));
    }
}

#define RECORD Finding
FIELD_TABLE(finding_fields, "finding",
    {FIELD_AS("code", name), .flags = FIELD_REQUIRED | FIELD_NAME},
    {FIELD(severity), CHOICES(severity_names), .flags = FIELD_ALWAYS | FIELD_OPTIONAL},
    {FIELD(host)},
    {LIST(devices, device_count), .flags = FIELD_ALWAYS, .read = read_devices},
    {FIELD(nic)},
    {FIELD(message), .flags = FIELD_ALWAYS},
    {FIELD(advice), .flags = FIELD_ALWAYS},
    {FIELD(ignored), .flags = FIELD_IF_TRUE | FIELD_DERIVED},
    {FIELD(saved), .flags = FIELD_INTERNAL});
#undef RECORD

#define RECORD CheckRecord
FIELD_TABLE(check_record_fields, "check",
    {FIELD(name), .flags = FIELD_ALWAYS},
    {FIELD(device)},
    {FIELD(outcome), CHOICES(outcome_names), .flags = FIELD_ALWAYS},
    {FIELD(reason)});

void finding_set_kind(Finding *finding, FindingCode code) {
    const FindingKind *const kind = &finding_kinds[code];
    finding->code = code;
    finding->severity = kind->severity;
    finding->exit_code = kind->exit_code;
    text_assign(&finding->name, "%s", kind->name);
    text_assign(&finding->advice, "%s", kind->advice);
}

void finding_add_device(Finding *finding, Endpoint endpoint) {
    bool is_new = is_gpu(endpoint);
    FOR_EACH(named, finding->devices, finding->device_count) {
        is_new = is_new && !same_endpoint(*named, endpoint);
    }
    if (is_new) {
        *APPEND(finding->devices, finding->device_count) = endpoint;
    }
}

Endpoint finding_device(const Finding *finding, size_t index) {
    return index < finding->device_count ? finding->devices[index] : NO_ENDPOINT;
}

bool finding_names(const Finding *finding, Endpoint gpu) {
    FOR_EACH(named, finding->devices, finding->device_count) {
        if (same_endpoint(*named, gpu)) {
            return true;
        }
    }
    return false;
}

bool finding_is_about(const Finding *finding, uint32_t subjects) {
    return subjects == ABOUT_ANYTHING ||
           (finding->code != FINDING_UNKNOWN && (finding_kinds[finding->code].about & subjects) != 0);
}
