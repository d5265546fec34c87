/* Socket code that the examples share. listen_on and connect_to end the program if they fail. */
#ifndef UNIX_SOCKET_H
#define UNIX_SOCKET_H

#include <stdbool.h>

int listen_on(const char *path);

/* Tries for several seconds, in case the server is still starting. */
int connect_to(const char *path);

bool send_line(int socket, const char *text);

/* Calls perror, and exits. */
__attribute__((noreturn)) void die(const char *what);

#endif
