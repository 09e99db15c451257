#include "model/endpoint.h"

#include <stdlib.h>
#include <string.h>

Label endpoint_name(Endpoint endpoint) {
    return is_gpu(endpoint) ? label("gpu%u", endpoint.index) : label("%s", is_host(endpoint) ? "host" : "");
}

Endpoint endpoint_named(const char *name, size_t gpu_count) {
    const Endpoint guess = strncmp(name, "gpu", 3) == 0 ? gpu_endpoint(strtoul(name + 3, NULL, 10)) : HOST;
    const bool exists = is_host(guess) || guess.index < gpu_count;
    return exists && strcmp(name, endpoint_name(guess).text) == 0 ? guess : NO_ENDPOINT;
}
