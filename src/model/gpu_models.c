#include "model/gpu_models.h"

#include <ctype.h>
#include <string.h>

/* From NVIDIA's data sheets. The first match counts, so the more exact names come first. A link of zero is a
 * host link that need not be PCIe. */
static const GpuModel models[] = {
    {"GH200", {0, 0}, 0, 0, false},
    {"GB200", {0, 0}, 0, 18, false},
    {"GB300", {0, 0}, 0, 18, false},
    {"B300", {5, 16}, 7672, 18, false},
    {"B200", {5, 16}, 7672, 18, false},
    {"H200 NVL", {5, 16}, 4814, 6, true},
    {"H200", {5, 16}, 4814, 18, false},
    {"H100 NVL", {5, 16}, 3938, 4, true},
    {"H100 PCIe", {5, 16}, 2039, 4, true},
    {"H100 80GB HBM3", {5, 16}, 3352, 18, false},
    {"H800", {5, 16}, 0, 4, true},
    {"A800", {4, 16}, 0, 4, true},
    {"A100-SXM4-80GB", {4, 16}, 2039, 12, false},
    {"A100-SXM4-40GB", {4, 16}, 1555, 12, false},
    {"A100", {4, 16}, 0, 4, true},
    {"V100-SXM2", {0, 0}, 898, 6, false},
    {"A30", {4, 16}, 933, 4, true},
    {"A40", {4, 16}, 696, 4, true},
    {"RTX A6000", {4, 16}, 768, 4, true},
    {"RTX A5000", {4, 16}, 768, 4, true},
    {"RTX 3090", {4, 16}, 0, 4, true},
    {"A10", {4, 16}, 600, 0, false},
    {"L40S", {4, 16}, 864, 0, false},
    {"L40", {4, 16}, 864, 0, false},
    {"L4", {4, 16}, 300, 0, false},
    {"RTX 6000 Ada", {4, 16}, 960, 0, false},
    {"RTX 4090", {4, 16}, 1008, 0, false},
    {"RTX 5090", {5, 16}, 1792, 0, false},
    {"RTX 4060", {4, 8}, 0, 0, false},
    {"RTX 5060", {5, 8}, 448, 0, false},
    {"TITAN V", {3, 16}, 653, 0, false},
    {"T4", {3, 16}, 320, 0, false},
};

static bool has_words(const char *name, const char *words) {
    for (const char *at = strstr(name, words); at != NULL; at = strstr(at + 1, words)) {
        if ((at == name || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[strlen(words)])) {
            return true;
        }
    }
    return false;
}

const GpuModel *gpu_model_of(const Device *device) {
    /* These share a name with a card, and little else. */
    if (has_words(device->name, "Laptop") || has_words(device->name, "MIG") ||
        has_words(device->name, "GRID")) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        if (has_words(device->name, models[i].name)) {
            return &models[i];
        }
    }
    return NULL;
}

bool is_chip_to_chip(const Device *device) {
    return device->links.chip_to_chip || has_words(device->name, "GH200") ||
           has_words(device->name, "GB200") || has_words(device->name, "GB300");
}
