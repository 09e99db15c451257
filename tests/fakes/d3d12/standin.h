/* What both stand-in libraries share: the machine's description, the log, and COM objects. */
#pragma once

#define COBJMACROS
#include <windows.h>

#include <directx/d3d12.h>
#include <dxgi1_4.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { ADAPTER_MAX = 8, NODE_MAX = 4, FAULT_MAX = 8, NAME_MAX_BYTES = 128, INTERFACE_MAX = 6 };
/* The ends of a copy are nodes, numbered through all adapters, or the host. */
enum { END_HOST = -1, END_ANY = -2 };

typedef enum { ENGINE_DIRECT, ENGINE_COMPUTE, ENGINE_COPY, ENGINE_COUNT } Engine;
typedef enum { PATH_UP, PATH_DOWN, PATH_LOCAL, PATH_HOST, PATH_PEER, PATH_COUNT } Path;
typedef enum { FAULT_CORRUPT, FAULT_DROP, FAULT_REMOVED, FAULT_HANG, FAULT_NONE } FaultKind;

/* The plain ints are what json_unpack writes. */
typedef struct {
    char name[NAME_MAX_BYTES];
    long long luid, memory, budget;
    int vendor, nodes, first_node, tier;
    int software, supports_d3d12, broken, uma, shares_heaps, copy_timestamps;
    double copy_us;
    double rates[PATH_COUNT][ENGINE_COUNT];
} AdapterFacts;

typedef struct {
    FaultKind kind;
    int from, to;
} Fault;

typedef struct {
    AdapterFacts adapters[ADAPTER_MAX];
    Fault faults[FAULT_MAX];
    size_t adapter_count, fault_count;
} Description;

extern const char *const path_names[PATH_COUNT];

/* Call it with the lock held. */
const Description *description(void);

void log_line(const char *format, ...) __attribute__((format(__MINGW_PRINTF_FORMAT, 1, 2)));

/* Logs `broken` unless the rule holds, and says whether it does. */
bool rule(bool holds, const char *broken);

/* One lock covers a library, from here to the end of the block. */
#define LOCKED() const bool locked __attribute__((cleanup(unlock), unused)) = lock()
bool lock(void);
void unlock(const bool *locked);

typedef struct Object Object;

typedef struct {
    const char *name;
    size_t bytes;
    void *methods; /* IUnknown's are filled in, and any other that is left out is a violation to call */
    size_t methods_bytes;
    const IID *interfaces[INTERFACE_MAX];
    void (*destroy)(void *object);
} Class;

/* Its storage is never freed, so that a use after the last Release is reported. */
struct Object {
    void *methods;
    const Class *class;
    Object *parent; /* kept alive by this one */
    Object *older;
    ULONG references;
    uint32_t in_flight; /* uses by queued work */
};

void *object_create(const Class *class, void *parent);
/* Trades a new object's only reference for the interface asked for. */
HRESULT object_hand_over(void *object, REFIID iid, void **out);
HRESULT STDMETHODCALLTYPE object_query(void *object, REFIID iid, void **out);
bool object_is(const void *object, const Class *class);

/* Each library has one, which is called as it is unloaded. */
void library_unloading(void);

void *resize(void *items, size_t count, size_t item_bytes);
#define APPEND(items, count) ((items) = resize(items, (count) + 1, sizeof *(items)), &(items)[(count)++])
