/* Writes and checks a collective's data. Like kernels.cu, it is plain C that is right for any launch shape.
 */
#include "bench/collective/data.h"

#ifdef __CUDA__
#include "backend/cuda/intrinsics.h"
#endif

PATTERN_FUNCTION void store_element(uint8_t *place, uint32_t width, uint64_t bits) {
    if (width == 4) {
        *(uint32_t *)place = (uint32_t)bits;
    } else if (width == 8) {
        *(uint64_t *)place = bits;
    } else if (width == 2) {
        *(unsigned short *)place = (unsigned short)bits;
    } else {
        *place = (uint8_t)bits;
    }
}

PATTERN_FUNCTION uint64_t load_element(const uint8_t *place, uint32_t width) {
    return width == 4   ? *(const uint32_t *)place
           : width == 8 ? *(const uint64_t *)place
           : width == 2 ? *(const unsigned short *)place
                        : *place;
}

/* Writes the data if `result` is null, and otherwise checks it, counting elements as `bad_words`. */
KERNEL void collective_kernel(uint8_t *buffer, CollectiveData data, VerifyResult *result) {
    const uint64_t thread = (uint64_t)block_index() * block_size() + thread_index();
    const uint64_t threads = (uint64_t)grid_size() * block_size();
    uint64_t wrong = 0;
    uint64_t first_wrong = 0;
    for (uint64_t part = 0; part < data.parts; part++) {
        for (uint64_t i = thread; i < data.part_elements; i += threads) {
            const uint64_t offset = (part * data.part_elements + i) * data.width;
            const uint64_t bits = collective_element(&data, data.first + part * data.part_stride + i);
            if (!result) {
                store_element(buffer + offset, data.width, bits);
            } else if (load_element(buffer + offset, data.width) != bits && wrong++ == 0) {
                first_wrong = offset;
            }
        }
    }
    if (wrong > 0) {
        atomic_add(&result->bad_words, wrong);
        atomic_max(&result->first_bad_negated, ~first_wrong);
    }
    if (result && thread == 0) {
        atomic_add(&result->checked_bytes, data.parts * data.part_elements * data.width);
    }
}
