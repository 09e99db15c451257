#ifndef BUSMETER_SHIM_VULKAN_GROUP_H
#define BUSMETER_SHIM_VULKAN_GROUP_H

#include <vulkan/vulkan_core.h>

/* What stands in for the call of that name: `real` itself unless $VULKAN_PEER_FEATURES is set. */
PFN_vkVoidFunction in_group(const char *name, PFN_vkVoidFunction real);

#endif
