/* Lines of text to and from another process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start one with `LineSocket socket = {.fd = fd};`. */
typedef struct {
    int fd;
    char *bytes;
    size_t start, end, capacity;
} LineSocket;

/* Reads once, so it blocks only if nothing has come. False when the other end has gone. */
bool line_socket_fill(LineSocket *socket);

/* The next whole line, without its end, valid until the next fill; or NULL. */
char *line_socket_next(LineSocket *socket);

/* Blocks until a line comes. NULL when the other end has gone. */
char *line_socket_wait(LineSocket *socket);

/* Sends the prefix, the text and a line end. False when the other end has gone. */
bool line_socket_send(const LineSocket *socket, const char *prefix, const char *text);

/* Does nothing if the descriptor is negative, which it is afterwards. */
void line_socket_close(LineSocket *socket);
