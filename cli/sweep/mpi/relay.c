/*
 * collsim-mpi, which each rank of a sweep starts: it carries lines between its standard input, a
 * socket, and MPI. Being a program of its own, it spares every other run the cost of loading MPI,
 * and lets the sweep fork workers, which some interconnects forbid after MPI_Init.
 *
 * It first says "RANK SIZE". Then "RANK TEXT" sends a text there, or delivers one from there.
 */
#include "cli/sweep/run/line_socket.h"

#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* MPI has no descriptor to wait on, and its blocking calls would spin on a worker's core. */
enum { POLL_PERIOD_MS = 1, TAG = 0 };

static void deliver_arrivals(const LineSocket *parent)
{
    for (;;) {
        int has_come;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &has_come, &status);
        if (!has_come)
            return;
        int length;
        MPI_Get_count(&status, MPI_CHAR, &length);
        char *text = calloc((size_t)length + 1, 1);
        if (!text)
            MPI_Abort(MPI_COMM_WORLD, 1);
        MPI_Recv(text, length, MPI_CHAR, status.MPI_SOURCE, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        char source[16];
        snprintf(source, sizeof source, "%d ", status.MPI_SOURCE);
        line_socket_send(parent, source, text);
        free(text);
    }
}

/* False when the parent has finished. */
static bool send_departures(LineSocket *parent)
{
    if (poll(&(struct pollfd){parent->fd, POLLIN, 0}, 1, POLL_PERIOD_MS) <= 0)
        return true;
    if (!line_socket_fill(parent))
        return false;
    for (char *line; (line = line_socket_next(parent));) {
        char *text;
        int destination = (int)strtol(line, &text, 10);
        text += *text == ' ';
        MPI_Send(text, (int)strlen(text), MPI_CHAR, destination, TAG, MPI_COMM_WORLD);
    }
    return true;
}

/* Goes on receiving meanwhile, so that no rank stays stuck in a send. */
static void wait_for_all_ranks(const LineSocket *parent)
{
    MPI_Request barrier;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int has_passed = 0; !has_passed; poll(NULL, 0, POLL_PERIOD_MS)) {
        deliver_arrivals(parent);
        MPI_Test(&barrier, &has_passed, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("collsim-mpi is a part of collsim; run mpirun -n N collsim sweep ...\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    LineSocket parent = {.fd = STDIN_FILENO};
    char place[32];
    snprintf(place, sizeof place, "%d %d", rank, size);
    line_socket_send(&parent, "", place);
    while (send_departures(&parent))
        deliver_arrivals(&parent);
    wait_for_all_ranks(&parent);
    line_socket_close(&parent);
    MPI_Finalize();
    return 0;
}
