/* Times CUB's DeviceReduce::Sum as `busmeter sum` times its kernels, and prints "type elements ns" lines.
 * Usage: cub_sum ELEMENTS... */
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_reduce.cuh>
#include <cuda/ptx>
#include <vector>

constexpr int SAMPLES = 15;
constexpr uint64_t GATE_TIMEOUT_NS = 250000000;

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "cub_sum: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void gate(volatile int *open) {
    const uint64_t start = cuda::ptx::get_sreg_globaltimer();
    while (*open == 0 && cuda::ptx::get_sreg_globaltimer() - start < GATE_TIMEOUT_NS) {
    }
}

template <typename T> __global__ void fill(T *stock, uint64_t count) {
    const uint64_t i = blockIdx.x * uint64_t{blockDim.x} + threadIdx.x;
    if (i < count) {
        stock[i] = static_cast<T>((i + 1) * 618035 % 1000001);
    }
}

/* The sum has the element's own type and the count 32 bits, which is CUB's quickest form. */
template <typename T>
static void measure(const char *type, int elements, uint64_t cache_bytes, volatile int *open) {
    const uint64_t stride = (elements * sizeof(T) + 255) / 256 * 256 / sizeof(T);
    const uint64_t copies = (4 * cache_bytes / sizeof(T) + stride - 1) / stride;
    const int calls = elements * sizeof(T) >= 1 << 30 ? 4 : 20;
    T *stock = nullptr;
    T *result = nullptr;
    void *scratch = nullptr;
    size_t scratch_bytes = 0;
    cudaStream_t stream = nullptr;
    cudaEvent_t start = nullptr;
    cudaEvent_t end = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    check(cudaMalloc(&stock, copies * stride * sizeof(T)));
    check(cudaMalloc(&result, calls * sizeof(T)));
    check(cub::DeviceReduce::Sum(scratch, scratch_bytes, stock, result, elements));
    check(cudaMalloc(&scratch, scratch_bytes));
    fill<<<(copies * stride + 255) / 256, 256, 0, stream>>>(stock, copies * stride);
    std::vector<float> times;
    uint64_t next = 0;
    for (int sample = -1; sample < SAMPLES; sample++) {
        *open = sample < 0; /* the first loads the kernels, which waits for the GPU */
        gate<<<1, 1, 0, stream>>>(open);
        check(cudaEventRecord(start, stream));
        for (int call = 0; call < calls; call++) {
            check(cub::DeviceReduce::Sum(scratch, scratch_bytes, stock + next++ % copies * stride,
                                         result + call, elements, stream));
        }
        check(cudaEventRecord(end, stream));
        *open = 1;
        check(cudaStreamSynchronize(stream));
        check(cudaEventElapsedTime(&times.emplace_back(), start, end));
    }
    std::sort(times.begin() + 1, times.end());
    printf("%s %d %.1f\n", type, elements, times[1 + SAMPLES / 2] * 1e6 / calls);
    check(cudaFree(stock));
    check(cudaFree(result));
    check(cudaFree(scratch));
}

int main(int count, char **arguments) {
    int cache_bytes = 0;
    int *open = nullptr;
    check(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, 0));
    check(cudaHostAlloc(&open, sizeof *open, cudaHostAllocMapped));
    for (int i = 1; i < count; i++) {
        const int elements = atoi(arguments[i]);
        measure<float>("f32", elements, cache_bytes, open);
        measure<double>("f64", elements, cache_bytes, open);
        measure<int32_t>("i32", elements, cache_bytes, open);
        measure<int64_t>("i64", elements, cache_bytes, open);
    }
    return 0;
}
