#include "bench/benchmarks.h"

/* Each is defined in its own folder. */
extern const Benchmark memory_benchmark, burn_benchmark, transfer_benchmark, latency_benchmark, sum_benchmark,
    multicast_benchmark, collective_benchmark;

/* clang-format off */
const Benchmark *const benchmarks[] = {
    &transfer_benchmark,
    &latency_benchmark,
    &sum_benchmark,
    &multicast_benchmark,
    &memory_benchmark,
    &burn_benchmark,
    &collective_benchmark,
    NULL,
};
/* clang-format on */

bool benchmarks_check_request(const RunRequest *request, Error *error) {
    FOR_EACH_BENCHMARK(benchmark, request) {
        if (benchmark->check_request != NULL && !benchmark->check_request(request, error)) {
            return false;
        }
    }
    return request_makes_sense(request, error);
}

uint32_t benchmarks_sources(const RunRequest *request) {
    if (request->command == RUN_INFO) {
        return request_apis(request) | BIT(SOURCE_SENSORS) | BIT(SOURCE_SYSTEM);
    }
    uint32_t apis = 0;
    FOR_EACH_BENCHMARK(benchmark, request) {
        apis |= benchmark->apis != NULL ? benchmark->apis(request) : 0;
    }
    /* The default run needs the memory limits of AMD's GPUs. */
    const bool reads_system =
        request->command == RUN_CHECK ||
        (request->command == RUN_BANDWIDTH && (apis & request_apis(request) & BIT(API_VULKAN)) != 0);
    return (apis & request_apis(request)) | (reads_system ? BIT(SOURCE_SYSTEM) : 0);
}

bool benchmarks_use_one_lane(const RunRequest *request) {
    bool one_lane = true;
    FOR_EACH_BENCHMARK(benchmark, request) {
        one_lane = one_lane && benchmark->uses_one_lane != NULL && benchmark->uses_one_lane(request);
    }
    return one_lane;
}
