/* Bursts of sends that are freed at once. With little room, their buffers must come back for the next. */
#include "trap.h"

enum { BURST = 40 };

static void burst(const char *name, int n, int sends) {
    MPI_Datatype type = strided(name, n, 2);
    int *mine[BURST], *got = filled(2 * n, -1);
    for (int i = 0; i < sends; i++) {
        MPI_Request request;
        mine[i] = filled(2 * n, i);
        MPI_Issend(mine[i], 1, type, peer, i, WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < sends; i++) {
        PMPI_Recv(got, 1, type, peer, i, WORLD, MPI_STATUS_IGNORE);
        expect_arrived(name, got, n, n, i, -1);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < sends; i++) free(mine[i]);
    MPI_Type_free(&type);
    free(got);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    burst("burst", SMALL, BURST);
    for (int i = 0; i < 8; i++) burst("later", LARGE, 1);
    return finish();
}
