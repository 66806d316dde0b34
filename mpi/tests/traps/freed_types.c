/* Types that are freed while in use, handles that come back as other types, and duplicates. */
#include "trap.h"

static void freed_while_pending(int n, int is_persistent) {
    MPI_Datatype type = strided("freed", n, 2);
    int *mine = filled(2 * n, rank), *got = filled(2 * n, -1);
    MPI_Request requests[2];
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(got, 1, type, peer, 0, WORLD, &requests[0]);
    (is_persistent ? MPI_Send_init : MPI_Isend)(mine, 1, type, peer, 0, WORLD, &requests[1]);
    MPI_Type_free(&type);
    MPI_Datatype successor = strided("successor", n, 3);
    if (is_persistent) MPI_Startall(2, requests);
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        if (is_persistent) MPI_Request_free(&requests[i]);
    }
    expect_arrived("freed type", got, n, n, peer, -1);
    MPI_Type_free(&successor);
    free(mine), free(got);
}

static void expect_stride(MPI_Datatype type, int stride) {
    int source[10 * SMALL], packed[SMALL], position = 0;
    fill(source, 10 * SMALL, 1);
    MPI_Pack(source, 1, type, packed, sizeof packed, &position, WORLD);
    for (int i = 0; i < SMALL; i++) EXPECT(packed[i] == source[i * stride]);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) freed_while_pending(n, 0), freed_while_pending(n, 1);
    for (int stride = 2; stride < 10; stride++) {
        MPI_Datatype type = strided("reused", SMALL, stride), twin;
        expect_stride(type, stride);
        MPI_Type_dup(type, &twin);
        MPI_Type_set_name(twin, "duplicate");
        /* As Fortran does, unseen. */
        (stride % 2 ? PMPI_Type_free : MPI_Type_free)(&type);
        expect_stride(twin, stride), expect_stride(twin, stride);
        MPI_Type_free(&twin);
    }
    return finish();
}
