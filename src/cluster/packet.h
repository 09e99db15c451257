/* What the tasks of a job say to task 0 over TCP, and it to them. A packet is framed like a worker's message.
 */
#pragma once

#include "bench/collective/rank.h"
#include "model/collective_job.h"

/* All that is read from a connection before it has shown the job's token. */
#define JOIN_MAX_BYTES (4 * KIB)

/* Each kind lists the members of Packet that it uses. */
typedef enum {
    PACKET_JOIN,    /* identity; to task 0 */
    PACKET_WELCOME, /* text: task 0's host */
    PACKET_OFFER,   /* offer; to task 0 */
    PACKET_RUN,     /* step, gpus; with no GPUs, the task ends its workers */
    PACKET_CANCEL,  /* the task answers at once, with the state of its ranks */
    PACKET_REPLY,   /* replies, one for each GPU of the `run`; to task 0 */
    PACKET_ALIVE,   /* either way, when there is nothing else to say */
    PACKET_END,     /* exit_code, text; either way, and also to refuse a `join` */
    PACKET_KIND_COUNT
} PacketKind;

typedef struct {
    const char *token, *version;
    uint32_t task, tasks;
    const char *host;
    const char *host_id; /* NCCL_HOSTID, by which NCCL takes tasks of one host for different hosts */
    int32_t node_index, local_task;
    uint32_t local_tasks, process;
} TaskIdentity;

typedef struct {
    JobGpu names;
    char uuid[40];
    Ordinal ordinal;
    Links links; /* only its NVLinks */
    double nvlink_share, pcie_limit;
    double nic_rate; /* GB/s of the active RDMA ports beside it */
    bool has_nic;    /* beside it, active or not, of a model that the node uses */
    bool is_busy;
} OfferedGpu;

/* The GPUs that a task can use, or why it has none. */
typedef struct {
    OfferedGpu *gpus;
    size_t gpu_count;
    bool is_exact;       /* it is to use them all, whatever other tasks see */
    uint64_t colour;     /* tasks of one colour form a group, where a drop-in splits the job */
    uint32_t bound_cpus; /* that its launcher has bound it to; 0 if it may use all */
    uint32_t node_cpus;  /* that Slurm holds the job to on its node; 0 if unknown */
    uint32_t lost_gpus;
    uint32_t nics;
    double nic_limit; /* GB/s of each */
    Cause cause;
    const char *reason;
} TaskOffer;

typedef struct {
    PacketKind kind;
    TaskIdentity identity;
    TaskOffer offer;
    RankStep step;  /* its `rank` is that of the first GPU */
    uint32_t *gpus; /* places in the offer */
    size_t gpu_count;
    RankReply *replies;
    size_t reply_count;
    uint32_t exit_code;
    const char *text;
} Packet;

extern const FieldTable task_identity_fields, offered_gpu_fields, task_offer_fields, packet_fields;

Packet packet_new(PacketKind kind);

typedef enum { PACKET_PARTIAL, PACKET_WHOLE, PACKET_DAMAGED } PacketState;

/* Reads the first packet of `bytes`, if it has at most `most`, and sets `used`. The caller frees `packet`
 * whatever happens. A whole packet's numbers are safe to use. */
PacketState packet_parse(const char *bytes, size_t size, size_t most, Packet *packet, size_t *used);
