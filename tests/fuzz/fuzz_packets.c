/* What a stranger, or a damaged task, can send to the rendezvous. A packet that is taken must be safe to act
 * on, and must be the same when it is sent on. The input is tried as it is, and behind a right length. */
#include "cluster/packet.h"
#include "fuzz.h"
#include "runner/protocol.h"

#include <stdlib.h>
#include <string.h>

static void require_safe(const Packet *packet) {
    const RankStep *const step = &packet->step;
    if (packet->kind == PACKET_RUN && packet->gpu_count > 0) {
        const RankData data = operation_data(&step->operation, step->rank, step->ranks, step->seed);
        REQUIRE(operation_bytes(&step->operation, step->ranks) >= step->operation.count);
        collective_element(&data.input, data.input.first);
        collective_element(&data.output, data.output.first);
    }
    REQUIRE(packet->kind != PACKET_JOIN || packet->identity.task < packet->identity.tasks);
    REQUIRE(packet->gpu_count <= DEVICE_MAX && packet->offer.gpu_count <= DEVICE_MAX);
}

static void parse(const char *bytes, size_t size) {
    Packet packet;
    size_t used = 0;
    if (packet_parse(bytes, size, JOIN_MAX_BYTES, &packet, &used) == PACKET_WHOLE) {
        REQUIRE(used > MESSAGE_HEADER_BYTES && used <= size);
        require_safe(&packet);
        Packet other;
        REQUIRE(packet_parse(bytes, used - 1, JOIN_MAX_BYTES, &other, &used) == PACKET_PARTIAL);
        size_t length = 0;
        char *const frame = frame_encode(&packet_fields, &packet, &length);
        REQUIRE(packet_parse(frame, length, SIZE_MAX, &other, &used) == PACKET_WHOLE && used == length);
        REQUIRE(other.kind == packet.kind && strcmp(other.identity.token, packet.identity.token) == 0);
        record_free(&packet_fields, &other);
        free(frame);
    }
    record_free(&packet_fields, &packet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse((const char *)data, size);
    char *const framed = allocate(MESSAGE_HEADER_BYTES + size, 1);
    for (size_t i = 0; i < MESSAGE_HEADER_BYTES; i++) {
        framed[i] = (char)(size >> (8 * i));
    }
    memcpy(framed + MESSAGE_HEADER_BYTES, data, size);
    parse(framed, MESSAGE_HEADER_BYTES + size);
    free(framed);
    return 0;
}
