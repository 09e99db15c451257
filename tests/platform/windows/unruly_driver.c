/* Stands in for any driver's library. Once loaded, it makes the file that DRIVER_MARK names, and then does
 * what DRIVER_FAULT says: hang, crash, chatter, or nothing. */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* More than the worker's log pipe holds. */
#define CHATTER_LINES 8000

static void chatter(void) {
    static const char line[] = "the driver has something to say about all this\n";
    DWORD written = 0;
    for (int i = 0; i < CHATTER_LINES; i++) {
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), line, sizeof line - 1, &written, NULL);
    }
}

/* The first call that busmeter makes to NVML. A crash while loading would only fail the load. */
__declspec(dllexport) int nvmlInit_v2(void);
int nvmlInit_v2(void) {
    const char *const fault = getenv("DRIVER_FAULT");
    if (fault != NULL && strcmp(fault, "crash") == 0) {
        RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
    }
    return 9; /* NVML_ERROR_DRIVER_NOT_LOADED */
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved);
BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
    (void)library, (void)reserved;
    const char *const mark = getenv("DRIVER_MARK");
    const char *const fault = getenv("DRIVER_FAULT");
    if (reason != DLL_PROCESS_ATTACH) {
        return TRUE;
    }
    if (mark != NULL) {
        CloseHandle(CreateFileA(mark, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL));
    }
    if (fault != NULL && strcmp(fault, "hang") == 0) {
        Sleep(INFINITE);
    }
    if (fault != NULL && strcmp(fault, "chatter") == 0) {
        chatter();
    }
    return TRUE;
}
