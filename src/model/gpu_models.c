#include "model/gpu_models.h"

#include <ctype.h>
#include <string.h>

/* From the vendors' data sheets. The first match counts, so the more exact names come first. */
static const GpuModel models[] = {
    {"GH200", {0, 0}, 0, FORM_MODULE, 0, 25},
    {"GB200", {0, 0}, 0, FORM_MODULE, 18, 50},
    {"GB300", {0, 0}, 0, FORM_MODULE, 18, 50},
    {"B300", {5, 16}, 7672, FORM_MODULE, 18, 50},
    {"B200", {5, 16}, 7672, FORM_MODULE, 18, 50},
    {"H200 NVL", {5, 16}, 4814, FORM_BRIDGED, 6, 25},
    {"H200", {5, 16}, 4814, FORM_MODULE, 18, 25},
    {"H100 NVL", {5, 16}, 3938, FORM_BRIDGED, 4, 25},
    {"H100 PCIe", {5, 16}, 2039, FORM_BRIDGED, 4, 25},
    {"H100 80GB HBM3", {5, 16}, 3352, FORM_MODULE, 18, 25},
    {"H800 NVL", {5, 16}, 0, FORM_BRIDGED, 4, 25},
    {"H800 PCIe", {5, 16}, 0, FORM_BRIDGED, 4, 25},
    {"H800", {5, 16}, 0, FORM_MODULE, 8, 25},
    {"H20", {5, 16}, 0, FORM_MODULE, 0, 25},
    {"A800-SXM4", {4, 16}, 0, FORM_MODULE, 8, 25},
    {"A800", {4, 16}, 0, FORM_BRIDGED, 4, 25},
    {"A100-SXM4-80GB", {4, 16}, 2039, FORM_MODULE, 12, 25},
    {"A100-SXM4-40GB", {4, 16}, 1555, FORM_MODULE, 12, 25},
    {"A100-SXM", {4, 16}, 0, FORM_MODULE, 0, 25},
    {"A100-PG509", {4, 16}, 0, FORM_MODULE, 0, 25},
    {"A100", {4, 16}, 0, FORM_BRIDGED, 4, 25},
    {"V100-SXM2", {0, 0}, 898, FORM_MODULE, 6, 25},
    {"A30", {4, 16}, 933, FORM_BRIDGED, 4, 25},
    {"A40", {4, 16}, 696, FORM_BRIDGED, 4, 14},
    {"RTX A6000", {4, 16}, 768, FORM_BRIDGED, 4, 14},
    {"RTX A5000", {4, 16}, 768, FORM_BRIDGED, 4, 14},
    {"RTX 3090", {4, 16}, 936, FORM_BRIDGED, 4, 14},
    {"A10", {4, 16}, .memory_rate = 600},
    {"L40S", {4, 16}, .memory_rate = 864},
    {"L40", {4, 16}, .memory_rate = 864},
    {"L4", {4, 16}, .memory_rate = 300},
    {"RTX 6000 Ada", {4, 16}, .memory_rate = 960},
    {"RTX 4090", {4, 16}, .memory_rate = 1008},
    {"RTX 5090", {5, 16}, .memory_rate = 1792},
    {"TITAN V", {3, 16}, .memory_rate = 653},
    {"T4", {3, 16}, .memory_rate = 320},
    {"V100-PCIE", {3, 16}, .memory_rate = 898},
    {"P100-PCIE-16GB", {3, 16}, .memory_rate = 732},
    {"P100-PCIE-12GB", {3, 16}, .memory_rate = 549},
    {"P100-SXM2", .memory_rate = 732},
    {"P40", {3, 16}, .memory_rate = 346},
    {"RTX 4080", .memory_rate = 717},
    {"RTX 3080", .memory_rate = 760},
    {"RTX 2080 Ti", .memory_rate = 616},
    {"GTX 1080 Ti", .memory_rate = 484},
    /* Cards from before Gen3. */
    {"Tesla K20*", {2, 16}, .memory_rate = 208},
    {"Tesla C*", .link = {2, 16}},
    {"Tesla M20*", .link = {2, 16}},
    {"Tesla S*", .link = {2, 16}},
    {"Quadro K2*", .link = {2, 16}},
    {"Quadro K4*", .link = {2, 16}},
    {"Quadro K5000", .link = {2, 16}},
    {"Quadro K600", .link = {2, 16}},
    {"Quadro K620", .link = {2, 16}},
    {"Quadro K1200", .link = {2, 16}},
    {"Quadro 2000", .link = {2, 16}},
    {"Quadro 4000", .link = {2, 16}},
    {"Quadro 5000", .link = {2, 16}},
    {"Quadro 6000", .link = {2, 16}},
    {"Quadro FX", .link = {2, 16}},
    {"GTX 2*", .link = {2, 16}},
    {"GTX 4*", .link = {2, 16}},
    {"GTX 5*", .link = {2, 16}},
    {"GeForce GTS", .link = {2, 16}},
    {"GT 710", .link = {2, 8}},
    {"GT 730", .link = {2, 8}},
    /* Cards that are wired with fewer than 16 lanes. */
    {"RTX 5060", {5, 8}, .memory_rate = 448},
    {"RTX 5050", .link = {5, 8}},
    {"RTX 4060", .link = {4, 8}},
    {"RTX 3050", .link = {4, 8}},
    {"RTX 2000 Ada", .link = {4, 8}},
    {"RTX A1000", .link = {4, 8}},
    {"RTX A400", .link = {4, 8}},
    {"NVIDIA A2", .link = {4, 8}},
    {"GT 1030", .link = {3, 4}},
    {"RX 7600", .link = {4, 8}},
    {"RX 6650", .link = {4, 8}},
    {"RX 6600", .link = {4, 8}},
    {"RX 6500", .link = {4, 4}},
    {"RX 6400", .link = {4, 4}},
    {"RX 5500", .link = {4, 8}},
    {"B580", .link = {4, 8}},
    {"B570", .link = {4, 8}},
    {"A380", .link = {4, 8}},
    {"A310", .link = {4, 8}},
};

/* A star at the end of `words` stands for the rest of a word. */
static bool has_words(const char *name, const char *words) {
    const size_t length = strcspn(words, "*");
    for (const char *at = strchr(name, words[0]); at != NULL; at = strchr(at + 1, words[0])) {
        if (strncmp(at, words, length) == 0 && (at == name || !isalnum((unsigned char)at[-1])) &&
            (words[length] == '*' || !isalnum((unsigned char)at[length]))) {
            return true;
        }
    }
    return false;
}

static bool has_any(const Device *device, const char *const *words) {
    while (*words != NULL && !has_words(device->name, *words)) {
        words++;
    }
    return *words != NULL;
}

#define NAME_HAS(device, ...) has_any(device, (const char *const[]){__VA_ARGS__, NULL})

/* A vGPU's name ends in its gigabytes and a letter for its kind, as in "NVIDIA A10-4Q". */
static bool has_vgpu_name(const char *name) {
    const char *const dash = strrchr(name, '-');
    const size_t digits = dash != NULL ? strspn(dash + 1, "0123456789") : 0;
    return digits > 0 && strlen(dash + 1 + digits) == 1 && strchr("ABCQ", dash[1 + digits]) != NULL;
}

bool gpu_is_slice(const Device *device) {
    return device->status.mig_instance.multiprocessors.state != FACT_UNREAD || device->status.vgpu.value ||
           NAME_HAS(device, "MIG", "GRID") ||
           (strncmp(device->name, "NVIDIA ", 7) == 0 && has_vgpu_name(device->name));
}

/* Older mobile parts end their number with an M, as in "GTX 980M" and "RX 6800M". */
static bool has_mobile_number(const char *name) {
    for (const char *at = strchr(name, 'M'); at != NULL; at = strchr(at + 1, 'M')) {
        if (at > name && isdigit((unsigned char)at[-1]) && !isalnum((unsigned char)at[1])) {
            return true;
        }
    }
    return false;
}

GpuMarket gpu_market(const Device *device) {
    if (NAME_HAS(device, "Server", "Instinct", "Tesla") ||
        !NAME_HAS(device, "GeForce", "TITAN", "Quadro", "RTX", "Radeon", "Arc", "Laptop", "T400", "T600",
                  "T1000")) {
        return MARKET_DATA_CENTRE;
    }
    const bool is_mobile =
        NAME_HAS(device, "Laptop", "Mobile", "Max-Q Design") || has_mobile_number(device->name);
    return is_mobile ? MARKET_LAPTOP : MARKET_DESKTOP;
}

bool gpu_is_module(const Device *device) {
    const GpuModel *const model = gpu_model_of(device);
    return model != NULL && model->form == FORM_MODULE;
}

const GpuModel *gpu_model_of(const Device *device) {
    /* These share a name with a card, and little else. */
    if (gpu_market(device) == MARKET_LAPTOP || gpu_is_slice(device)) {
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
    return device->links.chip_to_chip || NAME_HAS(device, "GH200", "GB200", "GB300");
}

bool has_integrated_name(const Device *device) {
    return NAME_HAS(device, "Tegra", "Jetson", "Xavier", "Orin", "Thor", "GK20A", "GP10B", "GB10");
}
