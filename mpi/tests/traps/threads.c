/* MPI_THREAD_MULTIPLE: threads share one type, make and free their own, and pass request handles around. */
#include <pthread.h>

#include "trap.h"

enum { THREADS = 4, ROUNDS = 200, PEER_ROUNDS = 3 };
static MPI_Datatype shared;

static void *work(void *tag_address) {
    int tag = *(int *)tag_address, mine[2 * SMALL], got[2 * SMALL];
    for (int round = 0; round < ROUNDS; round++) {
        /* Most rounds stay within the rank, so that they do not wait for a core. */
        int other = round < PEER_ROUNDS ? peer : rank;
        MPI_Datatype own = strided("own", SMALL, 2);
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
    return finish();
}
