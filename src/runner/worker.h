/* The worker process: the only place where a driver is loaded. */
#pragma once

/* `busmeter --worker NAME` calls worker_main. */
#define WORKER_FLAG "--worker"

/* Serves the named source until the parent closes the stream. Returns the process's exit code. */
int worker_main(const char *name);
