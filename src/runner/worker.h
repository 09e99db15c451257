/* The worker process: the only place where a driver is loaded. */
#pragma once

/* Serves the named source until the parent hangs up. Returns the process's exit code. */
int worker_main(const char *name);
