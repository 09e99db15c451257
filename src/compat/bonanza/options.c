/* gpu_bandwidth_bonanza's options. */
#include "backend/backend.h"
#include "compat/bonanza/bonanza.h"
#include "compat/compat_session.h"
#include "compat/sample_arguments.h"

#include <string.h>

bool bonanza_has_d3d12(void) {
    return !backends[API_D3D12]->only_on_request;
}

void bonanza_print_usage(void) {
    puts("Usage: gpu_bandwidth_bonanza [OPTION]...\n"
         "This is busmeter, standing in for gpu_bandwidth_bonanza. Rates are in GiB/s.\n\n"
         "  --vulkan-device-group N   only the GPUs of that group; default all GPUs\n"
         "  --dxgi-adapter N          only the GPUs of that D3D12 adapter (Windows)\n"
         "  --no-vulkan, --no-cuda, --no-d3d12\n"
         "                            leave an API out\n"
         "  --print-vulkan-mem-props  list each device's heaps and memory types\n"
         "  --duration MS             time for each path; default until it is steady\n"
         "  --transfer-size MIB       size of a copy; default what fills the path\n"
         "  --output PATH             also write the matrices as CSV\n"
         "  -h, --help, -v, --version");
}

static const char *take_value(char *const **cursor) {
    return (*cursor)[1] != NULL ? *++*cursor : "";
}

static uint32_t api_turned_off(const char *word) {
    uint32_t apis = 0;
    for (Api api = 0; api < API_CPU; api++) {
        apis |= strcmp(word, label("--no-%s", api_names[api]).text) == 0 ? BIT(api) : 0;
    }
    return apis;
}

static bool parse_argument(char *const **cursor, BonanzaOptions *options, Error *error) {
    const char *const word = **cursor;
    RunRequest *const request = &options->request;
    uint64_t number = 0;
    bool ok = true;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        options->help = true;
    } else if (strcmp(word, "--version") == 0 || strcmp(word, "-v") == 0) {
        options->version = true;
    } else if (strcmp(word, "--print-vulkan-mem-props") == 0) {
        options->memory_types = true;
    } else if (api_turned_off(word) != 0) {
        request->excluded_apis |= api_turned_off(word);
    } else if (strcmp(word, "--vulkan-device-group") == 0) {
        ok = parse_option_number(word, take_value(cursor), 0, &number, error);
        request->vulkan_group = (int32_t)number;
    } else if (strcmp(word, "--duration") == 0) {
        ok = parse_option_number(word, take_value(cursor), 1, &number, error);
        request->duration = (double)number / 1e3;
    } else if (strcmp(word, "--transfer-size") == 0) {
        ok = parse_option_number(word, take_value(cursor), 1, &number, error);
        options->bytes = number * MIB;
        request->sizes = (Sizes){&options->bytes, 1};
    } else if (strcmp(word, "--output") == 0) {
        options->output = take_value(cursor);
        ok = options->output[0] != '\0' || FAIL(error, CAUSE_INVALID, "--output needs a path");
    } else if (strcmp(word, "--dxgi-adapter") == 0) {
        ok = parse_option_number(word, take_value(cursor), 0, &number, error) &&
             (bonanza_has_d3d12() ||
              FAIL(error, CAUSE_INVALID, "--dxgi-adapter needs D3D12, which is for Windows"));
        request->dxgi_adapter = (int32_t)number;
    } else {
        ok = FAIL(error, CAUSE_INVALID, "unknown option '%s'; --help lists them", clean_name(word).text);
    }
    return ok;
}

bool bonanza_parse(char *const *arguments, BonanzaOptions *options, Error *error) {
    *options = (BonanzaOptions){
        .request = {.methods = BIT(METHOD_ENGINE), .vulkan_group = NO_GROUP, .dxgi_adapter = NO_GROUP}};
    bool ok = true;
    for (arguments++; ok && *arguments != NULL; arguments++) {
        ok = parse_argument(&arguments, options, error);
    }
    return ok;
}
