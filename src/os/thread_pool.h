/* A pool of threads that run one function side by side, and lone threads that nobody waits for. */
#pragma once

#include "util/util.h"

typedef struct ThreadPool ThreadPool;
typedef void (*ThreadPoolTask)(void *context, uint32_t index);

ThreadPool *thread_pool_create(void);
void thread_pool_destroy(ThreadPool *pool);

/* Grows the pool to `count` threads, the caller included. Returns `count`, or fewer if the system refuses. */
uint32_t thread_pool_grow(ThreadPool *pool, uint32_t count);

/* Runs `task` for each index below `count`, and waits for all of them. An index always runs on the same
 * thread, and 0 on the caller. The pool must have been grown to `count`. */
void thread_pool_run(ThreadPool *pool, uint32_t count, ThreadPoolTask task, void *context);

/* Within a task: spins until all its threads have arrived, so that they leave together. */
void thread_pool_barrier(ThreadPool *pool);

/* Within a task: the one lock of the pool. It spins, since waking a thread takes longer than any holder keeps
 * it. */
void thread_pool_lock(ThreadPool *pool);
void thread_pool_unlock(ThreadPool *pool);

/* False if the system has no thread to spare. */
bool os_run_detached(void *(*run)(void *context), void *context);
