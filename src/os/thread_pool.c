#include "os/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    ThreadPool *pool;
    uint32_t index;
    pthread_t thread;
    sem_t wake;
} Member;

struct ThreadPool {
    Member **helpers; /* members from 1 on */
    size_t helper_count;
    ThreadPoolTask task; /* NULL tells helpers to leave */
    void *context;
    uint32_t running;
    atomic_uint arrivals;
    sem_t finished;
    atomic_bool locked;
};

static void take(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *serve(void *argument) {
    Member *const member = argument;
    ThreadPool *const pool = member->pool;
    for (take(&member->wake); pool->task != NULL; take(&member->wake)) {
        pool->task(pool->context, member->index);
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
    for (size_t i = 0; i < pool->helper_count; i++) {
        sem_post(&pool->helpers[i]->wake);
    }
    for (size_t i = 0; i < pool->helper_count; i++) {
        pthread_join(pool->helpers[i]->thread, NULL);
        free(pool->helpers[i]);
    }
    free(pool->helpers);
    free(pool);
}

uint32_t thread_pool_grow(ThreadPool *pool, uint32_t count) {
    while (pool->helper_count + 1 < count) {
        Member *const member = allocate(1, sizeof *member);
        member->pool = pool;
        member->index = (uint32_t)pool->helper_count + 1;
        sem_init(&member->wake, 0, 0);
        if (pthread_create(&member->thread, NULL, serve, member) != 0) {
            free(member);
            return (uint32_t)pool->helper_count + 1;
        }
        *APPEND(pool->helpers, pool->helper_count) = member;
    }
    return count;
}

void thread_pool_run(ThreadPool *pool, uint32_t count, ThreadPoolTask task, void *context) {
    pool->task = task;
    pool->context = context;
    pool->running = count;
    pool->arrivals = 0;
    for (uint32_t i = 1; i < count; i++) {
        sem_post(&pool->helpers[i - 1]->wake);
    }
    task(context, 0);
    for (uint32_t i = 1; i < count; i++) {
        take(&pool->finished);
    }
}

void thread_pool_barrier(ThreadPool *pool) {
    const uint64_t everyone = round_up(++pool->arrivals, pool->running);
    while (pool->arrivals < everyone) {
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
