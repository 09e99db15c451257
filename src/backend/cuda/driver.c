/* Loading the CUDA driver, listing its devices without a context, and the backend's table of functions. */
#include "backend/cuda/cuda.h"
#include "model/cuda_facts.h"
#include "os/system.h"

#include <stdlib.h>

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
    gpu->architecture = 10 * GET("compute_capability_major") + GET("compute_capability_minor");
    gpu->uses_host_page_tables = GET("pageable_memory_access_uses_host_page_tables") != 0;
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

static bool list_devices(Cuda *cuda, DeviceList *list, Error *error) {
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

static bool load_functions(Cuda *cuda, Error *error) {
    void *const library = os_load_library(os_cuda_library, error);
    if (library == NULL) {
        return false;
    }
    const char *missing = NULL;
#define LOAD(name, parameters) cuda->name = (__typeof__(cuda->name))os_find_function(library, #name);
#define REQUIRE(name, parameters) missing = cuda->name == NULL ? #name : missing;
    CUDA_REQUIRED_FUNCTIONS(LOAD)
    CUDA_OPTIONAL_FUNCTIONS(LOAD)
    CUDA_MULTICAST_FUNCTIONS(LOAD)
    CUDA_LINKER_FUNCTIONS(LOAD)
    CUDA_REQUIRED_FUNCTIONS(REQUIRE)
#undef LOAD
#undef REQUIRE
    return missing == NULL ||
           FAIL(error, CAUSE_UNSUPPORTED, "the driver lacks %s; CUDA 10.0 or later is needed", missing);
}

static void cuda_stop(Driver *driver) {
    Cuda *const cuda = (Cuda *)driver;
    cuda_release(driver, cuda->gate);
    cuda_release(driver, driver->bounce[0]);
    /* Contexts end with the process. */
    free(cuda->gpus);
    free(cuda);
}

static void cuda_set_environment(bool one_lane) {
    /* Training jobs set these, and each would make streams take turns. */
    os_unset_variable("CUDA_DEVICE_MAX_CONNECTIONS");
    os_unset_variable("CUDA_DEVICE_MAX_COPY_CONNECTIONS");
    os_unset_variable("CUDA_LAUNCH_BLOCKING");
    /* The default eight connections to each engine take 0.1 s to open and close. */
    if (one_lane) {
        os_set_variable("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    }
}

static Driver *cuda_start(HostContext *host, DeviceList *list, Error *error) {
    Cuda *const cuda = allocate(1, sizeof *cuda);
    cuda->driver = (Driver){.backend = &cuda_backend, .host = host};
    int version = 0;
    if (load_functions(cuda, error) && CU(cuDriverGetVersion, &version)) {
        text_assign(&list->version, "%d.%d", version / 1000, version % 1000 / 10);
        if (CU(cuInit, 0) && list_devices(cuda, list, error)) {
            return &cuda->driver;
        }
    }
    const char *const visible = getenv("CUDA_VISIBLE_DEVICES");
    if (error->code == CUDA_ERROR_NO_DEVICE && visible != NULL) {
        TEXT_APPEND(error->text, "; CUDA_VISIBLE_DEVICES is '%s'", visible);
    }
    cuda_stop(&cuda->driver);
    return NULL;
}

const Backend cuda_backend = {
    .lanes_queue = true,
    .overcommits = !OS_HAS_UNIX_TREE,
    .submit_is_thread_safe = true,
    .set_environment = cuda_set_environment,
    .start = cuda_start,
    .stop = cuda_stop,
    .open = cuda_open,
    .free_bytes = cuda_free_bytes,
    .allocate = cuda_allocate,
    .pin = cuda_pin,
    .release = cuda_release,
    .fill = cuda_fill,
    .fill_for_alias = cuda_fill_for_alias,
    .check = cuda_check,
    .prepare = cuda_prepare,
    .time = cuda_time,
    .submit = cuda_submit,
    .wait = cuda_wait,
    .begin_passes = cuda_begin_passes,
    .end_passes = cuda_end_passes,
    .bind_multicast = cuda_bind_multicast,
};
