#include "model/selector.h"

#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
/* The first group of a UUID. Anything shorter could be taken for a number. */
#define UUID_MIN_LENGTH 8

static bool skip(const char **text, const char *prefix) {
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool parse_number(const char *text, int32_t *number) {
    const size_t digits = strspn(text, "0123456789");
    *number = (int32_t)strtol(text, NULL, 10);
    return digits > 0 && digits <= 4 && text[digits] == '\0';
}

static bool take_hex(const char **text, size_t most_digits, uint32_t *value) {
    const size_t digits = strspn(*text, HEX_DIGITS);
    *value = (uint32_t)strtoul(*text, NULL, 16);
    *text += digits;
    return digits > 0 && digits <= most_digits;
}

/* As lspci, sysfs and nvidia-smi print it: the domain and the function are optional. */
static bool parse_pci(const char *text, Selector *selector) {
    uint32_t domain = 0;
    uint32_t bus = 0;
    uint32_t slot = 0;
    uint32_t function = 0;
    const bool has_domain = strchr(text, ':') != strrchr(text, ':');
    const bool ok = (!has_domain || (take_hex(&text, 8, &domain) && skip(&text, ":"))) &&
                    take_hex(&text, 2, &bus) && skip(&text, ":") && take_hex(&text, 2, &slot) &&
                    (!skip(&text, ".") || take_hex(&text, 1, &function)) && *text == '\0';
    selector->kind = SELECT_PCI;
    TEXT_SET(selector->id, "%s", pci_address(domain, bus, slot, function).text);
    return ok;
}

static bool parse_lower_case(const char *text, Selector *selector) {
    if (strcmp(text, "host") == 0) {
        selector->kind = SELECT_HOST;
        return true;
    }
    for (Api api = 0; api < API_CPU; api++) {
        if (skip(&text, label("%s:", api_names[api]).text)) {
            selector->kind = SELECT_API_NUMBER;
            selector->api = api;
            return parse_number(text, &selector->number);
        }
    }
    if (strchr(text, ':') != NULL) {
        return parse_pci(text, selector);
    }
    if (!skip(&text, "gpu-") && !skip(&text, "mig-")) {
        const char *number = text;
        skip(&number, "gpu");
        selector->kind = SELECT_NUMBER;
        if (parse_number(number, &selector->number)) {
            return true;
        }
    }
    selector->kind = SELECT_UUID;
    TEXT_SET(selector->id, "%s", text);
    return strspn(text, HEX_DIGITS) >= UUID_MIN_LENGTH && strspn(text, HEX_DIGITS "-") == strlen(text) &&
           strlen(text) < sizeof selector->id;
}

bool selector_parse(const char *text, Selector *selector, Error *error) {
    *selector = (Selector){0};
    TEXT_SET(selector->typed, "%s", text);
    const Label lower = lower_case(label("%s", text));
    return parse_lower_case(lower.text, selector) ||
           FAIL(error, CAUSE_INVALID, "expected host, gpu0 or 0, cuda:0, vulkan:0, a PCI address or a UUID");
}

bool selector_matches(const Selector *selector, const Report *report, Endpoint endpoint) {
    if (is_host(endpoint)) {
        return selector->kind == SELECT_HOST;
    }
    const Device *const device = report_device(report, endpoint);
    switch (selector->kind) {
    case SELECT_NUMBER:
        return endpoint.index == (uint32_t)selector->number;
    case SELECT_API_NUMBER:
        return device->ordinal.of[selector->api] == selector->number;
    case SELECT_PCI:
        return strcmp(device->pci.text, selector->id) == 0;
    case SELECT_UUID:
        return strncmp(device->uuid, selector->id, strlen(selector->id)) == 0;
    case SELECT_HOST:
        break;
    }
    return false;
}

bool selector_text_matches(const char *text, const Report *report, Endpoint endpoint) {
    Selector selector;
    Error error;
    return selector_parse(text, &selector, &error) && selector_matches(&selector, report, endpoint);
}

bool selectors_allow(const Selectors *selectors, const Report *report, Endpoint endpoint) {
    bool allowed = selectors->count == 0;
    for (size_t i = 0; i < selectors->count; i++) {
        allowed = allowed || selector_matches(&selectors->items[i], report, endpoint);
    }
    return allowed;
}

bool selectors_allow_host(const Selectors *selectors) {
    return selectors_allow(selectors, NULL, HOST);
}

bool selectors_allow_a_gpu(const Selectors *selectors) {
    bool allowed = selectors->count == 0;
    for (size_t i = 0; i < selectors->count; i++) {
        allowed = allowed || selectors->items[i].kind != SELECT_HOST;
    }
    return allowed;
}
