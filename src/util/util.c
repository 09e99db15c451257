#include "util/util.h"

#include <stdlib.h>
#include <string.h>

void *allocate(size_t count, size_t size) {
    void *const memory = calloc(MAX(count, 1), size);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

void *grow(void *items, size_t count, size_t size) {
    const bool is_full = (count & (count - 1)) == 0;
    char *const grown = is_full ? realloc(items, MAX(2 * count, 1) * size) : items;
    if (grown == NULL) {
        abort();
    }
    memset(grown + count * size, 0, size);
    return grown;
}
