/* Gives the process the host name that the machine file names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

__attribute__((visibility("default"))) int uname(struct utsname *name) {
    const int status = (int)syscall(SYS_uname, name);
    const char *const simulated = getenv("BUSMETER_SIM_HOSTNAME");
    if (status == 0 && simulated != NULL) {
        (void)snprintf(name->nodename, sizeof name->nodename, "%s", simulated);
    }
    return status;
}

__attribute__((visibility("default"))) int gethostname(char *name, size_t len) {
    struct utsname system;
    if (uname(&system) != 0) {
        return -1;
    }
    if ((size_t)snprintf(name, len, "%s", system.nodename) >= len) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return 0;
}
