/* `busmeter serve`: opening the port on which the echo server runs. */
#include "bench/latency/net/server.h"
#include "cli/commands.h"
#include "os/system.h"

/* A resolver waits 5 s for a name server that is down before it tries the next. */
#define LOOKUP_SECONDS 10

ExitCode run_serve(const Options *options, Report *report) {
    (void)report;
    const Address *const wanted = &options->listen;
    Error error;
    Socket *const listener = os_listen(wanted->host, wanted->port, os_now() + LOOKUP_SECONDS, &error);
    if (listener == NULL) {
        return usage_error("cannot listen on %s: %s", address_text(wanted->host, wanted->port).text,
                           error.text);
    }
    os_catch_interrupts();
    const SocketAddress bound = os_local_address(listener);
    printf("listening on %s\n", address_text(bound.host, bound.port).text);
    const ExitCode code = output_finish(EXIT_OK);
    if (code == EXIT_OK) {
        if (address_is_loopback(bound.host)) {
            fprintf(stderr, "busmeter: only this host can connect; --listen 0.0.0.0:%u lets others in\n",
                    bound.port);
        }
        server_run(listener, options->timeout);
    }
    os_close_socket(listener);
    return code;
}
