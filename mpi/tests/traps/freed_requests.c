/* Requests that are cancelled, or freed before they complete. */
#include "trap.h"

static void cancelled(MPI_Datatype type, int *got, int n) {
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Irecv(got, 1, type, peer, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    EXPECT(flag);
    expect_arrived("cancelled", got, n, 0, 0, -1);
}

static void freed_send(MPI_Datatype type, int *got, int n) {
    int *first = filled(2 * n, 1), *second = filled(2 * n, 2);
    MPI_Request request;
    MPI_Isend(first, 1, type, peer, 1, WORLD, &request);
    MPI_Request_free(&request);
    EXPECT(request == MPI_REQUEST_NULL);
    /* This must not be given the first one's staging buffer. */
    MPI_Sendrecv(second, 1, type, peer, 2, got, 1, type, peer, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(got, 1, type, peer, 1, WORLD, MPI_STATUS_IGNORE);
    expect_arrived("freed send", got, n, n, 1, -1);
    MPI_Barrier(WORLD);
    free(first), free(second);
}

/* Both ranks have seen their synchronous sends complete by the time that the collective ends. */
static void freed_receive(MPI_Datatype type, int *got, int n, int is_persistent) {
    MPI_Request request = MPI_REQUEST_NULL;
    int sum;
    fill(got, 2 * n, -1);
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(got, 1, type, peer, 3, WORLD, &request);
    if (is_persistent) MPI_Start(&request);
    MPI_Request_free(&request);
    send_plain(n, 3, 3);
    if (is_persistent) MPI_Barrier(WORLD);
    else MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    expect_arrived("freed receive", got, n, n, 3, -1);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) {
        MPI_Datatype type = strided("column", n, 2);
        int *got = filled(2 * n, -1);
        cancelled(type, got, n);
        freed_send(type, got, n);
        freed_receive(type, got, n, 0);
        freed_receive(type, got, n, 1);
        MPI_Type_free(&type);
        free(got);
    }
    return finish();
}
