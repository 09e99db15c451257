/* busmeter's options: what is accepted is fit to plan with. A word that starts with @ stands for the option
 * that its next byte picks from the table, so a new option needs no seed. */
#include "bench/benchmarks.h"
#include "cli/options.h"
#include "fuzz.h"
#include "model/sum_result.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void check_sizes(const Sizes *sizes, uint64_t least, uint64_t most) {
    REQUIRE(sizes->count <= SIZES_MAX);
    for (size_t i = 0; i < sizes->count; i++) {
        REQUIRE(sizes->items[i] >= (i > 0 ? sizes->items[i - 1] + 1 : least) && sizes->items[i] <= most);
    }
}

static void check_options(const Options *options) {
    const RunRequest *const request = &options->request;
    const CheckRequest *const expectations = &options->expectations;
    check_sizes(&request->sizes, 1, SIZE_MAX_BYTES);
    check_sizes(&request->sums.elements, 0, ELEMENTS_MAX);
    REQUIRE(request->apis < BIT(API_COUNT) && request->traffics < BIT(TRAFFIC_COUNT));
    REQUIRE(request->vulkan_group >= NO_GROUP && request->dxgi_adapter >= NO_GROUP);
    REQUIRE(options->format < FORMAT_COUNT && options->render.unit < UNIT_COUNT);
    REQUIRE(options->timeout > 0 && isfinite(options->timeout) && options->deadline > 0);
    REQUIRE(expectations->gpus <= INT32_MAX &&
            (expectations->link.generation > 0) == (expectations->link.width > 0));
    FOR_EACH(floor, expectations->floors.of, PATH_KIND_COUNT) {
        REQUIRE(!(*floor < 0) && !isinf(*floor));
    }
    RunRequest each = *request;
    for (each.command = 0; each.command <= RUN_INFO; each.command++) {
        Error error = {0};
        accepted(benchmarks_check_request(&each, &error), &error);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char **const words = input_words(data, size);
    for (char **word = words; *word != NULL; word++) {
        if (**word == '@') {
            const Label name = label("--%s", option_table[(uint8_t)(*word)[1] % option_count].name);
            free(*word);
            *word = text_copy(name.text);
        }
        /* --nodes=@FILE would read this machine's files. */
        (*word)[strcspn(*word, "@")] = '\0';
    }
    const uint32_t commands[] = {FOR_ALL, FOR_CHECK};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        Options options = options_default();
        Error error = {0};
        if (accepted(options_parse(words, commands[i], &options, &error), &error)) {
            REQUIRE(commands[i] != FOR_CHECK || options.request.sizes.count == 0);
            check_options(&options);
        }
        options_free(&options);
    }
    words_free(words);
    return 0;
}
