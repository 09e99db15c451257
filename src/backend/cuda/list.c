/* What CUDA says of its devices, without a context. */
#include "backend/cuda/cuda.h"
#include "model/cuda_facts.h"
#include "os/system.h"

/* A report names each attribute as NVIDIA does, in lower case. */
#define NAME_AND_ID(name, id) {#name, id},
static const struct {
    const char *name;
    CUdevice_attribute id;
} attributes[] = {CUDA_ATTRIBUTES(NAME_AND_ID)};

static bool is_part_of_address(CUdevice_attribute id) {
    return id == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID || id == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ||
           id == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID;
}

/* An attribute that the driver lacks is left out. A gap in the PCI address fails instead, since the rest
 * would name another slot. */
static bool read_attributes(const Cuda *cuda, CUdevice handle, json_t *properties, Error *error) {
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const Label key = lower_case(label("%s", attributes[i].name));
        int value = 0;
        const CUresult status = cuda->cuDeviceGetAttribute(&value, attributes[i].id, handle);
        if (status == CUDA_SUCCESS) {
            json_put_integer(properties, key.text, value);
        } else if (is_part_of_address(attributes[i].id)) {
            return cuda_succeeded(cuda, status, "cuDeviceGetAttribute", error);
        }
    }
    return true;
}

static bool read_identity(const Cuda *cuda, CUdevice handle, Device *device, Error *error) {
    CUuuid uuid;
    char name[256] = ""; /* as in cudaDeviceProp */
    size_t bytes = 0;
    /* Only the newer call tells one MIG instance from another. */
    const bool has_uuid = cuda->cuDeviceGetUuid_v2 != NULL ? CU(cuDeviceGetUuid_v2, &uuid, handle)
                                                           : CU(cuDeviceGetUuid, &uuid, handle);
    if (!has_uuid || !CU(cuDeviceGetName, name, sizeof name, handle) ||
        !CU(cuDeviceTotalMem_v2, &bytes, handle)) {
        return false;
    }
    text_assign(&device->name, "%s", name);
    device_set_uuid(device, (const uint8_t *)uuid.bytes);
    device->memory_bytes = bytes;
    device->nvidia = true;
    char luid[8] = {0};
    unsigned int node_mask = 0;
    if (os_has_luids() && cuda->cuDeviceGetLuid != NULL &&
        cuda->cuDeviceGetLuid(luid, &node_mask, handle) == CUDA_SUCCESS && node_mask != 0) {
        device_set_luid(device, (const uint8_t *)luid, node_mask);
    }
    return true;
}

static void take_from_attributes(json_t *properties, CudaGpu *gpu, Device *device) {
#define GET(key) ((uint32_t)json_get_integer(properties, key))
    gpu->multiprocessors = MAX(GET("multiprocessor_count"), 1);
    gpu->threads_per_multiprocessor = GET("max_threads_per_multiprocessor");
    device->pci = pci_address(GET("pci_domain_id"), GET("pci_bus_id"), GET("pci_device_id"), 0);
    device->integrated = GET("integrated") != 0;
    device->cache_bytes = gpu->cache_bytes = GET("l2_cache_size");
    /* Two transfers a cycle, and the clock is in kHz. An integrated GPU's clock is not its memory's. */
    if (!device->integrated) {
        device->memory_limit = 2e3 * GET("memory_clock_rate") * GET("global_memory_bus_width") / 8 / GIGA;
    }
    if (GET("multiprocessor_count") > 0) {
        json_put_integer(properties, "cores",
                         GET("multiprocessor_count") * cuda_cores_per_multiprocessor(device));
    }
#undef GET
}

bool cuda_list(Cuda *cuda, DeviceList *list, Error *error) {
    int count = 0;
    if (!CU(cuDeviceGetCount, &count)) {
        return false;
    }
    if (count == 0) {
        return cuda_succeeded(cuda, CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount", error);
    }
    cuda->gpu_count = MIN(count, DEVICE_MAX);
    list->left_out = (uint32_t)(count - cuda->gpu_count);
    cuda->gpus = allocate((size_t)cuda->gpu_count, sizeof *cuda->gpus);
    for (Ordinal i = 0; i < cuda->gpu_count; i++) {
        CudaGpu *const gpu = &cuda->gpus[i];
        Device *const device = device_list_add(list);
        device->ordinal.of[API_CUDA] = i;
        json_t *const properties = device->properties[API_CUDA] = json_object();
        if (!CU(cuDeviceGet, &gpu->handle, i) || !read_identity(cuda, gpu->handle, device, error) ||
            !read_attributes(cuda, gpu->handle, properties, error)) {
            return false;
        }
        take_from_attributes(properties, gpu, device);
    }
    for (Ordinal i = 0; i < cuda->gpu_count; i++) {
        for (Ordinal peer = 0; peer < cuda->gpu_count; peer++) {
            int can = 0;
            if (peer != i &&
                !CU(cuDeviceCanAccessPeer, &can, cuda->gpus[i].handle, cuda->gpus[peer].handle)) {
                return false;
            }
            list->devices[i].peers[API_CUDA][peer] = can != 0;
        }
    }
    return true;
}
