/* Clocks, host facts, libraries, memory, signals and the terminal. */
#pragma once

#include "util/error.h"

/* Call first. On Windows, replaces main's arguments with UTF-8 ones. */
void os_init(int *count, char ***arguments);

/* Seconds on a clock that never steps. */
double os_now(void);
void os_sleep(double seconds);
/* For polling loops: gives the core to another thread, if one is waiting. */
void os_yield(void);

/* Running counts of what has taken a CPU away from the calling thread. A field is zero where the system does
 * not count it. */
typedef struct {
    uint64_t switches;     /* involuntary context switches of this thread */
    double stolen_seconds; /* taken from `cpu` by a hypervisor, in steps of 10 ms */
} Interference;

Interference os_interference(int32_t cpu);

void os_set_variable(const char *name, const char *value);
void os_unset_variable(const char *name);
uint32_t os_process_id(void);
/* That this process may run on; at least 1. */
uint32_t os_cpu_count(void);
/* Never cut, since DNS allows only 253 bytes. */
LongLabel os_own_host_name(void);
/* The same, unless BUSMETER_HOST_NAME gives the name of the node that a container runs on. */
LongLabel os_host_name(void);

/* The facts that hwloc omits or gets wrong on this system. The other fields are empty or zero. */
typedef struct {
    Label kernel, cpu_model, vendor, product, board, bios;
    uint64_t memory_bytes; /* the total; set where hwloc reports a node's free memory as its size */
} HostFacts;

HostFacts os_host_facts(void);

/* False if the machine has no battery or will not say; otherwise sets whether it is running on it. */
bool os_read_power_source(bool *on_battery);

#ifdef _WIN32
#define OS_HAS_UNIX_TREE false
#else
/* Whether there are /sys, /etc and /usr. Windows would take those for folders on the current drive. */
#define OS_HAS_UNIX_TREE true
#endif

/* Whether a thread's memory can be bound separately from its CPUs. If not, hwloc binds the CPUs when asked to
 * bind memory. */
#define OS_HAS_MEMORY_POLICIES OS_HAS_UNIX_TREE

/* Whether GPUs here can have Windows' locally unique identifiers. */
bool os_has_luids(void);

extern const char os_cuda_library[], os_nvml_library[];

typedef void (*AnyFunction)(void);
/* On Windows, searches only the system's and the drivers' directories. */
void *os_load_library(const char *name, Error *error);
AnyFunction os_find_function(void *library, const char *name);

#define HUGE_PAGE_BYTES (2 * MIB)

/* Returns untouched memory aligned to a huge page, or NULL. A system without memory policies needs the NUMA
 * `node` here; a negative one means any. */
uint8_t *os_map_memory(uint64_t bytes, bool huge_pages, int32_t node);
/* Maps one piece of memory again and again, to cover `bytes`. Fails only with CAUSE_UNSUPPORTED. */
uint8_t *os_map_aliased(uint64_t bytes, uint64_t piece_bytes, Error *error);
void os_unmap_memory(uint8_t *memory, uint64_t bytes);

typedef struct {
    uint64_t small_bytes, huge_bytes;
    double huge_share; /* of the touched memory; NAN if the system will not say */
} PageInfo;

/* Call before touching the memory: some systems use huge pages without being asked. */
void os_forbid_huge_pages(uint8_t *memory, uint64_t bytes);

PageInfo os_pages_at(const uint8_t *memory);

/* The bytes that can be allocated without swapping or exceeding a container's limit. */
uint64_t os_free_memory(void);

/* After this call an interrupt is recorded instead of ending the program. A later Ctrl-C still ends it. */
void os_catch_interrupts(void);
bool os_interrupted(void);
/* Ends the program by the signal that was recorded, if there was one. */
void os_resume_interrupt(void);

typedef enum { CONSOLE_OUTPUT, CONSOLE_ERROR } Console;

/* The terminal's columns, or 0 if the stream is not a terminal that can redraw a line. */
uint32_t os_terminal_width(Console console);
bool os_locale_is_utf8(void);
/* Whether standard input is a file or a pipe that holds unread data now. It reads none, and waits for none.
 */
bool os_input_has_data(void);
/* Whether standard output is a pipe whose reader has left. */
bool os_output_is_abandoned(void);
/* Call straight after a failed write: whether it failed because the pipe's reader had left. */
bool os_write_found_no_reader(void);
/* Makes standard output flush at the end of each line, or sooner. */
void os_send_lines_at_once(void);

/* Converts UTF-16 with a byte order mark to UTF-8, which the caller frees. Updates `length`. */
char *os_decode_utf16(const char *text, size_t *length, Error *error);
