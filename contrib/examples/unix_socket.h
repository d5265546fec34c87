/* Socket chores that the examples share. The two that open one end the program on a failure. */
#ifndef UNIX_SOCKET_H
#define UNIX_SOCKET_H

#include <stdbool.h>

int listen_on(const char *path);

/* Waits a few seconds for a server that is still starting. */
int connect_to(const char *path);

bool send_line(int socket, const char *text);

/* Prints "WHAT: the errno's message", and exits. */
__attribute__((noreturn)) void die(const char *what);

#endif
