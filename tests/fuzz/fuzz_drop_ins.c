/* The drop-ins' arguments: numbers stay within what a plan can hold, values are words that were given, and
 * a refusal, which the tools print as it is, has no control character. */
#include "compat/bonanza/bonanza.h"
#include "compat/nvbandwidth/nvbandwidth.h"
#include "compat/sample_arguments.h"
#include "fuzz.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

static bool accepted_cleanly(bool ok, const Error *error) {
    for (const char *c = error->text; !ok && *c != '\0'; c++) {
        REQUIRE(text_control_bytes(c) == 0);
    }
    return accepted(ok, error);
}

static bool ends_a_word(const char *value, char *const *words) {
    for (words++; *words != NULL; words++) {
        if (value + strlen(value) == *words + strlen(*words)) {
            return true;
        }
    }
    return false;
}

static void try_sample(char *const *words) {
    static const char *const names[] = {"wc", "end=", "mode=", "numElems="};
    const char *values[COUNT_OF(names)] = {0};
    Error error = {0};
    if (!accepted_cleanly(sample_arguments_parse(words, names, values, COUNT_OF(names), &error), &error)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t number = 0;
        if (values[i] != NULL && values[i][0] != '\0') {
            REQUIRE(strchr(names[i], '=') != NULL && ends_a_word(values[i], words));
            REQUIRE(!parse_digits(values[i], &number) || strtod(values[i], NULL) == (double)number);
        }
    }
}

static void try_nvbandwidth(char *const *words) {
    NvOptions options = {0};
    Error error = {0};
    if (accepted_cleanly(nv_parse(words, &options, &error), &error)) {
        REQUIRE(options.buffer_mib <= SIZE_MAX_BYTES / MIB);
        REQUIRE(options.samples <= INT32_MAX && options.loop_count <= INT32_MAX);
        for (size_t i = 0; i < options.tests.count; i++) {
            REQUIRE(ends_a_word(options.tests.items[i], words));
        }
    }
    nv_free_options(&options);
}

static void try_bonanza(char *const *words) {
    BonanzaOptions options;
    Error error = {0};
    if (accepted_cleanly(bonanza_parse(words, &options, &error), &error)) {
        REQUIRE(options.bytes <= SIZE_MAX_BYTES && options.request.sizes.count == (options.bytes > 0));
        REQUIRE(options.request.vulkan_group >= NO_GROUP && options.request.duration >= 0);
        REQUIRE(options.output == NULL || ends_a_word(options.output, words));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char **const words = input_words(data, size);
    try_sample(words);
    try_nvbandwidth(words);
    try_bonanza(words);
    words_free(words);
    return 0;
}
