/* D3D12 elsewhere than on Windows: vkd3d, which turns it into Vulkan. Each Vulkan device is an adapter. */
#include "backend/vulkan/vulkan.h"

#include "backend/d3d12/d3d12.h"
#include "os/system.h"

#define VKD3D_NO_PROTOTYPES
#include <vkd3d.h>

#include <stdlib.h>

struct D3d12Runtime {
    Vulkan *vulkan; /* lists the devices, and knows their budgets */
    struct vkd3d_instance *instance;
    PFN_vkd3d_create_instance create_instance;
    PFN_vkd3d_instance_decref instance_decref;
    PFN_vkd3d_instance_get_vk_instance instance_get_vk_instance;
    PFN_vkd3d_create_device create_device;
};

static bool load_functions(D3d12Runtime *runtime, Error *error) {
    void *const library = os_load_library("libvkd3d.so.1", error);
#define LOAD(name) ((runtime->name = (PFN_vkd3d_##name)os_find_function(library, "vkd3d_" #name)) != NULL)
    return library != NULL &&
           ((LOAD(create_instance) && LOAD(instance_decref) && LOAD(instance_get_vk_instance) &&
             LOAD(create_device)) ||
            FAIL(error, CAUSE_UNSUPPORTED, "libvkd3d.so.1 lacks a function that every vkd3d has"));
#undef LOAD
}

bool runtime_start(D3d12 *d3d12, DeviceList *list, Error *error) {
    D3d12Runtime *const runtime = d3d12->runtime = allocate(1, sizeof *runtime);
    d3d12->layer = "vkd3d";
    /* vkd3d's own messages only list what it has yet to implement. */
    setenv("VKD3D_DEBUG", "none", 0);
    if (!load_functions(runtime, error) ||
        (runtime->vulkan = (Vulkan *)vulkan_backend.start(d3d12->driver.host, list, error)) == NULL) {
        return false;
    }
    text_assign(&list->version, "through vkd3d");
    for (uint32_t i = 0; i < list->device_count; i++) {
        Device *const device = &list->devices[i];
        device->ordinal.of[API_VULKAN] = NO_ORDINAL;
        device->vulkan_group = NO_GROUP;
        json_decref(device->properties[API_VULKAN]);
        device->properties[API_VULKAN] = NULL;
        device->properties[API_D3D12] = json_object();
        /* The COPY queue gets no clock: with timestamps there, NVIDIA's driver never ends the wait. */
        d3d12->adapters[d3d12->adapter_count++].node_count = 1;
        d3d12_add_node(d3d12, i, 0, device);
    }
    return true;
}

void runtime_stop(D3d12 *d3d12) {
    D3d12Runtime *const runtime = d3d12->runtime;
    if (runtime->instance != NULL) {
        runtime->instance_decref(runtime->instance);
    }
    if (runtime->vulkan != NULL) {
        vulkan_backend.stop(&runtime->vulkan->driver);
    }
    free(runtime);
}

/* vkd3d requires this callback, but fences are polled and no event is ever set. */
static HRESULT signal_event(HANDLE event) {
    (void)event;
    return E_NOTIMPL;
}

/* Returns the number of devices, at most DEVICE_MAX. */
static uint32_t list_physical(VkInstance instance, VkPhysicalDevice devices[DEVICE_MAX]) {
    const PFN_vkEnumeratePhysicalDevices enumerate =
        (PFN_vkEnumeratePhysicalDevices)vkGetInstanceProcAddr(instance, "vkEnumeratePhysicalDevices");
    uint32_t count = DEVICE_MAX;
    return enumerate(instance, &count, devices) >= VK_SUCCESS ? count : 0;
}

/* vkd3d has an instance of its own, in which the loader lists the same devices in the same order. */
static VkPhysicalDevice find_same_device(const D3d12Runtime *runtime, VkPhysicalDevice listed) {
    VkPhysicalDevice ours[DEVICE_MAX];
    VkPhysicalDevice theirs[DEVICE_MAX];
    const uint32_t count = list_physical(runtime->vulkan->instance, ours);
    const bool agree = count == list_physical(runtime->instance_get_vk_instance(runtime->instance), theirs);
    for (uint32_t i = 0; agree && i < count; i++) {
        if (ours[i] == listed) {
            return theirs[i];
        }
    }
    return VK_NULL_HANDLE;
}

bool runtime_open(D3d12 *d3d12, D3d12Adapter *adapter, Error *error) {
    D3d12Runtime *const runtime = d3d12->runtime;
    const struct vkd3d_instance_create_info instance = {.type = VKD3D_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                        .pfn_signal_event = signal_event,
                                                        .wchar_size = sizeof(WCHAR),
                                                        .pfn_vkGetInstanceProcAddr = vkGetInstanceProcAddr};
    if (runtime->instance == NULL &&
        !d3d12_succeeded(NULL, runtime->create_instance(&instance, &runtime->instance),
                         "vkd3d_create_instance", error)) {
        return false;
    }
    const struct vkd3d_device_create_info device = {
        .type = VKD3D_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .minimum_feature_level = D3D_FEATURE_LEVEL_11_0,
        .instance = runtime->instance,
        .vk_physical_device =
            find_same_device(runtime, runtime->vulkan->gpus[adapter - d3d12->adapters].physical)};
    if (device.vk_physical_device == VK_NULL_HANDLE) {
        return FAIL(error, CAUSE_UNSUPPORTED, "vkd3d sees other devices than Vulkan does");
    }
    const HRESULT result = runtime->create_device(&device, &IID_ID3D12Device, (void **)&adapter->device);
    /* vkd3d gives these for a sound GPU without graphics, or with too few features. */
    return result == E_INVALIDARG || result == E_FAIL
               ? FAIL(error, CAUSE_UNSUPPORTED, "vkd3d cannot use this device")
               : d3d12_succeeded(NULL, result, "vkd3d_create_device", error);
}

uint64_t runtime_budget(D3d12 *d3d12, const D3d12Gpu *gpu) {
    uint64_t bytes = UINT64_MAX;
    vulkan_free_bytes(&d3d12->runtime->vulkan->driver, (Ordinal)(gpu - d3d12->gpus), &bytes, &(Error){0});
    return bytes;
}

/* vkd3d has no shared handles. */
ID3D12Heap *runtime_share(ID3D12Heap *heap, ID3D12Device *owner, ID3D12Device *other) {
    (void)heap, (void)owner, (void)other;
    return NULL;
}
