/* Requests that are started and completed by the MPI's own functions, found as ctypes or Julia find them. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "trap.h"

static void *own(const char *name) {
    Dl_info mpi;
    EXPECT(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &mpi));
    return dlsym(dlopen(mpi.dli_fname, RTLD_NOW), name);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    __typeof__(MPI_Wait) *wait = own("MPI_Wait");
    __typeof__(MPI_Start) *start_request = own("MPI_Start");
    FOR_EACH_SIZE(n) {
        MPI_Datatype type = strided("column", n, 2);
        int *mine = filled(2 * n, 0), *got = filled(2 * n, -1);
        MPI_Request send, receive;
        MPI_Send_init(mine, 1, type, peer, 0, WORLD, &send);
        for (int round = 0; round < 3; round++) {
            fill(mine, 2 * n, 10 * round + rank);
            MPI_Irecv(got, 1, type, peer, 0, WORLD, &receive);
            start_request(&send);
            wait(&receive, MPI_STATUS_IGNORE), wait(&send, MPI_STATUS_IGNORE);
            expect_arrived("unseen", got, n, n, 10 * round + peer, -1);
        }
        MPI_Request_free(&send);
        MPI_Type_free(&type);
        free(mine), free(got);
    }
    return finish();
}
