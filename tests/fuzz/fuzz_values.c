/* Sizes, times, device names and addresses: what is accepted is in range, and means the same written out. */
#include "bench/latency/net/address.h"
#include "fuzz.h"
#include "model/selector.h"
#include "util/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What rounding to three figures can lose. */
#define THREE_FIGURES 0.006

static void try_size(const char *text) {
    Error error = {0};
    uint64_t bytes = 0;
    uint64_t again = 0;
    if (accepted(parse_size(text, 1, &bytes, &error), &error)) {
        REQUIRE(bytes >= 1 && bytes <= SIZE_MAX_BYTES);
        REQUIRE(parse_size(label("%" PRIu64, bytes).text, 1, &again, &error) && again == bytes);
        REQUIRE(parse_size(format_size(bytes).text, 1, &again, &error));
        REQUIRE(fabs((double)again / (double)bytes - 1) < THREE_FIGURES);
    }
}

static void try_time(const char *text) {
    Error error = {0};
    double seconds = 0;
    double again = 0;
    if (accepted(parse_time(text, 1, &seconds, &error), &error)) {
        REQUIRE(seconds > 0 && isfinite(seconds));
        if (seconds >= 1e-6) { /* nanoseconds are written, but not read */
            REQUIRE(parse_time(format_time(seconds).text, 1, &again, &error));
            REQUIRE(fabs(again / seconds - 1) < THREE_FIGURES);
        }
    }
}

static Label selector_text(const Selector *selector) {
    switch (selector->kind) {
    case SELECT_HOST:
        return label("host");
    case SELECT_NUMBER:
        return label("gpu%d", selector->number);
    case SELECT_API_NUMBER:
        return label("%s:%d", api_names[selector->api], selector->number);
    default:
        return label("%s", selector->id);
    }
}

static void try_selector(const char *text) {
    Error error = {0};
    Selector selector;
    Selector again;
    if (accepted(selector_parse(text, &selector, &error), &error)) {
        REQUIRE(strcmp(selector.typed, text) == 0);
        REQUIRE(selector.number >= 0 || selector.kind == SELECT_UUID);
        const Label written = selector_text(&selector);
        REQUIRE(selector_parse(written.text, &again, &error) && again.kind == selector.kind);
        REQUIRE(strcmp(selector_text(&again).text, written.text) == 0);
    }
}

static void try_address(const char *text, bool (*parse)(const char *, Address *, Error *), uint16_t least) {
    Error error = {0};
    Address address;
    Address again;
    if (accepted(parse(text, &address, &error), &error)) {
        REQUIRE(address.host[0] != '\0' && address.port >= least);
        REQUIRE(is_plain_text(address.host, strlen(address.host)));
        const char *const colon = strrchr(text, ':');
        if (colon != NULL && strchr(colon, ']') == NULL) {
            REQUIRE(strtod(colon + 1, NULL) == address.port);
        }
        REQUIRE(parse(address_text(address.host, address.port).text, &again, &error));
        REQUIRE(strcmp(again.host, address.host) == 0 && again.port == address.port);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char **const words = input_words(data, size);
    for (char *const *word = words; *word != NULL; word++) {
        try_size(*word);
        try_time(*word);
        try_selector(*word);
        try_address(*word, address_parse_server, 1);
        try_address(*word, address_parse_listener, 0);
    }
    words_free(words);
    return 0;
}
