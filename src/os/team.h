/* A pool of threads that run one function side by side. */
#ifndef BUSMETER_OS_TEAM_H
#define BUSMETER_OS_TEAM_H

#include "base/base.h"

typedef struct Team Team;
typedef void (*TeamTask)(void *context, uint32_t member);

Team *team_create(void);
void team_destroy(Team *team);

/* Grows the team to `count` members if the system allows. Returns how many of them there are. */
uint32_t team_recruit(Team *team, uint32_t count);

/* Runs members 0 to count - 1, each always on the same thread, and waits for them. Member 0 is the caller.
 * They must have been recruited. */
void team_run(Team *team, uint32_t count, TeamTask task, void *context);

/* Within a task: waits until all its members are here, spinning, so that they leave together. */
void team_line_up(Team *team);

/* Within a task: one lock for all members. It spins: waking a sleeper takes longer than any holder keeps it.
 */
void team_lock(Team *team);
void team_unlock(Team *team);

#endif
