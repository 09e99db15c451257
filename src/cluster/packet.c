#include "cluster/packet.h"

#include "runner/protocol.h"
#include "util/units.h"

#include <math.h>

static const char *const kind_names[PACKET_KIND_COUNT] = {"join",   "welcome", "offer", "run",
                                                          "cancel", "reply",   "alive", "end"};

#define RECORD TaskIdentity
FIELD_TABLE(task_identity_fields, "task_identity",
    {FIELD(token)},
    {FIELD(version)},
    {FIELD(task)},
    {FIELD(tasks)},
    {FIELD(host)},
    {FIELD(host_id)},
    {FIELD(node_index)},
    {FIELD(local_task)},
    {FIELD(local_tasks)},
    {FIELD(process)});
#undef RECORD

#define RECORD OfferedGpu
FIELD_TABLE(offered_gpu_fields, "offered_gpu",
    {FIELD(names), .table = &job_gpu_fields},
    {FIELD(uuid)},
    {FIELD(ordinal)},
    {FIELD(links), .table = &links_fields},
    {FIELD(nvlink_share)},
    {FIELD(pcie_limit)},
    {FIELD(nic_rate)},
    {FIELD(has_nic)},
    {FIELD(is_busy)});
#undef RECORD

#define RECORD TaskOffer
FIELD_TABLE(task_offer_fields, "task_offer",
    {LIST(gpus, gpu_count), .table = &offered_gpu_fields, .most = DEVICE_MAX},
    {FIELD(is_exact)},
    {FIELD(colour)},
    {FIELD(bound_cpus)},
    {FIELD(node_cpus)},
    {FIELD(lost_gpus)},
    {FIELD(nics)},
    {FIELD(nic_limit)},
    {FIELD(cause), CHOICES(cause_names)},
    {FIELD(reason)});
#undef RECORD

#define RECORD Packet
FIELD_TABLE(packet_fields, "packet",
    {FIELD_AS("busmeter", kind), CHOICES(kind_names), .flags = FIELD_OPTIONAL},
    {FIELD(identity), .table = &task_identity_fields},
    {FIELD(offer), .table = &task_offer_fields},
    {FIELD(step), .table = &rank_step_fields},
    {LIST(gpus, gpu_count), .most = DEVICE_MAX},
    {LIST(replies, reply_count), .table = &rank_reply_fields, .most = DEVICE_MAX},
    {FIELD(exit_code)},
    {FIELD(text)});

Packet packet_new(PacketKind kind) {
    Packet packet;
    record_init(&packet_fields, &packet);
    packet.kind = kind;
    return packet;
}

static bool is_runnable(const Packet *packet) {
    const RankStep *const step = &packet->step;
    const CollectiveOperation *const operation = &step->operation;
    return (uint64_t)step->rank + packet->gpu_count <= step->ranks && step->ranks <= INT32_MAX &&
           step->allowed_seconds > 0 && step->buffer_bytes <= SIZE_MAX_BYTES &&
           operation->type < ELEMENT_TYPE_COUNT && operation->root < step->ranks &&
           step->samples <= RANK_SAMPLES_MAX &&
           operation->count <=
               SIZE_MAX_BYTES / (collective_has_parts(operation->collective) ? step->ranks : 1) &&
           (step->action != RANK_MEASURE || step->repeats > 0);
}

static bool is_sound(const Packet *packet) {
    const TaskIdentity *const identity = &packet->identity;
    bool sound =
        packet->kind != PACKET_KIND_COUNT && packet->exit_code <= UINT8_MAX &&
        (packet->kind != PACKET_RUN || packet->gpu_count == 0 || is_runnable(packet)) &&
        (packet->kind != PACKET_JOIN || (identity->task < identity->tasks && identity->host[0] != '\0'));
    FOR_EACH(reply, packet->replies, packet->reply_count) {
        FOR_EACH(seconds, reply->seconds, reply->sample_count) {
            sound = sound && *seconds >= 0 && *seconds < GIGA;
        }
    }
    return sound;
}

PacketState packet_parse(const char *bytes, size_t size, size_t most, Packet *packet, size_t *used) {
    *packet = packet_new(PACKET_KIND_COUNT);
    *used = 0;
    if (size < MESSAGE_HEADER_BYTES) {
        return PACKET_PARTIAL;
    }
    const size_t length = message_length(bytes);
    if (length == 0 || length > most) {
        return PACKET_DAMAGED;
    }
    if (size - MESSAGE_HEADER_BYTES < length) {
        return PACKET_PARTIAL;
    }
    *used = MESSAGE_HEADER_BYTES + length;
    return frame_decode(&packet_fields, bytes + MESSAGE_HEADER_BYTES, length, packet) && is_sound(packet)
               ? PACKET_WHOLE
               : PACKET_DAMAGED;
}
