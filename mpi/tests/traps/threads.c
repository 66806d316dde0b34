/* MPI_THREAD_MULTIPLE: threads share one type, make and free their own, and pass request handles around. */
#include <pthread.h>
#include <sched.h>

#include "trap.h"

enum { THREADS = 4, ROUNDS = 200, PEER_ROUNDS = 3 };
static MPI_Datatype shared;

static void *work(void *tag_address) {
    int tag = *(int *)tag_address, mine[2 * SMALL], got[2 * SMALL];
    for (int round = 0; round < ROUNDS; round++) {
        /* Most rounds stay within the rank, so that they do not wait for a core. */
        int other = round < PEER_ROUNDS ? peer : rank;
        MPI_Datatype own;
        MPI_Type_vector(SMALL, 1, 2, MPI_INT, &own);
        MPI_Type_set_name(own, "own");
        MPI_Type_commit(&own);
        MPI_Request requests[2];
        fill(mine, 2 * SMALL, round * THREADS + tag), fill(got, 2 * SMALL, -1);
        MPI_Irecv(got, 1, round % 2 ? own : shared, other, tag, WORLD, &requests[0]);
        MPI_Isend(mine, 1, round % 2 ? shared : own, other, tag, WORLD, &requests[1]);
        MPI_Type_free(&own);
        for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        for (int i = 0; i < 2 * SMALL; i++) EXPECT(got[i] == (i % 2 ? value(-1, i) : mine[i]));
    }
    return NULL;
}

/* Two threads may poll one request, and whichever sees it complete finds the data in place. */
static MPI_Request polled;
static int *polled_ints;

static void *poll_until_complete(void *unused) {
    for (int done = 0; !done; sched_yield()) MPI_Request_get_status(polled, &done, MPI_STATUS_IGNORE);
    EXPECT(polled_ints[2 * LARGE - 2] == value(7, 2 * LARGE - 2));
    return unused;
}

static void poll_twice_and_cancel(void) {
    MPI_Datatype type = strided("polled", LARGE, 2);
    pthread_t other;
    for (int round = 0; round < PEER_ROUNDS; round++) {
        polled_ints = filled(2 * LARGE, -1);
        MPI_Irecv(polled_ints, 1, type, peer, 0, WORLD, &polled);
        EXPECT(pthread_create(&other, NULL, poll_until_complete, NULL) == 0);
        send_plain(LARGE, 7, 0);
        poll_until_complete(NULL);
        pthread_join(other, NULL);
        MPI_Wait(&polled, MPI_STATUS_IGNORE);
        MPI_Irecv(polled_ints, 1, type, peer, 99, WORLD, &polled);
        MPI_Cancel(&polled);
        MPI_Wait(&polled, MPI_STATUS_IGNORE);
        free(polled_ints);
    }
    MPI_Type_free(&type);
}

int main(void) {
    start(MPI_THREAD_MULTIPLE);
    pthread_t threads[THREADS];
    int tags[THREADS];
    shared = strided("shared", SMALL, 2);
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        EXPECT(pthread_create(&threads[i], NULL, work, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Type_free(&shared);
    poll_twice_and_cancel();
    return finish();
}
