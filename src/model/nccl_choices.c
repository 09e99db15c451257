#include "model/nccl_choices.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *const nccl_choice_names[NCCL_CHOICE_COUNT] = {"no-p2p",  "shared-memory", "no-nvls",
                                                          "no-rdma", "sockets",       "no-gpudirect"};

const char *const nccl_choice_texts[NCCL_CHOICE_COUNT] = {
    [NCCL_NO_P2P] = "NCCL has peer access off between some GPUs",
    [NCCL_SHARED_MEMORY] = "NCCL copies between GPUs through the host's memory",
    [NCCL_NO_NVLS] = "NCCL cannot reduce within NVLink switches (NVLS) here",
    [NCCL_NO_RDMA] = "NCCL found no RDMA device",
    [NCCL_SOCKETS] = "NCCL sends its data between hosts over TCP sockets",
    [NCCL_NO_GPUDIRECT] = "NCCL copies between GPU and NIC through the host's memory, without GPUDirect RDMA",
};

uint32_t nccl_choices_in(const char *line) {
    uint32_t choices = 0;
#define MATCH(words, choice) choices |= strstr(line, words) != NULL ? BIT(choice) : 0;
    NCCL_LOG_WORDS(MATCH)
#undef MATCH
    const char *const route = text_after_key(line, NCCL_RDMA_ROUTE);
    return choices | (route != NULL && strstr(route, "GDRDMA") == NULL ? BIT(NCCL_NO_GPUDIRECT) : 0);
}

/* Each with the value that costs bandwidth, or with none if any may. */
static const char *const settings[][2] = {
    {"P2P_DISABLE", "1"},     {"SHM_DISABLE", "1"},   {"IB_DISABLE", "1"},  {"NVLS_ENABLE", "0"},
    {"NET_GDR_LEVEL", "LOC"}, {"NET_GDR_LEVEL", "0"}, {"P2P_LEVEL", "LOC"}, {"P2P_LEVEL", "0"},
    {"NET", "Socket"},        {"ALGO", ""},           {"PROTO", ""},        {"MAX_NCHANNELS", ""},
    {"MAX_CTAS", ""},         {"NET_PLUGIN", "none"}, {"IB_HCA", ""}};

const char *nccl_setting_name(size_t index) {
    return index < COUNT_OF(settings) ? settings[index][0] : NULL;
}

bool nccl_setting_costs(const char *name, const char *value) {
    /* Most clusters list their NICs here, which costs nothing unless the list is one NIC, such as mlx5_0. */
    if (strcmp(name, "IB_HCA") == 0) {
        const char *const number = strrchr(value, '_');
        return strpbrk(value, ",^") == NULL && number != NULL && isdigit((unsigned char)number[1]);
    }
    FOR_EACH(setting, settings, COUNT_OF(settings)) {
        if (strcmp((*setting)[0], name) == 0 &&
            ((*setting)[1][0] == '\0' || strcasecmp((*setting)[1], value) == 0)) {
            return true;
        }
    }
    return false;
}
