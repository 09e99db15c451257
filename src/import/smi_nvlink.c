/* `nvidia-smi nvlink -s` and `-e`, and the list of `nvidia-smi -L`, whose lines head each GPU there. */
#include "import/smi_readings.h"
#include "model/gpu_models.h"

typedef struct {
    Endpoint gpu; /* or NO_ENDPOINT */
    NvLink links[NVLINK_MAX];
    size_t link_count, most_links;
    NvlinkErrors errors;
    bool is_shortened; /* its writer left lines out */
} NvlinkListing;

typedef struct {
    const char *words;
    size_t offset; /* in NvlinkErrors */
} Counter;

#define COUNTED(words, member)                                                                               \
    { words, offsetof(NvlinkErrors, member) }

static const Counter counters[] = {
    COUNTED("Replay Errors:", replays),
    COUNTED("Recovery Errors:", recoveries),
    COUNTED("CRC Errors:", crc),
    COUNTED("Data CRC Errors:", crc),
    COUNTED("Rx Errors:", crc),
    COUNTED("Malformed packet Errors:", crc),
    COUNTED("Link recovery successful events:", recoveries),
    COUNTED("Link recovery failed events:", failed_recoveries),
    COUNTED("Local link integrity Errors:", recoveries),
    COUNTED("Symbol Errors:", recoveries),
};

static void add_link(Importer *importer, NvlinkListing *listing, uint64_t index, double rate) {
    if (listing->link_count < NVLINK_MAX && index < NVLINK_MAX) {
        listing->links[listing->link_count++] =
            (NvLink){(uint32_t)index, rate > 0, .rate = nvlink_data_rate(rate)};
        cite(&importer->listed.report, listing->gpu, TOPIC_NVLINKS, importer_source(importer), -rate);
    }
}

/* That is normal on a card without a bridge. */
static void read_all_inactive(Importer *importer, const char **at) {
    (void)at;
    NvlinkListing *const listing = importer->state;
    const Device *const device =
        is_gpu(listing->gpu) ? report_device(&importer->listed.report, listing->gpu) : NULL;
    const uint32_t count =
        device != NULL && gpu_is_module(device) ? MAX(gpu_model_of(device)->nvlinks, 1) : 0;
    for (uint32_t index = 0; index < count; index++) {
        add_link(importer, listing, index, 0);
    }
}

/* The links of the last GPU may only be cut off, so they count if they are all there or show a fault. */
static void end_gpu(Importer *importer, NvlinkListing *listing, bool is_last) {
    /* Some drivers print nothing for a GPU whose links are all down. */
    if (listing->link_count == 0 && listing->most_links > 0 && !is_last && !listing->is_shortened) {
        read_all_inactive(importer, NULL);
    }
    if (is_gpu(listing->gpu)) {
        Device *const device = report_device(&importer->listed.report, listing->gpu);
        Device read = {.numa_node = NO_NODE,
                       .part = {"", "", "", 0},
                       .status.nvlink_errors = listing->errors,
                       .links = {.nvlinks = listing->links, .nvlink_count = listing->link_count}};
        const size_t whole =
            MAX(listing->most_links, gpu_is_module(device) ? gpu_model_of(device)->nvlinks : 0);
        if ((is_last || listing->is_shortened) && listing->link_count < whole &&
            active_nvlinks(&read.links) == listing->link_count) {
            read.links.nvlink_count = 0;
        }
        merge_readings(device, &read);
    }
    *listing = (NvlinkListing){NO_ENDPOINT, .most_links = MAX(listing->most_links, listing->link_count)};
}

/* "0: NAME (UUID: GPU-...)" */
static void read_gpu(Importer *importer, const char **at) {
    GpuKey key = {.index.state = FACT_KNOWN, .sighting = SEEN_BY_DRIVER};
    Phrase uuid;
    if (take_fields(at, "%u:%s(UUID:%s)", &key.index.value, &key.name, &uuid)) {
        NvlinkListing *const listing = importer->state;
        end_gpu(importer, listing, is_gpu(listing->gpu) && key.index.value == 0);
        listing->most_links = key.index.value == 0 ? 0 : listing->most_links;
        key.uuid = excerpt(uuid.text);
        importer_add_origin(importer, SMI);
        listing->gpu = listed_endpoint(importer, &key);
    }
}

static void read_link(Importer *importer, const char **at) {
    NvlinkListing *const listing = importer->state;
    uint64_t index = 0;
    uint64_t count = 0;
    double rate = 0;
    if (!is_gpu(listing->gpu) || !take_fields(at, "%u:", &index)) {
        return;
    }
    if (take(at, "<inactive>") || take(at, "inactive") ||
        (take_number(at, &rate) && rate >= 0 && take(at, "GB/s"))) {
        add_link(importer, listing, index, rate);
    }
    FOR_EACH(counter, counters, COUNT_OF(counters)) {
        if (take(at, counter->words) && take_fields(at, "%u", &count)) {
            CountFact *const total = &FIELD_MEMBER(ErrorCounter, &listing->errors, counter->offset).total;
            *total = count_fact(true, MIN(total->value + count, INT64_MAX / 2));
            cite(&importer->listed.report, listing->gpu, TOPIC_NVLINK_ERRORS, importer_source(importer),
                 (double)count);
        }
    }
}

static void read_gap(Importer *importer, const char **at) {
    (void)at;
    ((NvlinkListing *)importer->state)->is_shortened = true;
}

void read_smi_nvlink(Importer *importer, const char *text) {
    static const Matcher matchers[] = {{"GPU", .read = read_gpu},
                                       {"Link", .read = read_link},
                                       {"all links are in", .read = read_all_inactive},
                                       {"...", .read = read_gap},
                                       {"\xE2\x80\xA6", .read = read_gap},
                                       {0}};
    NvlinkListing listing = {NO_ENDPOINT, .is_shortened = false};
    importer_scan_with(importer, text, matchers, &listing);
    end_gpu(importer, &listing, true);
}
