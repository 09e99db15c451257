/* Clocks, libraries, memory and signals. */
#ifndef BUSMETER_OS_SYSTEM_H
#define BUSMETER_OS_SYSTEM_H

#include "base/error.h"

/* Before anything else. */
void os_init(void);

/* Seconds on a clock that never steps. */
double os_now(void);
void os_sleep(double seconds);
/* In a loop that polls: lets another thread have the core, if one is waiting for it. */
void os_yield(void);

void os_unset_variable(const char *name);
void os_host_name(char *name, size_t size);

/* Whether GPUs here can have Windows' locally unique identifiers. */
bool os_has_luids(void);

typedef void (*AnyFunction)(void);
void *os_load_library(const char *name, Error *error);
AnyFunction os_find_function(void *library, const char *name);

#define HUGE_PAGE_BYTES (2 * MIB)

/* Untouched memory aligned to a huge page, or NULL. */
uint8_t *os_map_memory(uint64_t bytes, bool huge_pages);
void os_unmap_memory(uint8_t *memory, uint64_t bytes);

/* What can be taken without swapping or passing a container's limit. */
uint64_t os_free_memory(void);

/* From now on an interrupt is noted instead of ending the program; another Ctrl-C, later, ends it. */
void os_catch_interrupts(void);
bool os_interrupted(void);
/* Ends the program by the signal that was noted, if there was one. */
void os_resume_interrupt(void);

typedef enum { CONSOLE_OUTPUT, CONSOLE_ERROR } Console;

/* Columns, or 0 if it is no terminal that can redraw a line. */
uint32_t os_terminal_width(Console console);
bool os_locale_is_utf8(void);
/* Whether standard output is a pipe whose reader has left. */
bool os_output_is_abandoned(void);

#endif
