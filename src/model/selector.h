/* Naming a device, or the host, before the machine's devices are known. */
#pragma once

#include "model/report.h"

typedef enum { SELECT_HOST, SELECT_NUMBER, SELECT_API_NUMBER, SELECT_PCI, SELECT_UUID } SelectorKind;

typedef struct {
    SelectorKind kind;
    Api api;
    int32_t number;
    char id[40];    /* a PCI address or the start of a UUID, as a Device has them */
    char typed[64]; /* for messages */
} Selector;

typedef struct {
    Selector *items;
    size_t count;
} Selectors;

bool selector_parse(const char *text, Selector *selector, Error *error);
bool selector_matches(const Selector *selector, const Report *report, Endpoint endpoint);

/* The same for a selector that is still text. False if it is no selector. */
bool selector_text_matches(const char *text, const Report *report, Endpoint endpoint);

/* An empty list allows everything. */
bool selectors_allow(const Selectors *selectors, const Report *report, Endpoint endpoint);
bool selectors_allow_host(const Selectors *selectors);
bool selectors_allow_a_gpu(const Selectors *selectors);
