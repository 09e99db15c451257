/* The worker process: the only place where a driver is loaded. */
#ifndef BUSMETER_RUN_WORKER_H
#define BUSMETER_RUN_WORKER_H

/* Serves the named source until the parent hangs up. Returns the process's exit code. */
int worker_main(const char *name);

#endif
