/* Messages that are shorter than their receive, even ones that end inside a basic element. */
#include "trap.h"

static void whole_ints(MPI_Datatype type, int n, int sent) {
    int *got = filled(2 * n, -1);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(got, 1, type, peer, 0, WORLD, &request);
    send_plain(sent, sent, 0);
    MPI_Wait(&request, &status);
    note_status("short", &status, type);
    expect_arrived("short", got, n, sent, sent, -1);
    free(got);
}

/* A mismatch of types, on which MPICH's result and count vary with the size. Only the data is compared. */
static void cut_records(void) {
    MPI_Datatype type;
    int *mine = filled(32, 1), got[32];
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE},
                           &type);
    type = named("cut", type);
#ifndef OPEN_MPI
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
#endif
    for (int len = 1; len < 40; len += 3) {
        fill(got, 32, -1);
        if (is_sender) MPI_Send(mine, len, MPI_PACKED, peer, 0, WORLD);
        else MPI_Recv(got, 3, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
        note_bytes("cut", got, sizeof got);
    }
    MPI_Type_free(&type);
    free(mine);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) {
        MPI_Datatype type = strided("column", n, 2);
        const int sent[] = {n, n - 1, n / 2, 1, 0};
        for (int i = 0; i < 5; i++) whole_ints(type, n, sent[i]);
        MPI_Type_free(&type);
    }
    cut_records();
    return finish();
}
