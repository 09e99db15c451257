/* Other tools' outputs, mutated as text. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_report(data, size, size % 2 == 0);
    return 0;
}
