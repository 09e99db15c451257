/* What the device nodes say of the GPUs before any driver has started. */
#include "inventory/inventory.h"

#include "os/system.h"

uint32_t nodes_count_nvidia_gpus(void) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < DEVICE_MAX; i++) {
        count += os_exists(system_path("/dev/nvidia%u", i).text);
    }
    return count;
}
