/* Child processes that run this same program, joined to it by a byte stream. */
#pragma once

#include "util/error.h"

typedef struct Child Child;

/* Receives whatever a child, or a driver inside it, prints. */
typedef void (*LogSink)(const char *text, size_t length);

/* The child holds none of the caller's streams, so abandoning it blocks nobody. `log` may be NULL. */
Child *os_start_child(const char *flag, const char *value, LogSink log, Error *error);

bool os_child_write(Child *child, const void *data, size_t size);

#define CHILD_ENDED (-1)

/* Waits up to `seconds`. Returns the bytes read, which may be none, or CHILD_ENDED. */
int64_t os_child_read(Child *child, void *data, size_t size, double seconds);

/* Tells the child that no more is coming, without waiting for it. */
void os_dismiss_child(Child *child);
/* Closes the stream, allows `seconds` for the child to leave, kills it otherwise, and frees `child`.
 * Says how it ended. */
Label os_end_child(Child *child, double seconds);

/* The child's side. It leaves interrupts to its parent and dies with it. */
void os_become_child(void);
bool os_parent_write(const void *data, size_t size);
bool os_parent_read(void *data, size_t size);
