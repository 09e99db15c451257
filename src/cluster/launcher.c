#include "cluster/launcher.h"

#include "model/collective_job.h"
#include "util/host_list.h"

#include <stdlib.h>
#include <string.h>

/* Below torchrun's ports, Kubernetes' node ports, and those that Linux gives to connections. */
#define FIRST_PORT 20000
#define PORT_RANGE 9000
#define TOKEN_MAX_BYTES 200

/* Each member names a variable. */
typedef struct {
    const char *name;
    const char *marker; /* that only this launcher sets */
    const char *task, *tasks, *local_task, *local_tasks;
    const char *node_list; /* of Slurm's, whose first host runs task 0 */
    const char *identity[3];
} Launcher;

/* The innermost comes first: the others run within Slurm's jobs, and scripts export RANK. */
static const Launcher launchers[] = {
    {"torchrun",
     "TORCHELASTIC_RUN_ID",
     "RANK",
     "WORLD_SIZE",
     "LOCAL_RANK",
     "LOCAL_WORLD_SIZE",
     "SLURM_JOB_NODELIST",
     {"TORCHELASTIC_RUN_ID", "MASTER_PORT"}},
    {"mpirun",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     "SLURM_JOB_NODELIST",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"mpiexec",
     "MPI_LOCALRANKID",
     "PMI_RANK",
     "PMI_SIZE",
     "MPI_LOCALRANKID",
     "MPI_LOCALNRANKS",
     "SLURM_JOB_NODELIST",
     {"SLURM_JOB_ID", "PBS_JOBID"}},
    {"RANK and WORLD_SIZE",
     "RANK",
     "RANK",
     "WORLD_SIZE",
     "LOCAL_RANK",
     "LOCAL_WORLD_SIZE",
     "SLURM_JOB_NODELIST",
     {"MASTER_PORT", "SLURM_JOB_ID"}},
    {"srun",
     "SLURM_PROCID",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "SLURM_LOCALID",
     NULL,
     "SLURM_STEP_NODELIST",
     {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMI", "PMI_RANK", "PMI_RANK", "PMI_SIZE", NULL, NULL, NULL, {"PMI_JOBID"}},
};

static const char *variable(const char *name) {
    const char *const value = name != NULL ? getenv(name) : NULL;
    return value != NULL ? value : "";
}

/* -1 unless the variable holds a whole number up to `most`. */
static int32_t number_in(const char *name, uint32_t most) {
    const char *const text = variable(name);
    const bool is_number = text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
    return is_number && strtoull(text, NULL, 10) <= most ? (int32_t)strtoull(text, NULL, 10) : -1;
}

JobLaunch launch_alone(void) {
    return (JobLaunch){.name = "", .tasks = 1, .local_tasks = 1, .node_index = -1};
}

bool parse_rendezvous(const char *text, Address *address, Error *error) {
    const char *const colon = strrchr(text, ':');
    const bool ok = address_parse_server(text, address, error);
    address->port = colon != NULL && strchr(colon, ']') == NULL ? address->port : 0;
    return ok;
}

/* From a list such as "2(x3),1". 0 if it has no such entry. */
static uint32_t tasks_on_node(const char *list, int32_t node) {
    for (uint64_t seen = 0; node >= 0 && *list != '\0'; list += strspn(list, ",")) {
        char *end = NULL;
        const uint64_t tasks = strtoull(list, &end, 10);
        seen += text_after(end, "(x") != NULL ? strtoull(end + strlen("(x"), NULL, 10) : 1;
        if (seen > (uint64_t)node) {
            return (uint32_t)MIN(tasks, JOB_TASKS_MAX);
        }
        list += strcspn(list, ",");
    }
    return 0;
}

static bool find_host(const Launcher *launcher, JobLaunch *launch, Error *error) {
    const bool is_slurm = strcmp(launcher->name, "srun") == 0;
    if (!host_list_expand(variable(launcher->node_list), &launch->hosts, error)) {
        return FAIL(error, CAUSE_INVALID, "%s: %s", launcher->node_list, error->text);
    }
    if (is_slurm) {
        launch->node_index = number_in("SLURM_NODEID", JOB_TASKS_MAX);
        launch->local_tasks = tasks_on_node(variable("SLURM_STEP_TASKS_PER_NODE"), launch->node_index);
    }
    const char *const master = variable("MASTER_ADDR");
    /* Only PyTorch's launchers promise that MASTER_ADDR is task 0's host. */
    const bool trusts_master = strcmp(launcher->task, "RANK") == 0 || launch->hosts.count == 0;
    if (launch->address.host[0] == '\0') {
        TEXT_SET(launch->address.host, "%s",
                 launch->local_tasks == launch->tasks ? LOOPBACK_HOST
                 : master[0] != '\0' && trusts_master ? master
                 : launch->hosts.count > 0            ? launch->hosts.items[0]
                                                      : "");
    }
    if (!is_slurm) {
        text_list_free(&launch->hosts);
        launch->hosts = (TextList){0};
    }
    return launch->address.host[0] != '\0' || FAIL(error, CAUSE_INVALID,
                                                   "%s does not say where task 0 runs; name that host with "
                                                   "--rendezvous HOST:PORT, or in BUSMETER_RENDEZVOUS",
                                                   launcher->name);
}

static bool make_token(const Launcher *launcher, JobLaunch *launch, Error *error) {
    const char *const secret = variable("BUSMETER_TOKEN");
    TEXT_SET(launch->token.text, "%s", secret);
    FOR_EACH(name, launcher->identity, secret[0] == '\0' ? COUNT_OF(launcher->identity) : 0) {
        TEXT_APPEND(launch->token.text, "%.80s/", variable(*name));
    }
    return strlen(secret) <= TOKEN_MAX_BYTES ||
           FAIL(error, CAUSE_INVALID, "BUSMETER_TOKEN may have at most %d bytes", TOKEN_MAX_BYTES);
}

/* Each job derives its own, so that several can meet on one host. */
static void choose_ports(const Launcher *launcher, JobLaunch *launch) {
    if (launch->address.port != 0) {
        launch->ports[launch->port_count++] = launch->address.port;
        return;
    }
    /* A firewall may admit only MASTER_PORT, but torchrun's agent usually listens there itself. */
    const int32_t master = number_in("MASTER_PORT", UINT16_MAX);
    if (master > 0 && strcmp(launcher->task, "RANK") == 0 &&
        strcmp(variable("TORCHELASTIC_USE_AGENT_STORE"), "True") != 0) {
        launch->ports[launch->port_count++] = (uint16_t)master;
    }
    uint32_t hash = 0;
    for (const char *c = launch->token.text; *c != '\0'; c++) {
        hash = hash * 31 + (unsigned char)*c;
    }
    for (; launch->port_count < PORT_CHOICES; hash += PORT_RANGE / PORT_CHOICES + 1) {
        launch->ports[launch->port_count++] = (uint16_t)(FIRST_PORT + hash % PORT_RANGE);
    }
}

/* A batch script that exports RANK gives every task of srun the same one, so srun's own numbers win. */
static bool started_this_task(const Launcher *launcher) {
    const bool is_sruns = strcmp(launcher->marker, "RANK") == 0 && variable("SLURM_PROCID")[0] != '\0' &&
                          strcmp(variable(launcher->tasks), variable("SLURM_STEP_NUM_TASKS")) == 0;
    return variable(launcher->marker)[0] != '\0' && variable(launcher->tasks)[0] != '\0' && !is_sruns;
}

bool launch_read(const Address *rendezvous, JobLaunch *launch, Error *error) {
    *launch = launch_alone();
    const Launcher *launcher = launchers;
    while (launcher < launchers + COUNT_OF(launchers) && !started_this_task(launcher)) {
        launcher++;
    }
    if (launcher == launchers + COUNT_OF(launchers)) {
        return rendezvous->host[0] == '\0' || FAIL(error, CAUSE_INVALID,
                                                   "--rendezvous needs several tasks: start them with srun, "
                                                   "mpirun or torchrun, or set RANK and WORLD_SIZE");
    }
    const int32_t tasks = number_in(launcher->tasks, JOB_TASKS_MAX);
    const int32_t task = number_in(launcher->task, JOB_TASKS_MAX);
    if (task < 0 || task >= tasks) {
        return FAIL(error, CAUSE_INVALID,
                    "%s is '%s' and %s is '%s'; expected a task's number from 0, among at most %d",
                    launcher->task, excerpt(variable(launcher->task)).text, launcher->tasks,
                    excerpt(variable(launcher->tasks)).text, JOB_TASKS_MAX);
    }
    launch->name = launcher->name;
    launch->task = (uint32_t)task;
    launch->tasks = (uint32_t)tasks;
    launch->local_task = number_in(launcher->local_task, JOB_TASKS_MAX);
    launch->local_tasks = (uint32_t)MAX(number_in(launcher->local_tasks, JOB_TASKS_MAX), 0);
    launch->address = *rendezvous;
    if (tasks == 1) {
        return true;
    }
    const char *const given = variable("BUSMETER_RENDEZVOUS");
    if (rendezvous->host[0] == '\0' && given[0] != '\0' &&
        !parse_rendezvous(given, &launch->address, error)) {
        return FAIL(error, CAUSE_INVALID, "BUSMETER_RENDEZVOUS '%s': %s", excerpt(given).text, error->text);
    }
    const bool ok = find_host(launcher, launch, error) && make_token(launcher, launch, error);
    choose_ports(launcher, launch);
    return ok;
}
