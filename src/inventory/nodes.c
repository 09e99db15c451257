/* What the device nodes say of the GPUs before any driver has started. */
#include "inventory/inventory.h"

#include "os/system.h"

#include <string.h>

#define FIRST_RENDER_NODE 128

uint32_t nodes_count_nvidia_gpus(void) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < DEVICE_MAX; i++) {
        count += os_exists(system_path("/dev/nvidia%u", i).text);
    }
    return count;
}

static bool is_driven_by_nvidia(const char *node) {
    char driver[PATH_BYTES];
    return sysfs_number(node, "device/vendor") == VENDOR_NVIDIA &&
           os_resolve_path(sysfs_path(node, "device/driver").text, driver) &&
           strcmp(os_file_name(driver), "nvidia") == 0;
}

/* Other Vulkan drivers reach a GPU through a render node, but for those of WSL, Mali, Adreno and Vivante. A
 * server's management chip has no such node. */
bool nodes_show_other_gpus(void) {
    static const char *const own_nodes[] = {"dxg", "mali0", "kgsl-3d0", "galcore"};
    bool any = !OS_HAS_UNIX_TREE;
    FOR_EACH(name, own_nodes, COUNT_OF(own_nodes)) {
        any = any || os_exists(system_path("/dev/%s", *name).text);
    }
    for (uint32_t i = FIRST_RENDER_NODE; i < FIRST_RENDER_NODE + DEVICE_MAX && !any; i++) {
        const SystemPath node = system_path("/sys/class/drm/renderD%u", i);
        any = (os_exists(node.text) || os_exists(system_path("/dev/dri/renderD%u", i).text)) &&
              !is_driven_by_nvidia(node.text);
    }
    return any;
}
