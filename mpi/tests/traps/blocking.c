/* Blocking sends and receives, and packed data that is received with a derived type and the reverse. */
#include "trap.h"

static void exchange(int n) {
    MPI_Datatype type = strided("column", n, 2);
    int *mine = filled(2 * n, rank), *got = filled(2 * n, -1), *packed = filled(n, -1), position = 0;
    MPI_Status status;
    MPI_Message message;
    if (is_sender) {
        MPI_Send(mine, 1, type, peer, 1, WORLD);
        MPI_Ssend(mine, 1, type, peer, 2, WORLD);
        MPI_Pack(mine, 1, type, packed, 4 * n, &position, WORLD);
        MPI_Send(packed, position, MPI_PACKED, peer, 3, WORLD);
    } else {
        MPI_Mprobe(peer, 1, WORLD, &message, &status);
        note_status("probed", &status, type);
        MPI_Mrecv(got, 1, type, &message, MPI_STATUS_IGNORE);
        expect_arrived("matched", got, n, n, peer, -1);

        fill(got, 2 * n, -2);
        MPI_Recv(packed, 4 * n, MPI_PACKED, peer, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Unpack(packed, 4 * n, &position, got, 1, type, WORLD);
        expect_arrived("received as packed", got, n, n, peer, -2);

        fill(got, 2 * n, -3);
        MPI_Recv(got, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        note_status("sent as packed", &status, type);
        expect_arrived("sent as packed", got, n, n, peer, -3);
    }
    fill(got, 2 * n, -4);
    MPI_Sendrecv(mine, 1, type, peer, 4, got, 1, type, peer, 4, WORLD, &status);
    note_status("both ways", &status, type);
    expect_arrived("both ways", got, n, n, peer, -4);
    MPI_Sendrecv_replace(mine, 1, type, peer, 5, peer, 5, WORLD, MPI_STATUS_IGNORE);
    expect_arrived("replaced", mine, n, n, peer, rank);
    MPI_Type_free(&type);
    free(mine), free(got), free(packed);
}

/* MPICH cuts a long message into pieces, and none may end inside a field. A rank may also send to itself. */
static void records(MPI_Datatype type, int n) {
    int *mine = filled(RECORD_INTS * n, rank), *got = filled(RECORD_INTS * n, -1);
    for (int other = 0; other < 2; other++) {
        MPI_Request request;
        /* This receive is left to the host. */
        PMPI_Irecv(got, n, type, rank ^ other, 0, WORLD, &request);
        MPI_Send(mine, n, type, rank ^ other, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        note_bytes("records", got, sizeof *got * RECORD_INTS * n);
    }
    MPI_Sendrecv(mine + 1, n - 1, type, peer, 0, got, n, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
    note_bytes("one record short", got, sizeof *got * RECORD_INTS * n);
    MPI_Type_free(&type);
    free(mine), free(got);
}

/* The last two fields of three. MPICH 5 aborts if they come as contiguous data, unless its heap is clean. */
static MPI_Datatype last_fields(void) {
    MPI_Datatype fields, type, members[] = {MPI_DOUBLE, MPI_INT64_T};
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){8, 16}, members, &fields);
    MPI_Type_create_resized(fields, 0, 4 * RECORD_INTS, &type);
    MPI_Type_free(&fields);
    return named("last fields", type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) {
        exchange(n);
        records(record("record"), n), records(record("record"), n + 3), records(last_fields(), n);
    }
    return finish();
}
