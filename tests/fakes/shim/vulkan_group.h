#pragma once

#include <vulkan/vulkan_core.h>

/* What stands in for the call of that name: `real` itself unless $VULKAN_PEER_FEATURES is set. */
PFN_vkVoidFunction in_group(const char *name, PFN_vkVoidFunction real);
