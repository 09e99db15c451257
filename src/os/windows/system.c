#include "os/system.h"

#include "os/windows/win32.h"

#include <shellapi.h>
#include <shlobj.h>
#include <stdlib.h>
#include <string.h>

/* Another thread may take a free address range before it is claimed, but hardly this many times in a row. */
#define MAP_ATTEMPTS 16

const char os_cuda_library[] = "nvcuda.dll";
const char os_nvml_library[] = "nvml.dll";

/* main's arguments have been through the code page, which loses most of Unicode. */
static void read_arguments(int *count, char ***arguments) {
    wchar_t **const wide = CommandLineToArgvW(GetCommandLineW(), count);
    if (wide == NULL) {
        abort(); /* out of memory */
    }
    *arguments = allocate((size_t)*count + 1, sizeof **arguments);
    for (int i = 0; i < *count; i++) {
        const size_t size = 3 * wcslen(wide[i]) + 1;
        (*arguments)[i] = allocate(size, 1);
        narrow(wide[i], (*arguments)[i], size);
    }
    LocalFree(wide);
}

void os_init(int *count, char ***arguments) {
    /* This also restricts volk and hwloc, which load libraries by their bare names. */
    SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
    /* Error dialogs would wait for a click. Workers inherit this mode. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    read_arguments(count, arguments);
    console_init();
}

double os_now(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

void os_sleep(double seconds) {
    Sleep((DWORD)(seconds * 1000));
}

void os_yield(void) {
    SwitchToThread();
}

void os_set_variable(const char *name, const char *value) {
    _putenv_s(name, value);
}

uint32_t os_cpu_count(void) {
    return MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

uint32_t os_process_id(void) {
    return GetCurrentProcessId();
}

void os_unset_variable(const char *name) {
    _putenv(label("%s=", name).text);
}

LongLabel os_own_host_name(void) {
    wchar_t wide[256];
    DWORD length = COUNT_OF(wide);
    LongLabel name;
    narrow(GetComputerNameExW(ComputerNameDnsHostname, wide, &length) ? wide : L"unknown", name.text,
           sizeof name.text);
    return name;
}

static Label read_registry(const wchar_t *key, const wchar_t *name) {
    wchar_t wide[KIB];
    DWORD bytes = sizeof wide;
    const bool ok =
        RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, wide, &bytes) == ERROR_SUCCESS;
    return narrow_label(ok ? wide + wcsspn(wide, L" ") : L"");
}

static MEMORYSTATUSEX memory_status(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

HostFacts os_host_facts(void) {
    const wchar_t *const firmware = L"HARDWARE\\DESCRIPTION\\System\\BIOS";
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    GetVersionExW(&version);
    return (HostFacts){
        /* Only the build tells Windows 11 from 10. */
        .kernel = label("%lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
        .cpu_model =
            read_registry(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0", L"ProcessorNameString"),
        .vendor = read_registry(firmware, L"SystemManufacturer"),
        .product = read_registry(firmware, L"SystemProductName"),
        .board = read_registry(firmware, L"BaseBoardProduct"),
        .bios = read_registry(firmware, L"BIOSVersion"),
        .memory_bytes = memory_status().ullTotalPhys};
}

bool os_read_power_source(bool *on_battery) {
    SYSTEM_POWER_STATUS power;
    const bool known = GetSystemPowerStatus(&power) && power.ACLineStatus != AC_LINE_UNKNOWN &&
                       (power.BatteryFlag & BATTERY_FLAG_NO_BATTERY) == 0;
    *on_battery = known && power.ACLineStatus == AC_LINE_OFFLINE;
    return known;
}

bool os_has_luids(void) {
    return true;
}

/* Older drivers keep NVML under Program Files instead of System32. */
static HMODULE load_old_nvml(void) {
    wchar_t path[2 * MAX_PATH];
    if (FAILED(SHGetFolderPathW(NULL, CSIDL_PROGRAM_FILES, NULL, SHGFP_TYPE_CURRENT, path))) {
        return NULL;
    }
    wcscat(path, L"\\NVIDIA Corporation\\NVSMI\\nvml.dll");
    return LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
}

void *os_load_library(const char *name, Error *error) {
    HMODULE library = LoadLibraryExW(widen(name).text, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    const DWORD reason = GetLastError();
    if (library == NULL && strcmp(name, os_nvml_library) == 0) {
        library = load_old_nvml();
    }
    if (library == NULL) {
        error_set(error, CAUSE_UNSUPPORTED, "the driver's library is not installed (%s: %s)", name,
                  describe_failure(reason).text);
    }
    return library;
}

AnyFunction os_find_function(void *library, const char *name) {
    return (AnyFunction)GetProcAddress(library, name);
}

/* Windows cannot release part of a reservation, so an oversized one only finds an aligned address. */
uint8_t *os_map_memory(uint64_t bytes, bool huge_pages, int32_t node) {
    (void)huge_pages; /* large pages need a privilege that no account has by default */
    const uint64_t length = round_up(bytes, HUGE_PAGE_BYTES);
    for (uint32_t attempt = 0; attempt < MAP_ATTEMPTS; attempt++) {
        uint8_t *const room = VirtualAlloc(NULL, length + HUGE_PAGE_BYTES, MEM_RESERVE, PAGE_NOACCESS);
        if (room == NULL) {
            return NULL;
        }
        uint8_t *const aligned = room + (round_up((uintptr_t)room, HUGE_PAGE_BYTES) - (uintptr_t)room);
        VirtualFree(room, 0, MEM_RELEASE);
        uint8_t *const memory =
            VirtualAllocExNuma(GetCurrentProcess(), aligned, length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE,
                               node >= 0 ? (DWORD)node : NUMA_NO_PREFERRED_NODE);
        if (memory != NULL) {
            return memory;
        }
    }
    return NULL;
}

uint8_t *os_map_aliased(uint64_t bytes, uint64_t piece_bytes, Error *error) {
    (void)bytes, (void)piece_bytes;
    return FAIL_NULL(error, CAUSE_UNSUPPORTED, "aliased memory needs Linux");
}

void os_unmap_memory(uint8_t *memory, uint64_t bytes) {
    (void)bytes;
    VirtualFree(memory, 0, MEM_RELEASE);
}

uint64_t os_free_memory(void) {
    const MEMORYSTATUSEX status = memory_status();
    return MIN(status.ullAvailPhys, status.ullAvailPageFile); /* the second is what may still be committed */
}

/* Windows gives large pages only when asked, and os_map_memory does not ask. */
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

/* Windows shows no steal time, and does not tell involuntary switches from others. */
Interference os_interference(int32_t cpu) {
    (void)cpu;
    return (Interference){0};
}
