/* The kernel's messages in a saved log, from dmesg, journalctl or syslog, whatever stands before each. */
#pragma once

#include "import/importer.h"

typedef struct KernelLines KernelLines;

/* One for each file. */
KernelLines *kernel_lines_new(Importer *importer);
/* Reads the next part of the file, as plain text that starts at `line`. Returns the line at its end. */
uint64_t kernel_lines_read(KernelLines *lines, const char *text, uint64_t line);
/* Adds what was found to the report, and frees the reader. */
void kernel_lines_finish(KernelLines *lines);

/* The length of the text up to the end of its last whole line that starts with a log's time; 0 if there is
 * none. */
size_t end_of_last_log_line(const char *text, size_t length);
/* Empties such lines. Returns the bytes in the other lines. */
size_t blank_log_lines(char *text);
