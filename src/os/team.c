#include "os/team.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    Team *team;
    uint32_t index;
    pthread_t thread;
    sem_t wake;
} Member;

struct Team {
    Member **helpers; /* members from 1 on */
    size_t helper_count;
    TeamTask task; /* NULL tells helpers to leave */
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
    Team *const team = member->team;
    for (take(&member->wake); team->task != NULL; take(&member->wake)) {
        team->task(team->context, member->index);
        sem_post(&team->finished);
    }
    return NULL;
}

Team *team_create(void) {
    Team *const team = allocate(1, sizeof *team);
    sem_init(&team->finished, 0, 0);

    return team;
}

void team_destroy(Team *team) {
    team->task = NULL;
    for (size_t i = 0; i < team->helper_count; i++) {
        sem_post(&team->helpers[i]->wake);
    }
    for (size_t i = 0; i < team->helper_count; i++) {
        pthread_join(team->helpers[i]->thread, NULL);
        free(team->helpers[i]);
    }
    free(team->helpers);
    free(team);
}

uint32_t team_recruit(Team *team, uint32_t count) {
    while (team->helper_count + 1 < count) {
        Member *const member = allocate(1, sizeof *member);
        member->team = team;
        member->index = (uint32_t)team->helper_count + 1;
        sem_init(&member->wake, 0, 0);
        if (pthread_create(&member->thread, NULL, serve, member) != 0) {
            free(member);
            return (uint32_t)team->helper_count + 1;
        }
        *APPEND(team->helpers, team->helper_count) = member;
    }
    return count;
}

void team_run(Team *team, uint32_t count, TeamTask task, void *context) {
    team->task = task;
    team->context = context;
    team->running = count;
    team->arrivals = 0;
    for (uint32_t i = 1; i < count; i++) {
        sem_post(&team->helpers[i - 1]->wake);
    }
    task(context, 0);
    for (uint32_t i = 1; i < count; i++) {
        take(&team->finished);
    }
}

void team_line_up(Team *team) {
    const uint64_t everyone = round_up(++team->arrivals, team->running);
    while (team->arrivals < everyone) {
        sched_yield();
    }
}

void team_lock(Team *team) {
    while (atomic_exchange(&team->locked, true)) {
        sched_yield();
    }
}

void team_unlock(Team *team) {
    team->locked = false;
}
