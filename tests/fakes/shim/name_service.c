/* Stands in for the resolver, so that no test asks a name server. here.test is ::1 and then 127.0.0.1,
 * stuck.test is never answered, and no other name exists. Each name asked for goes to standard error. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef int Resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints, struct addrinfo **found) {
    Resolver *const resolve = __extension__(Resolver *) dlsym(RTLD_NEXT, "getaddrinfo");
    struct addrinfo numeric = *hints;
    numeric.ai_flags |= AI_NUMERICHOST;
    fprintf(stderr, "looked up %s\n", host);
    while (strcmp(host, "stuck.test") == 0) {
        pause();
    }
    if (strcmp(host, "here.test") != 0) {
        return resolve(host, port, &numeric, found);
    }
    const int code = resolve("::1", port, &numeric, found);
    return code != 0 ? code : resolve("127.0.0.1", port, &numeric, &(*found)->ai_next);
}
