#include "cluster/channel.h"

#include "os/system.h"
#include "runner/protocol.h"

#include <stdlib.h>
#include <string.h>

/* Holds the offer of a node of eight GPUs. */
#define READ_BYTES (32 * KIB)

TaskChannel channel_open(Socket *socket) {
    return (TaskChannel){.socket = socket, .heard = os_now(), .spoke = os_now()};
}

void channel_close(TaskChannel *channel) {
    if (channel->socket != NULL) {
        os_close_socket(channel->socket);
    }
    free(channel->inbox);
    *channel = (TaskChannel){0};
}

void channel_send(TaskChannel *channel, const Packet *packet, double seconds) {
    size_t bytes = 0;
    char *const frame = frame_encode(&packet_fields, packet, &bytes);
    channel->spoke = os_now();
    for (size_t done = 0; channel->socket != NULL && done < bytes && os_now() - channel->spoke < seconds;) {
        const int64_t sent = os_send(channel->socket, (const uint8_t *)frame + done, bytes - done);
        done = sent == SOCKET_ENDED ? bytes : done + (size_t)sent;
    }
    free(frame);
}

void channel_say(TaskChannel *channel, PacketKind kind, uint32_t exit_code, const char *text,
                 double seconds) {
    Packet packet = packet_new(kind);
    packet.exit_code = exit_code;
    packet.text = text;
    channel_send(channel, &packet, seconds);
}

bool channel_read(TaskChannel *channel) {
    uint8_t arrived[READ_BYTES];
    const int64_t bytes =
        os_receive(channel->socket, arrived, channel->is_admitted ? sizeof arrived : JOIN_MAX_BYTES);
    char *const inbox = bytes > 0 ? realloc(channel->inbox, channel->inbox_bytes + (size_t)bytes) : NULL;
    if (inbox != NULL) {
        memcpy(inbox + channel->inbox_bytes, arrived, (size_t)bytes);
        channel->inbox = inbox;
        channel->inbox_bytes += (size_t)bytes;
        channel->heard = os_now();
    }
    return bytes == 0 || inbox != NULL;
}

PacketState channel_take(TaskChannel *channel, Packet *packet) {
    size_t used = 0;
    const PacketState state = packet_parse(channel->inbox, channel->inbox_bytes,
                                           channel->is_admitted ? SIZE_MAX : JOIN_MAX_BYTES, packet, &used);
    if (state == PACKET_WHOLE) {
        channel->inbox_bytes -= used;
        memmove(channel->inbox, channel->inbox + used, channel->inbox_bytes);
    }
    return state;
}
