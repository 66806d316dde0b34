/* Messages that are too long raise the host's error, and deliver what the host delivers. */
#include "completion.h"

/* Over TCP, MPICH leaves other bytes in the buffer on every run. */
static void note_data(const char *what, const int *got, int n) {
#ifndef OPEN_MPI
    if (getenv("MPIR_CVAR_NOLOCAL")) return;
#endif
    note_bytes(what, got, 2 * (size_t)n * sizeof *got);
}

static void receive(MPI_Datatype type, int n, enum way way) {
    int *got = filled(2 * n, -1), code;
    MPI_Request requests[REQUESTS] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[REQUESTS];
    if (way == WAYS) {
        code = MPI_Recv(got, 1, type, peer, 0, WORLD, statuses);
    } else {
        MPI_Irecv(got, 1, type, peer, 0, WORLD, &requests[1]);
        /* Without statuses, Open MPI 5's MPI_Waitall drops the error of a request that is complete already. */
        code = complete(way, requests, 1, way % 2 || way == WAITALL ? statuses : no_statuses());
        note_data("on completion", got, n);
        if (way >= GET_STATUS) code = MPI_Wait(&requests[1], statuses);
    }
    NOTE("way %d: class %d", way, error_class(code));
    EXPECT(code != MPI_SUCCESS);
    note_data("truncated", got, n);
    free(got);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FOR_EACH_SIZE(n) {
        MPI_Datatype type = strided("column", n, 2);
        for (enum way way = 0; way <= WAYS; way++) {
            /* The last is far longer than any staging buffer for it. */
            if (is_sender) send_plain(way == WAYS ? 10 * LARGE : n + 1, way, 0);
            else receive(type, n, way);
        }
        swap("one that fits", type, n);
        MPI_Type_free(&type);
    }
    return finish();
}
