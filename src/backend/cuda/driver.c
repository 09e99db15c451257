/* Loading and stopping the CUDA driver, and the backend's table of functions. */
#include "backend/cuda/cuda.h"
#include "os/system.h"

#include <stdlib.h>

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
    cuda_release(driver, cuda->bounce);
    /* Contexts end with the process. */
    free(cuda->gpus);
    free(cuda);
}

static Driver *cuda_start(HostContext *host, DeviceList *list, Error *error) {
    Cuda *const cuda = allocate(1, sizeof *cuda);
    cuda->driver = (Driver){.backend = &cuda_backend, .host = host};
    /* Training jobs set these, and either would make streams take turns. */
    os_unset_variable("CUDA_DEVICE_MAX_CONNECTIONS");
    os_unset_variable("CUDA_LAUNCH_BLOCKING");
    int version = 0;
    if (load_functions(cuda, error) && CU(cuDriverGetVersion, &version)) {
        text_assign(&list->version, "%d.%d", version / 1000, version % 1000 / 10);
        if (CU(cuInit, 0) && cuda_list(cuda, list, error)) {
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
    .submit_is_thread_safe = true,
    .start = cuda_start,
    .stop = cuda_stop,
    .open = cuda_open,
    .free_bytes = cuda_free_bytes,
    .allocate = cuda_allocate,
    .pin = cuda_pin,
    .release = cuda_release,
    .fill = cuda_fill,
    .check = cuda_check,
    .prepare = cuda_prepare,
    .time = cuda_time,
    .submit = cuda_submit,
    .wait = cuda_wait,
};
