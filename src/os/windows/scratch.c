#include "os/scratch.h"

#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>
#include <winioctl.h>

/* mingw-w64 10 lacks these. */
#ifndef ERROR_DEVICE_HARDWARE_ERROR
#define ERROR_DEVICE_HARDWARE_ERROR 483
#endif
#ifndef ERROR_DISK_QUOTA_EXCEEDED
#define ERROR_DISK_QUOTA_EXCEEDED 1295
#endif

struct Scratch {
    HANDLE file;
    bool is_direct;
    bool is_remote;
    WideText directory;
    WideText mount; /* the root of its volume, or empty */
};

bool os_temporary_directory(uint32_t index, char directory[PATH_BYTES]) {
    WideText wide = {{0}};
    GetTempPathW(COUNT_OF(wide.text), wide.text);
    narrow(wide.text, directory, PATH_BYTES);
    return index == 0;
}

static bool cannot(const char *action, Error *error) {
    const DWORD code = GetLastError();
    const bool is_full = code == ERROR_DISK_FULL || code == ERROR_HANDLE_DISK_FULL ||
                         code == ERROR_DISK_QUOTA_EXCEEDED || code == ERROR_FILE_TOO_LARGE;
    const bool is_fault = code == ERROR_CRC || code == ERROR_IO_DEVICE || code == ERROR_DEVICE_HARDWARE_ERROR;
    const Cause cause = is_full ? CAUSE_NO_ROOM : is_fault ? CAUSE_FAILED : CAUSE_UNSUPPORTED;
    return FAIL(error, cause, "cannot %s a scratch file: %s", action, describe_failure(code).text);
}

static HANDLE create_deleted_on_close(const char *directory, DWORD flags) {
    /* "C:" is that drive's current directory, and "C:\" its root. */
    const char *const separator = os_file_name(directory)[0] == '\0' ? "" : "\\";
    char path[PATH_BYTES];
    os_format_path(path, "%s%s%s", directory, separator, unique_file_name().text);
    return CreateFileW(widen(path).text, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_NEW,
                       FILE_FLAG_DELETE_ON_CLOSE | flags, NULL);
}

Scratch *os_scratch_create(const char *directory, Error *error) {
    Scratch scratch = {.directory = widen(directory), .is_direct = true};
    const DWORD attributes = GetFileAttributesW(scratch.directory.text);
    if (attributes == INVALID_FILE_ATTRIBUTES) {
        cannot("create", error);
        return NULL;
    }
    if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
        return FAIL_NULL(error, CAUSE_UNSUPPORTED, "it is a file or a device, not a directory");
    }
    scratch.file = create_deleted_on_close(directory, FILE_FLAG_NO_BUFFERING);
    if (scratch.file == INVALID_HANDLE_VALUE && GetLastError() == ERROR_INVALID_PARAMETER) {
        scratch.is_direct = false;
        scratch.file = create_deleted_on_close(directory, 0);
    }
    if (scratch.file == INVALID_HANDLE_VALUE) {
        cannot("create", error);
        return NULL;
    }
    if (!GetVolumePathNameW(scratch.directory.text, scratch.mount.text, COUNT_OF(scratch.mount.text))) {
        scratch.mount.text[0] = L'\0';
    }
    scratch.is_remote = GetDriveTypeW(scratch.mount.text) == DRIVE_REMOTE;
    return memcpy(allocate(1, sizeof scratch), &scratch, sizeof scratch);
}

void os_scratch_close(Scratch *scratch) {
    CloseHandle(scratch->file);
    free(scratch);
}

static Label drive_model(const wchar_t *mount) {
    wchar_t name[MAX_PATH];
    if (!GetVolumeNameForVolumeMountPointW(mount, name, COUNT_OF(name))) {
        return (Label){{0}};
    }
    /* Without its last backslash the name means the device. The query needs no read or write access. */
    name[wcslen(name) - 1] = L'\0';
    HANDLE device = CreateFileW(name, 0, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (device == INVALID_HANDLE_VALUE) {
        return (Label){{0}};
    }
    STORAGE_PROPERTY_QUERY query = {.PropertyId = StorageDeviceProperty, .QueryType = PropertyStandardQuery};
    union {
        char bytes[KIB];
        STORAGE_DEVICE_DESCRIPTOR head;
    } answer = {{0}};
    DWORD length = 0;
    const bool ok = DeviceIoControl(device, IOCTL_STORAGE_QUERY_PROPERTY, &query, sizeof query, &answer,
                                    sizeof answer - 1, &length, NULL);
    CloseHandle(device);
    const DWORD at = answer.head.ProductIdOffset;
    return trimmed_label(ok && at > 0 && at < length ? answer.bytes + at : "");
}

Volume os_scratch_volume(const Scratch *scratch) {
    Volume volume = {.device = narrow_label(scratch->mount.text),
                     .model = drive_model(scratch->mount.text),
                     .is_remote = scratch->is_remote,
                     .is_memory = GetDriveTypeW(scratch->mount.text) == DRIVE_RAMDISK};
    wchar_t type[MAX_PATH + 1];
    if (GetVolumeInformationByHandleW(scratch->file, NULL, 0, NULL, NULL, NULL, type, COUNT_OF(type))) {
        volume.file_system = narrow_label(type);
    }
    return volume;
}

uint64_t os_scratch_free_bytes(const Scratch *scratch) {
    ULARGE_INTEGER bytes;
    const bool ok = GetDiskFreeSpaceExW(scratch->directory.text, &bytes, NULL, NULL) ||
                    GetDiskFreeSpaceExW(scratch->mount.text, &bytes, NULL, NULL);
    return ok ? bytes.QuadPart : UINT64_MAX;
}

uint64_t os_file_size_limit(void) {
    return UINT64_MAX;
}

bool os_scratch_access(Scratch *scratch, ScratchAccess access, uint64_t offset, uint8_t *data, size_t size,
                       Error *error) {
    OVERLAPPED at = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD moved = 0;
    if (access == ACCESS_READ) {
        if (!ReadFile(scratch->file, data, (DWORD)size, &moved, &at) && GetLastError() != ERROR_HANDLE_EOF) {
            return cannot("read", error);
        }
        return moved == size || FAIL(error, CAUSE_CORRUPT, "part of the scratch file is missing");
    }
    if (!WriteFile(scratch->file, data, (DWORD)size, &moved, &at)) {
        return cannot("write", error);
    }
    if (moved != size) {
        return FAIL(error, CAUSE_NO_ROOM, "the scratch file takes no more data");
    }
    /* FILE_FLAG_WRITE_THROUGH is not enough: many SATA drives answer it from their cache. */
    return access != ACCESS_DURABLE_WRITE || os_scratch_sync(scratch, error);
}

bool os_scratch_sync(Scratch *scratch, Error *error) {
    return FlushFileBuffers(scratch->file) || cannot("sync", error);
}

const char *os_scratch_sync_method(const Scratch *scratch) {
    (void)scratch;
    return "FlushFileBuffers";
}

DirectIo os_scratch_direct_io(const Scratch *scratch, uint64_t bytes) {
    (void)bytes;
    if (!scratch->is_direct) {
        return DIRECT_IO_REFUSED;
    }
    /* Direct I/O refuses a read of one unaligned byte, so success means that a cache or a server answered. */
    OVERLAPPED at = {.Offset = 1};
    uint8_t byte = 0;
    DWORD moved = 0;
    return !scratch->is_remote && ReadFile(scratch->file, &byte, 1, &moved, &at) ? DIRECT_IO_IGNORED
                                                                                 : DIRECT_IO_WORKS;
}

uint8_t *os_scratch_map_persistent(Scratch *scratch, uint64_t bytes, Error *error) {
    (void)scratch;
    (void)bytes;
    return FAIL_NULL(error, CAUSE_UNSUPPORTED,
                     "persistent memory is measured only on Linux, which has MAP_SYNC");
}
