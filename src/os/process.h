/* Child processes that run this same program, each joined to its parent by a byte stream.
 * One thread of the parent must make all the calls for a child. */
#pragma once

#include "util/error.h"

typedef struct Child Child;

/* Receives whatever a child, or a driver inside it, prints. */
typedef void (*LogSink)(const char *text, size_t length);

/* The child inherits none of the caller's streams, so a stuck child keeps no pipe open. `log` may be NULL. */
Child *os_start_child(const char *flag, const char *value, LogSink log, Error *error);

bool os_child_write(Child *child, const void *data, size_t size);

/* Waits up to `seconds` until any child has bytes to read or has ended, and returns whether one has.
 * Forwards the children's logs meanwhile. On POSIX, an interrupt ends the wait early. */
bool os_wait_for_children(Child *const *children, size_t count, double seconds);

#define CHILD_ENDED (-1)

/* Never waits. Returns the bytes read, 0 if none have arrived, or CHILD_ENDED after the last byte. */
int64_t os_child_read(Child *child, void *data, size_t size);

/* Whether a signal has stopped it. */
bool os_child_is_stopped(const Child *child);

/* Ends the child's input, without waiting for it to exit. Only os_end_child may follow. */
void os_child_close_input(Child *child);

/* A killed process first waits for its driver to clean up. One that takes longer is stuck in the kernel. */
#define CHILD_KILL_SECONDS 3.0

/* Closes the stream, gives the child `seconds` to exit, kills it otherwise, and frees `child`.
 * Returns how the child ended. */
Label os_end_child(Child *child, double seconds);

/* The rest runs in the child. This call makes it leave interrupts to its parent, and die with it. */
void os_become_child(void);
bool os_parent_write(const void *data, size_t size);
/* Waits for exactly `size` bytes. False at the end of the stream. */
bool os_parent_read(void *data, size_t size);
/* Waits up to `seconds` for input or the end of the stream, and returns whether either is there. */
bool os_parent_has_sent(double seconds);
