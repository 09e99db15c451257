/* Clocks, libraries, memory and signals. */
#pragma once

#include "util/error.h"

/* Before anything else. Takes main's arguments, and leaves them in UTF-8 where the system has its own form.
 */
void os_init(int *count, char ***arguments);

/* Seconds on a clock that never steps. */
double os_now(void);
void os_sleep(double seconds);
/* In a loop that polls: lets another thread have the core, if one is waiting for it. */
void os_yield(void);

void os_unset_variable(const char *name);
void os_host_name(char *name, size_t size);

/* What hwloc would leave out or get wrong on this system. The rest is empty or zero. */
typedef struct {
    Label kernel, cpu_model, vendor, product, board, bios;
    uint64_t memory_bytes; /* in all; where this is set, hwloc gives a node's free memory as its size */
} HostFacts;

HostFacts os_host_facts(void);

/* Whether there are /sys, /etc and /usr. Windows would take those for folders on the current drive. */
bool os_has_unix_tree(void);

/* Whether a thread's memory can be bound apart from its CPUs. hwloc passes off the one as the other if not.
 */
bool os_has_memory_policies(void);

/* Whether GPUs here can have Windows' locally unique identifiers. */
bool os_has_luids(void);

extern const char os_cuda_library[], os_nvml_library[];

typedef void (*AnyFunction)(void);
/* On Windows, only from where the system and its drivers keep theirs. */
void *os_load_library(const char *name, Error *error);
AnyFunction os_find_function(void *library, const char *name);

#define HUGE_PAGE_BYTES (2 * MIB)

/* Untouched memory aligned to a huge page, or NULL. A system without memory policies has to be told the NUMA
 * node now; a negative one is any. */
uint8_t *os_map_memory(uint64_t bytes, bool huge_pages, int32_t node);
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
/* Straight after a write has failed: whether that is why. */
bool os_write_found_no_reader(void);
/* From now on a line on standard output leaves no later than its end. */
void os_send_lines_at_once(void);

/* From UTF-16 that starts with a byte order mark to UTF-8, which the caller frees. Updates `length`. */
char *os_decode_utf16(const char *text, size_t *length, Error *error);
