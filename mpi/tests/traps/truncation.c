/* Messages that are too long raise the host's error, and deliver what the host delivers. */
#include "completion.h"

static void receive(MPI_Datatype type, int n, enum way way) {
    int *got = filled(2 * n, -1), code;
    MPI_Request requests[REQUESTS] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[REQUESTS];
    if (way == WAYS) {
        code = MPI_Recv(got, 1, type, peer, 0, WORLD, statuses);
    } else {
        MPI_Irecv(got, 1, type, peer, 0, WORLD, &requests[1]);
        code = complete(way, requests, 1, way % 2 ? statuses : no_statuses());
        note_bytes("on completion", got, 2 * (size_t)n * sizeof *got);
        if (way >= GET_STATUS) code = MPI_Wait(&requests[1], statuses);
    }
    NOTE("way %d: class %d", way, error_class(code));
    EXPECT(code != MPI_SUCCESS);
    note_bytes("truncated", got, 2 * (size_t)n * sizeof *got);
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
        MPI_Type_free(&type);
    }
    return finish();
}
