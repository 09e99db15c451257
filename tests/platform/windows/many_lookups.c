/* Starts and ends the lookup's thread often enough to meet a race between the two. */
#include "os/bsd.h"
#include "os/system.h"

#include <stdio.h>

#define LOOKUPS 1500
#define PATIENCE_SECONDS 30

int main(void) {
    for (int i = 0; i < LOOKUPS; i++) {
        Error error = {0};
        struct addrinfo *const found = bsd_look_up("127.0.0.1", 0, os_now() + PATIENCE_SECONDS, &error);
        if (found == NULL) {
            printf("lookup %d: %s\n", i, error.text);
            return 1;
        }
        freeaddrinfo(found);
    }
    return 0;
}
