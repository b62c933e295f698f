#include "cli/sweep/run/line_socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LEAST_ROOM_BYTES = 4096 };

static bool make_room(LineSocket *socket)
{
    if (socket->start > 0)
        memmove(socket->bytes, socket->bytes + socket->start, socket->end - socket->start);
    socket->end -= socket->start;
    socket->start = 0;
    if (socket->capacity - socket->end >= LEAST_ROOM_BYTES)
        return true;
    size_t capacity = 2 * (socket->capacity + LEAST_ROOM_BYTES);
    char *bytes = realloc(socket->bytes, capacity);
    if (!bytes)
        return false;
    socket->bytes = bytes;
    socket->capacity = capacity;
    return true;
}

bool line_socket_fill(LineSocket *socket)
{
    if (!make_room(socket))
        return false;
    ssize_t count = read(socket->fd, socket->bytes + socket->end, socket->capacity - socket->end);
    if (count > 0)
        socket->end += (size_t)count;
    return count > 0 || (count < 0 && errno == EINTR);
}

char *line_socket_next(LineSocket *socket)
{
    if (socket->start == socket->end)
        return NULL;
    char *line = socket->bytes + socket->start;
    char *line_end = memchr(line, '\n', socket->end - socket->start);
    if (!line_end)
        return NULL;
    *line_end = '\0';
    socket->start += (size_t)(line_end - line) + 1;
    return line;
}

char *line_socket_wait(LineSocket *socket)
{
    char *line;
    while (!(line = line_socket_next(socket)))
        if (!line_socket_fill(socket))
            return NULL;
    return line;
}

bool line_socket_send(const LineSocket *socket, const char *prefix, const char *text)
{
    size_t length = strlen(prefix) + strlen(text) + 1;
    char *line = malloc(length + 1);
    if (!line)
        return false;
    snprintf(line, length + 1, "%s%s\n", prefix, text);
    size_t sent = 0;
    while (sent < length) {
        ssize_t count = send(socket->fd, line + sent, length - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            break;
        sent += count > 0 ? (size_t)count : 0;
    }
    free(line);
    return sent == length;
}

void line_socket_close(LineSocket *socket)
{
    if (socket->fd >= 0)
        close(socket->fd);
    free(socket->bytes);
    *socket = (LineSocket){.fd = -1};
}
