/* A rank's steps, up to the measuring. */
#include "bench/collective/communicator.h"

#include "os/system.h"

#include <stdlib.h>
#include <string.h>

extern const unsigned char collective_kernels_ptx[];

static const char *const action_names[RANK_ACTION_COUNT] = {"prepare", "connect", "measure"};

#define RECORD RankStep
FIELD_TABLE(rank_step_fields, "rank_step",
    {FIELD(action), CHOICES(action_names)},
    {FIELD(rank)},
    {FIELD(ranks)},
    {FIELD(allowed_seconds)},
    {FIELD(library)},
    {FIELD(id)},
    {FIELD(buffer_bytes)},
    {FIELD(prefers_ring)},
    {FIELD(operation), .table = &collective_operation_fields},
    {FIELD(warm_ups)},
    {FIELD(samples)},
    {FIELD(repeats)},
    {FIELD(seed)});
#undef RECORD

#define RECORD RankReply
FIELD_TABLE(rank_reply_fields, "rank_reply",
    {FIELD(version)},
    {FIELD(library)},
    {FIELD(id)},
    {FIELD(free_bytes)},
    {FIELD(is_log_unread), .flags = FIELD_IF_TRUE},
    {LIST(seconds, sample_count), .most = RANK_SAMPLES_MAX},
    {FIELD(verified)},
    {FIELD(wrong)},
    {FIELD(first_wrong)},
    {FIELD(choices)},
    {LIST(settings, setting_count), .most = RANK_SAMPLES_MAX},
    {FIELD(cause), CHOICES(cause_names)},
    {FIELD(reason)},
    {FIELD(lacks_nccl), .flags = FIELD_IF_TRUE},
    {FIELD(may_be_bystander), .flags = FIELD_IF_TRUE},
    {FIELD(is_unfinished), .flags = FIELD_IF_TRUE},
    {FIELD(is_suspended), .flags = FIELD_IF_TRUE},
    {FIELD(is_waiting), .flags = FIELD_IF_TRUE},
    {FIELD(progress)});

/* Aborting needs no peer, and ends any kernel that still waits for one. */
static void disconnect(Driver *driver, Communicator *communicator) {
    if (communicator->handle != NULL) {
        communicator->nccl.ncclCommAbort(communicator->handle);
    }
    cuda_release(driver, communicator->input);
    cuda_release(driver, communicator->output);
    communicator->handle = NULL;
    communicator->input = communicator->output = NULL;
}

static void release(Driver *driver, void *cached) {
    Communicator *const communicator = cached;
    disconnect(driver, communicator);
    nccl_free(&communicator->nccl);
    free(communicator);
}

static bool prepare(const WorkerContext *worker, Communicator *communicator, const RankStep *step,
                    RankReply *reply, Error *error) {
    Nccl *const nccl = &communicator->nccl;
    worker_begin_step(worker, STEP_STARTING);
    if (nccl->version == 0 && !nccl_load(nccl, step->library, error)) {
        return false;
    }
    disconnect(worker->driver, communicator);
    reply->version = (uint32_t)nccl->version;
    reply->is_log_unread = nccl->log == NULL;
    text_assign(&reply->library, "%s", nccl->path);
    communicator->kernel =
        cuda_kernel((Cuda *)worker->driver, worker->gpu, collective_kernels_ptx, "collective_kernel", error);
    ncclUniqueId id;
    if (communicator->kernel == NULL ||
        !cuda_free_bytes(worker->driver, worker->gpu, &reply->free_bytes, error) ||
        (step->rank == 0 && !NCCL(ncclGetUniqueId, &id))) {
        return false;
    }
    FOR_EACH(byte, id.internal, step->rank == 0 ? sizeof id.internal : 0) {
        text_extend(&reply->id, "%02x", (uint8_t)*byte);
    }
    return true;
}

/* On two nodes NCCL's trees cross the network half as often as its rings, and can hide a slow one. */
static void choose_algorithm(Communicator *communicator, bool prefers_ring) {
    if (communicator->has_set_ring) {
        os_unset_variable("NCCL_ALGO");
    }
    communicator->has_set_ring = prefers_ring && getenv("NCCL_ALGO") == NULL;
    if (communicator->has_set_ring) {
        os_set_variable("NCCL_ALGO", "Ring");
    }
}

/* NCCL has by now put the settings of its files into the environment. */
static void list_settings(const Communicator *communicator, RankReply *reply) {
    for (size_t i = 0; nccl_setting_name(i) != NULL; i++) {
        const char *const name = nccl_setting_name(i);
        const char *const value = getenv(label("NCCL_%s", name).text);
        if (value != NULL && value[0] != '\0' && nccl_setting_costs(name, value) &&
            !(communicator->has_set_ring && strcmp(name, "ALGO") == 0)) {
            *APPEND(reply->settings, reply->setting_count) = text_format("NCCL_%s=%s", name, value);
        }
    }
}

static bool connect_rank(const WorkerContext *worker, Communicator *communicator, const RankStep *step,
                         RankReply *reply, Error *error) {
    const Nccl *const nccl = &communicator->nccl;
    ncclUniqueId id;
    if (communicator->kernel == NULL || communicator->input != NULL ||
        strlen(step->id) != 2 * sizeof id.internal) {
        return FAIL(error, CAUSE_FAILED, "it was asked to connect out of turn");
    }
    for (size_t i = 0; i < sizeof id.internal; i++) {
        id.internal[i] = (char)strtoul((char[]){step->id[2 * i], step->id[2 * i + 1], '\0'}, NULL, 16);
    }
    worker_begin_step(worker, STEP_ALLOCATING);
    Buffer **const buffers[] = {&communicator->input, &communicator->output};
    FOR_EACH(buffer, buffers, COUNT_OF(buffers)) {
        **buffer = cuda_allocate(worker->driver, place_on_gpu(worker->gpu), step->buffer_bytes, error);
        if (**buffer == NULL) {
            return false;
        }
    }
    choose_algorithm(communicator, step->prefers_ring);
    worker_begin_step(worker, STEP_ROUTING);
    ncclComm_t handle = NULL;
    const bool ok = NCCL(ncclCommInitRank, &handle, (int)step->ranks, id, (int)step->rank);
    communicator->handle = ok ? handle : NULL;
    list_settings(communicator, reply);
    return ok;
}

static bool run_step(WorkerContext *worker, const void *step_record, void *reply_record, Error *error) {
    const RankStep *const step = step_record;
    RankReply *const reply = reply_record;
    Communicator *communicator = worker_cache_find(worker, "collective");
    if (communicator == NULL) {
        communicator = allocate(1, sizeof *communicator);
        worker_cache_keep(worker, "collective", communicator, release);
    }
    const bool ok = step->action == RANK_PREPARE   ? prepare(worker, communicator, step, reply, error)
                    : step->action == RANK_CONNECT ? connect_rank(worker, communicator, step, reply, error)
                                                   : rank_measure(worker, communicator, step, reply, error);
    reply->choices = nccl_read_choices(&communicator->nccl);
    if (!ok) {
        reply->cause = error->cause;
        text_assign(&reply->reason, "%s", error->text);
        reply->lacks_nccl = communicator->nccl.version == 0 && error->cause == CAUSE_UNSUPPORTED;
        reply->may_be_bystander = text_after(error->text, "nccl") != NULL && error->cause == CAUSE_FAILED &&
                                  step->action != RANK_PREPARE && error->code != ncclUnhandledCudaError;
    }
    return true;
}

const Benchmark collective_benchmark = {.name = "collective",
                                        .kind = &collective_kind,
                                        .params = &rank_step_fields,
                                        .run = run_step,
                                        .reply = &rank_reply_fields};
