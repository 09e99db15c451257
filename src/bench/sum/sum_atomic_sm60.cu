/* The study's kernel with an atomic finish. It has a file of its own because only Pascal and later add
 * doubles atomically. */
#include "bench/sum/reduce.cuh"

PATTERN_FUNCTION void add_atomically(double *result, double value) {
    __nvvm_atom_add_gen_d(result, value);
}

PATTERN_FUNCTION void add_atomically(long long *result, long long value) {
    __nvvm_atom_add_gen_ll(result, value);
}

#define DEFINE_KERNEL(suffix, Type, Sum)                                                                     \
    KERNEL __attribute__((launch_bounds(SUM_BLOCK_MAX_THREADS, 2))) void atomic_##suffix(                    \
        const Type *__restrict__ vector, uint64_t elements, Sum::Total *result, uint32_t reads,              \
        Reduction reduction) {                                                                               \
        const Sum::Total total = add_up_as_in_study<Sum>(vector, elements, reads, reduction);                \
        if (thread_index() == 0) {                                                                           \
            add_atomically(result, total);                                                                   \
        }                                                                                                    \
    }
FOR_EACH_ELEMENT(DEFINE_KERNEL)
