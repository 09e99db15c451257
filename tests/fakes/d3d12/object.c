/* IUnknown for every class, and the search for leaks. */
#define INITGUID
#include "standin.h"

#include <stdlib.h>

typedef void (*Method)(void);

static CRITICAL_SECTION library_lock;
static Object *newest;

bool lock(void) {
    EnterCriticalSection(&library_lock);
    return true;
}

void unlock(const bool *locked) {
    (void)locked;
    LeaveCriticalSection(&library_lock);
}

void *resize(void *items, size_t count, size_t item_bytes) {
    void *const resized = realloc(items, count * item_bytes);
    if (resized == NULL) {
        abort();
    }
    return resized;
}

bool object_is(const void *object, const Class *class) {
    const Object *const self = object;
    return rule(self != NULL && self->class == class, "an argument is null or of the wrong type") &&
           rule(self->references > 0, "an object is used after its last Release");
}

static ULONG STDMETHODCALLTYPE add_reference(Object *self) {
    LOCKED();
    return object_is(self, self->class) ? ++self->references : 0;
}

static ULONG STDMETHODCALLTYPE release(Object *self) {
    LOCKED();
    if (!object_is(self, self->class)) {
        return 0;
    }
    for (Object *object = self; object != NULL && --object->references == 0; object = object->parent) {
        if (object->in_flight > 0) {
            log_line("violation a %s is released while queued work uses it", object->class->name);
        } else if (object->class->destroy != NULL) {
            object->class->destroy(object);
        }
    }
    return self->references;
}

HRESULT STDMETHODCALLTYPE object_query(void *object, REFIID iid, void **out) {
    Object *const self = object;
    bool known = IsEqualIID(iid, &IID_IUnknown);
    for (size_t i = 0; i < INTERFACE_MAX && self->class->interfaces[i] != NULL; i++) {
        known = known || IsEqualIID(iid, self->class->interfaces[i]);
    }
    *out = known && add_reference(self) > 0 ? self : NULL;
    return *out != NULL ? S_OK : E_NOINTERFACE;
}

static HRESULT STDMETHODCALLTYPE missing_method(const Object *self) {
    log_line("violation the stand-in lacks a method that was called on a %s", self->class->name);
    return E_NOTIMPL;
}

void *object_create(const Class *class, void *parent) {
    LOCKED();
    Method *const methods = class->methods;
    const Method unknown[] = {(Method)object_query, (Method)add_reference, (Method)release};
    for (size_t i = 0; i < class->methods_bytes / sizeof *methods; i++) {
        if (methods[i] == NULL) {
            methods[i] = i < ARRAYSIZE(unknown) ? unknown[i] : (Method)missing_method;
        }
    }
    Object *const self = memset(resize(NULL, 1, class->bytes), 0, class->bytes);
    *self = (Object){.methods = methods, .class = class, .parent = parent, .older = newest, .references = 1};
    if (parent != NULL) {
        add_reference(parent);
    }
    newest = self;
    return self;
}

HRESULT object_hand_over(void *object, REFIID iid, void **out) {
    const HRESULT result = out != NULL ? object_query(object, iid, out) : S_FALSE;
    release(object);
    return result;
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved);
BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void *reserved) {
    (void)library;
    (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        InitializeCriticalSection(&library_lock);
    } else if (reason == DLL_PROCESS_DETACH) {
        for (const Object *object = newest; object != NULL; object = object->older) {
            if (object->references > 0) {
                log_line("leak %s", object->class->name);
            }
        }
        library_unloading();
    }
    return TRUE;
}
