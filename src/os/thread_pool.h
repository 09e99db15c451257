/* A pool of threads that run one function side by side. */
#pragma once

#include "util/util.h"

typedef struct ThreadPool ThreadPool;
typedef void (*ThreadPoolTask)(void *context, uint32_t member);

ThreadPool *thread_pool_create(void);
void thread_pool_destroy(ThreadPool *pool);

/* Grows the team to `count` members if the system allows. Returns how many of them there are. */
uint32_t thread_pool_grow(ThreadPool *pool, uint32_t count);

/* Runs members 0 to count - 1, each always on the same thread, and waits for them. Member 0 is the caller.
 * They must have been recruited. */
void thread_pool_run(ThreadPool *pool, uint32_t count, ThreadPoolTask task, void *context);

/* Within a task: waits until all its members are here, spinning, so that they leave together. */
void thread_pool_barrier(ThreadPool *pool);

/* Within a task: one lock for all members. It spins: waking a sleeper takes longer than any holder keeps it.
 */
void thread_pool_lock(ThreadPool *pool);
void thread_pool_unlock(ThreadPool *pool);
