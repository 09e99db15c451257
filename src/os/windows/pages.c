/* Windows gives large pages only when asked, and os_map_memory does not ask. */
#include "os/pages.h"

#include "os/windows/win32.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): other systems change the memory's pages */
void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes) {
    (void)memory, (void)bytes;
}

PageInfo os_pages_at(const uint8_t *memory) {
    (void)memory;
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return (PageInfo){.small_bytes = system.dwPageSize, .huge_bytes = GetLargePageMinimum(), .huge_share = 0};
}
