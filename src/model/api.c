#include "model/api.h"

#include <string.h>

#define NAME(api, name, title, capabilities) name,
#define TITLE(api, name, title, capabilities) title,
#define CAPABILITIES(api, name, title, capabilities) capabilities,

const char *const api_names[API_COUNT] = {API_TABLE(NAME)};
const char *const api_titles[API_COUNT] = {API_TABLE(TITLE)};

bool api_can(Api api, ApiCapability capability) {
    static const uint32_t capabilities[API_COUNT] = {API_TABLE(CAPABILITIES)};
    return api < API_COUNT && (capabilities[api] & capability) != 0;
}

const char *source_name(Source source) {
    static const char *const others[] = {"nvml", "sensors", "sysfs"};
    return source < API_COUNT ? api_names[source] : others[source - API_COUNT];
}

const char *source_title(Source source) {
    static const char *const others[] = {"NVML", "hwmon", "sysfs"};
    return source < API_COUNT ? api_titles[source] : others[source - API_COUNT];
}

Source source_named(const char *name) {
    Source source = 0;
    while (source < SOURCE_COUNT && strcmp(name, source_name(source)) != 0) {
        source++;
    }
    return source;
}
