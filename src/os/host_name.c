#include "os/system.h"

#include <stdlib.h>

LongLabel os_host_name(void) {
    const char *const given = getenv("BUSMETER_HOST_NAME");
    LongLabel name = os_own_host_name();
    if (given != NULL && given[0] != '\0') {
        TEXT_SET(name.text, "%s", given);
    }
    return name;
}
