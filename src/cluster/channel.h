/* A connection between two tasks, which carries packets. */
#pragma once

#include "cluster/packet.h"
#include "os/socket.h"

typedef struct {
    Socket *socket; /* NULL once it is closed */
    char *inbox;    /* bytes that do not yet make a whole packet */
    size_t inbox_bytes;
    bool is_admitted;    /* until then, only short packets are read */
    double heard, spoke; /* when, on os_now's clock */
} TaskChannel;

TaskChannel channel_open(Socket *socket);
/* May be repeated. */
void channel_close(TaskChannel *channel);

/* Gives up after `seconds`. A failure needs no handling, since the next read finds it. */
void channel_send(TaskChannel *channel, const Packet *packet, double seconds);
/* The same for a packet that has only an exit code and a text. */
void channel_say(TaskChannel *channel, PacketKind kind, uint32_t exit_code, const char *text, double seconds);

/* Reads what has arrived, and waits a tick if nothing has. False at the end of the stream. */
bool channel_read(TaskChannel *channel);
/* Takes the next packet out of what has been read. The caller frees `packet` whatever happens. */
PacketState channel_take(TaskChannel *channel, Packet *packet);
