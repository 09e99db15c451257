/* Name lookup with a deadline. getaddrinfo has no time limit, so its thread may be abandoned. */
#include "os/bsd.h"
#include "os/system.h"
#include "os/thread_pool.h"

#include <stdatomic.h>
#include <stdlib.h>

#define POLL_SECONDS 0.001

typedef struct {
    char *host;
    Label port;
    struct addrinfo *found;
    int code;
    /* Set when the lookup finishes, and when the caller gives up. The later of the two frees the lookup. */
    atomic_bool settled;
} NameLookup;

static void lookup_free(NameLookup *lookup) {
    if (lookup->found != NULL) {
        freeaddrinfo(lookup->found);
    }
    free(lookup->host);
    free(lookup);
}

static void *resolve(void *context) {
    NameLookup *const lookup = context;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->code = getaddrinfo(lookup->host, lookup->port.text, &hints, &lookup->found);
    if (atomic_exchange(&lookup->settled, true)) {
        lookup_free(lookup);
    }
    return NULL;
}

struct addrinfo *bsd_look_up(const char *host, uint16_t port, double deadline, Error *error) {
    bsd_start();
    NameLookup *const lookup = allocate(1, sizeof *lookup);
    lookup->host = text_copy(host);
    lookup->port = label("%u", port);
    if (!os_run_detached(resolve, lookup)) {
        error_set(error, CAUSE_UNSUPPORTED, "the system has no thread to spare for looking up the name");
        lookup_free(lookup);
        return NULL;
    }
    while (!lookup->settled && os_now() < deadline) {
        os_sleep(POLL_SECONDS);
    }
    if (!atomic_exchange(&lookup->settled, true)) {
        return FAIL_NULL(error, CAUSE_UNSUPPORTED,
                         "the name does not resolve (no name server answered in time)");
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
