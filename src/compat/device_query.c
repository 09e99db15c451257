/* deviceQuery, from the CUDA samples. Build scripts cut its lines by column, so the padding matters. */
#include "compat/tools.h"
#include "model/cuda_facts.h"

#include <inttypes.h>
#include <stdlib.h>

/* The first CUDA version whose deviceQuery has no line on launches across devices. */
#define FIRST_WITHOUT_MULTI_DEVICE 13

#define LINE(name, format, ...) print_line(reader, "  %-47s" format "\n", name, __VA_ARGS__)
#define GET(name) get_attribute(reader, name)
#define YES_NO(name) (GET(name) != 0 ? "Yes" : "No")

typedef struct {
    const Device *device;
    const char *missing; /* an attribute that the driver would not give, or NULL */
} AttributeReader;

static int get_attribute(AttributeReader *reader, const char *name) {
    if (json_object_get(reader->device->properties[API_CUDA], name) == NULL) {
        reader->missing = name;
    }
    return (int)cuda_attribute(reader->device, name);
}

/* Prints nothing once an attribute is missing, since the line would show it as 0. */
PRINTF_LIKE(2) static void print_line(const AttributeReader *reader, const char *format, ...) {
    if (reader->missing == NULL) {
        WITH_ARGUMENTS(format, vprintf(format, arguments));
    }
}

static void print_size_and_speed(AttributeReader *reader, const char *version) {
    const Device *const device = reader->device;
    LINE("CUDA Driver Version / Runtime Version", "%s / %s", version, version);
    LINE("CUDA Capability Major/Minor version number:", "%d.%d", GET("compute_capability_major"),
         GET("compute_capability_minor"));
    LINE("Total amount of global memory:", "%.0f MBytes (%" PRIu64 " bytes)",
         (double)device->memory_bytes / (double)MIB, device->memory_bytes);
    print_line(reader, "  (%03d) Multiprocessors, (%03d) CUDA Cores/MP:    %d CUDA Cores\n",
               GET("multiprocessor_count"), (int)cuda_cores_per_multiprocessor(device), GET("cores"));
    LINE("GPU Max Clock rate:", "%.0f MHz (%0.2f GHz)", (double)((float)GET("clock_rate") * 1e-3F),
         (double)((float)GET("clock_rate") * 1e-6F));
    LINE("Memory Clock rate:", "%.0f Mhz", (double)((float)GET("memory_clock_rate") * 1e-3F));
    LINE("Memory Bus Width:", "%d-bit", GET("global_memory_bus_width"));
    if (GET("l2_cache_size") != 0) {
        LINE("L2 Cache Size:", "%d bytes", GET("l2_cache_size"));
    }
}

static void print_limits(AttributeReader *reader) {
    LINE("Maximum Texture Dimension Size (x,y,z)", "1D=(%d), 2D=(%d, %d), 3D=(%d, %d, %d)",
         GET("maximum_texture1d_width"), GET("maximum_texture2d_width"), GET("maximum_texture2d_height"),
         GET("maximum_texture3d_width"), GET("maximum_texture3d_height"), GET("maximum_texture3d_depth"));
    LINE("Maximum Layered 1D Texture Size, (num) layers", "1D=(%d), %d layers",
         GET("maximum_texture1d_layered_width"), GET("maximum_texture1d_layered_layers"));
    LINE("Maximum Layered 2D Texture Size, (num) layers", "2D=(%d, %d), %d layers",
         GET("maximum_texture2d_layered_width"), GET("maximum_texture2d_layered_height"),
         GET("maximum_texture2d_layered_layers"));
    LINE("Total amount of constant memory:", "%d bytes", GET("total_constant_memory"));
    LINE("Total amount of shared memory per block:", "%d bytes", GET("max_shared_memory_per_block"));
    LINE("Total shared memory per multiprocessor:", "%d bytes", GET("max_shared_memory_per_multiprocessor"));
    LINE("Total number of registers available per block:", "%d", GET("max_registers_per_block"));
    LINE("Warp size:", "%d", GET("warp_size"));
    LINE("Maximum number of threads per multiprocessor:", "%d", GET("max_threads_per_multiprocessor"));
    LINE("Maximum number of threads per block:", "%d", GET("max_threads_per_block"));
    print_line(reader, "  Max dimension size of a thread block (x,y,z): (%d, %d, %d)\n",
               GET("max_block_dim_x"), GET("max_block_dim_y"), GET("max_block_dim_z"));
    print_line(reader, "  Max dimension size of a grid size    (x,y,z): (%d, %d, %d)\n",
               GET("max_grid_dim_x"), GET("max_grid_dim_y"), GET("max_grid_dim_z"));
    LINE("Maximum memory pitch:", "%d bytes", GET("max_pitch"));
    LINE("Texture alignment:", "%d bytes", GET("texture_alignment"));
}

static void print_features(AttributeReader *reader, const char *version) {
    static const char *const modes[] = {
        "Default (multiple host threads can use ::cudaSetDevice() with device simultaneously)",
        "Exclusive (only one host thread in one process is able to use ::cudaSetDevice() with this device)",
        "Prohibited (no host thread can use ::cudaSetDevice() with this device)",
        "Exclusive Process (many threads in one process is able to use ::cudaSetDevice() with this device)",
        "Unknown"};
    LINE("Concurrent copy and kernel execution:", "%s with %d copy engine(s)", YES_NO("gpu_overlap"),
         GET("async_engine_count"));
    LINE("Run time limit on kernels:", "%s", YES_NO("kernel_exec_timeout"));
    LINE("Integrated GPU sharing Host Memory:", "%s", YES_NO("integrated"));
    LINE("Support host page-locked memory mapping:", "%s", YES_NO("can_map_host_memory"));
    LINE("Alignment requirement for Surfaces:", "%s", YES_NO("surface_alignment"));
    LINE("Device has ECC support:", "%s", GET("ecc_enabled") != 0 ? "Enabled" : "Disabled");
    LINE("Device supports Unified Addressing (UVA):", "%s", YES_NO("unified_addressing"));
    LINE("Device supports Managed Memory:", "%s", YES_NO("managed_memory"));
    LINE("Device supports Compute Preemption:", "%s", YES_NO("compute_preemption_supported"));
    LINE("Supports Cooperative Kernel Launch:", "%s", YES_NO("cooperative_launch"));
    if (strtol(version, NULL, 10) < FIRST_WITHOUT_MULTI_DEVICE) {
        LINE("Supports MultiDevice Co-op Kernel Launch:", "%s", YES_NO("cooperative_multi_device_launch"));
    }
    LINE("Device PCI Domain ID / Bus ID / location ID:", "%d / %d / %d", GET("pci_domain_id"),
         GET("pci_bus_id"), GET("pci_device_id"));
    print_line(reader, "  Compute Mode:\n     < %s >\n",
               modes[MIN((size_t)GET("compute_mode"), COUNT_OF(modes) - 1)]);
}

static bool print_devices(const CompatSession *compat) {
    const char *const version = compat->report.sources[API_CUDA].version;
    printf("Detected %d CUDA Capable device(s)\n", compat->gpu_count);
    for (Ordinal i = 0; i < compat->gpu_count; i++) {
        AttributeReader reader = {.device = compat_device(compat, i)};
        printf("\nDevice %d: \"%s\"\n", i, clean_name(reader.device->name).text);
        print_size_and_speed(&reader, version);
        print_limits(&reader);
        print_features(&reader, version);
        if (reader.missing != NULL) {
            fprintf(stderr, "CUDA error at busmeter code=999(failed) \"device %d gave no %s\"\n", i,
                    reader.missing);
            return false;
        }
    }
    for (Ordinal i = 0; i < compat->gpu_count; i++) {
        for (Ordinal peer = 0; peer < compat->gpu_count; peer++) {
            if (peer != i) {
                printf("> Peer access from %s (GPU%d) -> %s (GPU%d) : %s\n",
                       clean_name(compat_device(compat, i)->name).text, i,
                       clean_name(compat_device(compat, peer)->name).text, peer,
                       compat_reaches(compat, i, peer) ? "Yes" : "No");
            }
        }
    }
    printf("\ndeviceQuery, CUDA Driver = CUDART, CUDA Driver Version = %s, CUDA Runtime Version = %s, "
           "NumDevs = %d\n",
           version, version, compat->gpu_count);
    puts("Result = PASS");
    return true;
}

bool run_device_query(CompatSession *compat, char *const *arguments) {
    printf("%s Starting...\n\n CUDA Device Query (Runtime API) version (CUDART static linking)\n\n",
           arguments[0]);
    if (!compat_open(compat, BIT(API_CUDA))) {
        puts("Result = FAIL");
        return false;
    }
    const RuntimeError failure = compat_cuda_error(compat);
    if (failure.code != 0) {
        printf("cudaGetDeviceCount returned %d\n-> %s\nResult = FAIL\n", failure.code, failure.text);
    }
    return failure.code == 0 && print_devices(compat);
}
