/* Preloaded into NiFi, whose cluster protocol has no setting for the address that it listens on. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdlib.h>

__attribute__((constructor)) static void spare_the_children(void) { unsetenv("LD_PRELOAD"); }

int bind(int socket, __CONST_SOCKADDR_ARG given, socklen_t length) {
    int (*next)(int, const void *, socklen_t) = dlsym(RTLD_NEXT, "bind");
    const struct sockaddr_in *address = given.__sockaddr_in__;
    if (address->sin_family != AF_INET || address->sin_addr.s_addr != INADDR_ANY) {
        return next(socket, address, length);
    }
    struct sockaddr_in loopback = *address;
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return next(socket, &loopback, sizeof loopback);
}
