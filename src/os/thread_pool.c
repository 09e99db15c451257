#include "os/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    ThreadPool *pool;
    uint32_t index;
    pthread_t handle;
    sem_t wake;
} PoolThread;

struct ThreadPool {
    PoolThread **threads; /* from index 1 on: index 0 is the caller */
    size_t thread_count;
    ThreadPoolTask task; /* NULL tells the threads to exit */
    void *context;
    uint32_t running;
    atomic_uint arrivals;
    sem_t finished;
    atomic_bool locked;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *run_tasks(void *argument) {
    PoolThread *const thread = argument;
    ThreadPool *const pool = thread->pool;
    for (wait_for(&thread->wake); pool->task != NULL; wait_for(&thread->wake)) {
        pool->task(pool->context, thread->index);
        sem_post(&pool->finished);
    }
    return NULL;
}

ThreadPool *thread_pool_create(void) {
    ThreadPool *const pool = allocate(1, sizeof *pool);
    sem_init(&pool->finished, 0, 0);
    return pool;
}

void thread_pool_destroy(ThreadPool *pool) {
    pool->task = NULL;
    FOR_EACH(thread, pool->threads, pool->thread_count) {
        sem_post(&(*thread)->wake);
        pthread_join((*thread)->handle, NULL);
        free(*thread);
    }
    free(pool->threads);
    free(pool);
}

uint32_t thread_pool_grow(ThreadPool *pool, uint32_t count) {
    while (pool->thread_count + 1 < count) {
        PoolThread *const thread = allocate(1, sizeof *thread);
        thread->pool = pool;
        thread->index = (uint32_t)pool->thread_count + 1;
        sem_init(&thread->wake, 0, 0);
        if (pthread_create(&thread->handle, NULL, run_tasks, thread) != 0) {
            free(thread);
            return (uint32_t)pool->thread_count + 1;
        }
        *APPEND(pool->threads, pool->thread_count) = thread;
    }
    return count;
}

void thread_pool_run(ThreadPool *pool, uint32_t count, ThreadPoolTask task, void *context) {
    pool->task = task;
    pool->context = context;
    pool->running = count;
    pool->arrivals = 0;
    for (uint32_t i = 1; i < count; i++) {
        sem_post(&pool->threads[i - 1]->wake);
    }
    task(context, 0);
    for (uint32_t i = 1; i < count; i++) {
        wait_for(&pool->finished);
    }
}

void thread_pool_barrier(ThreadPool *pool) {
    const uint64_t target = round_up(++pool->arrivals, pool->running);
    while (pool->arrivals < target) {
        sched_yield();
    }
}

void thread_pool_lock(ThreadPool *pool) {
    while (atomic_exchange(&pool->locked, true)) {
        sched_yield();
    }
}

void thread_pool_unlock(ThreadPool *pool) {
    pool->locked = false;
}

/* Detached from the start: on Windows, pthread_detach races with a thread that is just ending. */
bool os_run_detached(void *(*run)(void *context), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    const bool started = pthread_create(&thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
