/* Non-blocking and persistent requests, completed in every way, among others that are not staged. */
#include "completion.h"

static void check_and_overwrite(int *got, int n, int sent) {
    expect_arrived("completed", got, n, n, sent, -1);
    fill(got, 2 * n, -1);
}

static void run(int n, int is_persistent) {
    MPI_Datatype type = strided("column", n, 2);
    int *mine = filled(2 * n, 0), *got = filled(2 * n, -1), plain = 0;
    MPI_Request requests[REQUESTS] = {MPI_REQUEST_NULL};
    MPI_Status statuses[REQUESTS];
    if (is_persistent) {
        MPI_Recv_init(&plain, 1, MPI_INT, peer, 1, WORLD, &requests[1]);
        MPI_Recv_init(got, 1, type, peer, 0, WORLD, &requests[2]);
        MPI_Send_init(mine, 1, type, peer, 0, WORLD, &requests[3]);
        /* A request that was never started is complete, and delivers nothing. */
        MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
        expect_arrived("never started", got, n, 0, 0, -1);
    }
    for (enum way way = 0; way < WAYS; way++) {
        fill(mine, 2 * n, 100 * way + rank);
        if (is_persistent) {
            MPI_Startall(2, &requests[1]);
            MPI_Start(&requests[3]);
        } else {
            MPI_Irecv(&plain, 1, MPI_INT, peer, 1, WORLD, &requests[1]);
            MPI_Irecv(got, 1, type, peer, 0, WORLD, &requests[2]);
            (way % 2 ? MPI_Issend : MPI_Isend)(mine, 1, type, peer, 0, WORLD, &requests[3]);
        }
        MPI_Send(&rank, 1, MPI_INT, peer, 1, WORLD);
        complete(way, requests, 2, (n == SMALL) == is_persistent ? statuses : no_statuses());
        check_and_overwrite(got, n, 100 * way + peer);
        /* What the program has written since must stay. */
        MPI_Waitall(REQUESTS, requests, statuses);
        expect_arrived("delivered once", got, n, 0, 0, -1);
        EXPECT(plain == peer);
    }
    for (int i = 1; i < REQUESTS && is_persistent; i++) MPI_Request_free(&requests[i]);
    MPI_Type_free(&type);
    free(mine), free(got);
}

/* Small sends complete at once, and the hosts give them all one handle. */
static void many_at_once(void) {
    enum { MANY = 20 };
    MPI_Datatype type = strided("many", 4, 2);
    int mine[MANY][8], got[MANY][8];
    MPI_Request requests[2 * MANY];
    MPI_Status statuses[2 * MANY];
    for (int i = 0; i < MANY; i++) {
        fill(mine[i], 8, i), fill(got[i], 8, -1);
        MPI_Isend(mine[i], 1, type, peer, i, WORLD, &requests[i]);
    }
    for (int i = 0; i < MANY; i++) MPI_Irecv(got[i], 1, type, peer, i, WORLD, &requests[MANY + i]);
    MPI_Waitall(2 * MANY, requests, statuses);
    for (int i = 0; i < MANY; i++) {
        note_status("many", &statuses[MANY + i], type);
        check_and_overwrite(got[i], 4, i);
    }
    MPI_Type_free(&type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) run(n, 0), run(n, 1);
    many_at_once();
    return finish();
}
