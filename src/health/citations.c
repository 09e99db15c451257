#include "health/citations.h"

#include <string.h>

/* More would bury the message. */
#define CITED_MAX 4
#define RATE_TOPICS (BIT(TOPIC_HOST_RATE) | BIT(TOPIC_PEER_RATE) | BIT(TOPIC_MEMORY_RATE))

typedef struct {
    const char *check;
    uint32_t topics;
} CheckTopics;

static const CheckTopics topics_of_checks[] = {
    {"drivers", BIT(TOPIC_DRIVER)},
    {"pcie-link", BIT(TOPIC_PCIE) | BIT(TOPIC_HOST_RATE)},
    {"expected-link", BIT(TOPIC_PCIE)},
    {"bar1", BIT(TOPIC_BAR1)},
    {"nvlinks", BIT(TOPIC_NVLINKS)},
    {"nvlink-topology", BIT(TOPIC_NVLINKS)},
    {"nvlink-errors", BIT(TOPIC_NVLINK_ERRORS)},
    {"ecc", BIT(TOPIC_ECC)},
    {"sram", BIT(TOPIC_ECC)},
    {"memory-repairs", BIT(TOPIC_REPAIRS)},
    {"recovery-action", BIT(TOPIC_RECOVERY)},
    {"fabric", BIT(TOPIC_FABRIC)},
    {"slowdown", BIT(TOPIC_SLOWDOWN)},
    {"temperature", BIT(TOPIC_TEMPERATURE)},
    {"power-limit", BIT(TOPIC_POWER)},
    {"host-link-rate", BIT(TOPIC_HOST_RATE) | BIT(TOPIC_PCIE)},
    {"memory-rate", BIT(TOPIC_MEMORY_RATE)},
    {"peer-rates", BIT(TOPIC_PEER_RATE)},
    {"peer-access", BIT(TOPIC_PEER_RATE)},
    {"minimum-rates", RATE_TOPICS},
    {"plausible-rates", RATE_TOPICS},
    {"concurrent-rates", RATE_TOPICS},
    {"symmetry", RATE_TOPICS},
    {"kernel-rates", RATE_TOPICS},
    {"repeated-runs", RATE_TOPICS},
};

static void add_place(TextList *places, const FileLine *source) {
    if (source != NULL && source->line > 0 && places->count < CITED_MAX) {
        text_list_add(places, file_line_name(*source).text);
    }
}

static void add_citations(TextList *places, const Report *report, const Finding *finding, uint32_t topics) {
    FOR_EACH(citation, report->citations, report->citation_count) {
        if ((topics & BIT(citation->topic)) != 0 &&
            (finding->device_count == 0 || finding_names(finding, citation->device))) {
            add_place(places, &citation->source);
        }
    }
}

void cite_sources(const Report *report, Finding *finding) {
    TextList places = {0};
    add_place(&places, finding->source);
    FOR_EACH(row, topics_of_checks, finding->source == NULL ? COUNT_OF(topics_of_checks) : 0) {
        if (strcmp(row->check, finding->check) == 0) {
            add_citations(&places, report, finding, row->topics);
        }
    }
    if (places.count == 0 && finding->device_count > 0) {
        add_citations(&places, report, finding, BIT(TOPIC_GPU));
    }
    for (size_t i = 0; i < places.count; i++) {
        text_extend(&finding->message, "%s%s%s", i == 0 ? " See " : ", ", places.items[i],
                    i + 1 == places.count ? "." : "");
    }
    text_list_free(&places);
    finding->source = NULL;
}
