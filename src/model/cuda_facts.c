#include "model/cuda_facts.h"

/* A report holds the mode as CUDA numbers it. */
#define COMPUTE_MODE_PROHIBITED 2

int64_t cuda_attribute(const Device *device, const char *name) {
    return json_get_integer(device->properties[API_CUDA], name);
}

bool cuda_is_prohibited(const Device *device) {
    return cuda_attribute(device, "compute_mode") == COMPUTE_MODE_PROHIBITED;
}

int64_t cuda_cores_per_multiprocessor(const Device *device) {
    const int64_t major = cuda_attribute(device, "compute_capability_major");
    const int64_t minor = cuda_attribute(device, "compute_capability_minor");
    if (major == 3) {
        return 192;
    }
    return major == 7 || ((major == 6 || major == 8) && minor == 0) ? 64 : 128;
}
