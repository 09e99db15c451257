/* Replaces libudev in the standalone build. Distributions build hwloc against libudev, which has no static
 * form and which hwloc uses only to name disks. If udev_new returns NULL, hwloc calls no other. */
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
