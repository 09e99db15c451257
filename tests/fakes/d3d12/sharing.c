/* Handles to cross-adapter heaps. Each is a named event, whose name ends when CloseHandle is called. */
#include "device.h"

typedef struct {
    HANDLE handle;
    char name[NAME_MAX_BYTES];
    Memory memory;
} Share;

static Share *shares;
static size_t share_count;

static bool is_open(const Share *share) {
    HANDLE again = OpenEventA(SYNCHRONIZE, FALSE, share->name);
    return again != NULL && CloseHandle(again);
}

HRESULT STDMETHODCALLTYPE create_shared_handle(ID3D12Device *self, ID3D12DeviceChild *child,
                                               const SECURITY_ATTRIBUTES *attributes, DWORD access,
                                               LPCWSTR name, HANDLE *out) {
    LOCKED();
    (void)attributes;
    (void)name;
    const Heap *const heap = (Heap *)child;
    const HRESULT result =
        device_admits(self, object_is(heap, &heap_class) &&
                                rule(access == GENERIC_ALL, "a handle's access is not GENERIC_ALL") &&
                                rule(device_of(heap) == (Device *)self, "another device's heap is shared") &&
                                rule((heap->memory.desc.Flags & D3D12_HEAP_FLAG_SHARED_CROSS_ADAPTER) != 0,
                                     "a heap is shared without SHARED_CROSS_ADAPTER"));
    if (FAILED(result) || !device_of(heap)->facts->shares_heaps) {
        return FAILED(result) ? result : E_NOTIMPL;
    }
    Share *const share = APPEND(shares, share_count);
    snprintf(share->name, sizeof share->name, "d3d12-stand-in-%lu-%zu", GetCurrentProcessId(), share_count);
    share->memory = heap->memory;
    *out = share->handle = CreateEventA(NULL, FALSE, FALSE, share->name);
    return S_OK;
}

HRESULT STDMETHODCALLTYPE open_shared_handle(ID3D12Device *self, HANDLE handle, REFIID iid, void **out) {
    LOCKED();
    const Device *const device = (Device *)self;
    const Share *share = NULL;
    for (size_t i = 0; i < share_count; i++) {
        share = shares[i].handle == handle && is_open(&shares[i]) ? &shares[i] : share;
    }
    const HRESULT result = device_admits(self, rule(share != NULL, "a closed or foreign handle is opened"));
    if (share == NULL || FAILED(result)) {
        return result;
    }
    /* An opened heap inherits its node masks, so the adapter must have those nodes. */
    if (!device->facts->shares_heaps ||
        share->memory.desc.Properties.VisibleNodeMask >> device->facts->nodes != 0) {
        return E_INVALIDARG;
    }
    Heap *const heap = object_create(&heap_class, self);
    heap->memory = share->memory;
    log_line("opened heap");
    return object_hand_over(heap, iid, out);
}

void log_open_handles(void) {
    for (size_t i = 0; i < share_count; i++) {
        if (is_open(&shares[i])) {
            log_line("leak handle");
        }
    }
}
