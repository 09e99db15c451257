/* Preloaded wherever lavapipe runs. The Vulkan loader unloads drivers and layers, and what their globals
 * pointed to would then count as leaked. */
#include <dlfcn.h>

int dlclose(void *handle) {
    (void)handle;
    return 0;
}
