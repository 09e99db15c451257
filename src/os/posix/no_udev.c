/* For the standalone build only. Distributions build hwloc against libudev, which it uses just to name disks
 * and which has no static form. With no context from udev_new, hwloc calls none of the others. */
#include <stddef.h>

#define ABSENT(name)                                                                                         \
    void *name(void);                                                                                        \
    void *name(void) {                                                                                       \
        return NULL;                                                                                         \
    }

ABSENT(udev_new)
ABSENT(udev_unref)
ABSENT(udev_device_new_from_subsystem_sysname)
ABSENT(udev_device_get_property_value)
ABSENT(udev_device_unref)
