/* getaddrinfo takes no time limit, so it runs on a thread that can be left behind. */
#include "os/bsd.h"
#include "os/detached.h"
#include "os/system.h"

#include <stdatomic.h>
#include <stdlib.h>

#define LOOK_AGAIN_SECONDS 0.001

typedef struct {
    char *host;
    Label port;
    struct addrinfo *found;
    int code;
    atomic_bool settled; /* by the answer, or by the asker's leaving; the later of the two frees this */
} Lookup;

static void lookup_free(Lookup *lookup) {
    if (lookup->found != NULL) {
        freeaddrinfo(lookup->found);
    }
    free(lookup->host);
    free(lookup);
}

static void *ask(void *context) {
    Lookup *const lookup = context;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->code = getaddrinfo(lookup->host, lookup->port.text, &hints, &lookup->found);
    if (atomic_exchange(&lookup->settled, true)) {
        lookup_free(lookup);
    }
    return NULL;
}

struct addrinfo *bsd_look_up(const char *host, uint16_t port, double deadline, Error *error) {
    bsd_start();
    Lookup *const lookup = allocate(1, sizeof *lookup);
    lookup->host = text_copy(host);
    lookup->port = label("%u", port);
    if (!os_run_detached(ask, lookup)) {
        error_set(error, CAUSE_UNSUPPORTED, "the system has no thread to spare for looking up the name");
        lookup_free(lookup);
        return NULL;
    }
    while (!lookup->settled && os_now() < deadline) {
        os_sleep(LOOK_AGAIN_SECONDS);
    }
    if (!atomic_exchange(&lookup->settled, true)) {
        error_set(error, CAUSE_UNSUPPORTED, "the name does not resolve (no name server answered in time)");
        return NULL;
    }
    struct addrinfo *const found = lookup->found;
    if (found == NULL) {
        error_set(error, CAUSE_UNSUPPORTED, "the name does not resolve (%s)",
                  bsd_describe_lookup(lookup->code).text);
    }
    lookup->found = NULL;
    lookup_free(lookup);
    return found;
}
