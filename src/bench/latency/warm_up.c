/* How long wide vector units take to reach full speed after a rest. */
#include "bench/latency/chains.h"
#include "bench/latency/cpu_probes.h"

/* A core that is warming up issues at a quarter of its rate, or halts. A busy SMT sibling takes only half. */
#define SLOW_FACTOR 2.5
/* Some microseconds at full speed. A slow block after that is an interrupt, and not the warm-up. */
#define STEADY_BLOCKS 32
/* Cold instruction caches and predictors can cost this much. */
#define DETECTABLE_NS 1000

double warm_up_ns(const double *blocks_ns, size_t count) {
    const double steady = summarise(blocks_ns + count / 2, count - count / 2).median;
    double elapsed = 0;
    double warm_up = 0;
    for (size_t i = 0, run = 0; i < count && run < STEADY_BLOCKS; i++) {
        const bool is_slow = blocks_ns[i] > SLOW_FACTOR * steady;
        elapsed += blocks_ns[i];
        warm_up = is_slow ? elapsed : warm_up;
        run = is_slow ? 0 : run + 1;
    }
    return warm_up >= DETECTABLE_NS ? warm_up : 0;
}

#if defined(__x86_64__)

/* Three times as long as the units are known to stay awake. */
#define REST_SECONDS 2e-3
/* A block takes about 0.15 us, and all of them take several times the longest known warm-up. */
#define BLOCK_LAPS 64
#define BLOCKS 2000
/* Odd, so that the median is one of the samples. */
#define SAMPLES 41

/* Twelve independent chains fill two pipes. A single chain's latency would hide a lower rate of issue. */
#define EACH_CHAIN(instruction) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr\n"
#define LOAD(vector) "vbroadcastsd %[factor], %%" vector "12\n"
#define START(vector) EACH_CHAIN("vmovapd %%" vector "12, %%" vector "\\n")
#define LAP(vector) EACH_CHAIN("vfmadd231pd %%" vector "12, %%" vector "12, %%" vector "\\n")
#define FMA_BLOCK(vector)                                                                                    \
    do {                                                                                                     \
        static const double factor = 1.0 / 3;                                                                \
        uint32_t laps = BLOCK_LAPS;                                                                          \
        __asm__ volatile(LOAD(vector) START(vector) "1:\n" LAP(vector) "dec %[laps]\n jnz 1b\n vzeroupper"   \
                         : [laps] "+r"(laps)                                                                 \
                         : [factor] "m"(factor)                                                              \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",     \
                           "xmm9", "xmm10", "xmm11", "xmm12");                                               \
    } while (0)

static void block_256(void) {
    FMA_BLOCK("ymm");
}

static void block_512(void) {
    FMA_BLOCK("zmm");
}

/* The time-stamp counter is used, since the system's clock may be slower than a block, or too coarse. */
static uint64_t read_counter(void) {
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}

/* Once the rest has begun, nothing may call the C library's string functions: they use the wide units. */
static double time_warm_up(void (*block)(void)) {
    uint64_t stamps[BLOCKS + 1] = {0};
    const double start = os_now();
    const uint64_t start_stamp = read_counter();
    while (os_now() < start + REST_SECONDS) {
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        stamps[i] = read_counter();
        block();
    }
    stamps[BLOCKS] = read_counter();
    const double tick_ns = (os_now() - start) * GIGA / (double)(stamps[BLOCKS] - start_stamp);
    double blocks_ns[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks_ns[i] = (double)(stamps[i + 1] - stamps[i]) * tick_ns;
    }
    return warm_up_ns(blocks_ns, BLOCKS);
}

bool measure_avx_warm_up(Probe *probe) {
    if (!chain_has_fma()) {
        return SKIP(probe,
                    "this CPU has no AVX with FMA; in a virtual machine, pass the host's CPU type through");
    }
    const uint32_t bits = __builtin_cpu_supports("avx512f") ? 512 : 256;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        probe_add_sample(probe, time_warm_up(bits == 512 ? block_512 : block_256));
    }
    const bool is_detected = probe_median(probe) > 0;
    probe->result->vector_bits = bits;
    probe_add_detail(probe, "%s %u-bit FMA after %.0f ms of scalar code",
                     is_detected ? "the time to full speed of" : "none detected in", bits,
                     REST_SECONDS * 1e3);
    return true;
}

#else

bool measure_avx_warm_up(Probe *probe) {
    return SKIP(probe, "only x86-64 CPUs have AVX");
}

#endif
