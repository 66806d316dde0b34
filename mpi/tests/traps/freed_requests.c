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

/* Returns once this rank's freed receives have their data, by no call that the layer defines. */
static void settle(void) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_free(&copy);
}

/* The first and the last of these compete for one tag with receives that are not freed, staged or not. */
static void freed_receives(MPI_Datatype type, int n, int (*free_request)(MPI_Request *)) {
    enum { RECEIVES = 5, PLAIN = 2, OTHER_TAG = 3 };
    int *got[RECEIVES];
    MPI_Request requests[RECEIVES];
    for (int i = 0; i < RECEIVES; i++) {
        got[i] = filled(2 * n, -1);
        if (i == PLAIN) MPI_Irecv(got[i], n, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &requests[i]);
        else MPI_Irecv(got[i], 1, type, peer, i == OTHER_TAG ? 4 : 3, WORLD, &requests[i]);
    }
    free_request(&requests[0]), free_request(&requests[RECEIVES - 1]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < RECEIVES; i++) send_plain(n, 10 + i, i == OTHER_TAG ? 4 : 3);
    MPI_Waitall(RECEIVES, requests, no_statuses());
    settle();
    for (int i = 0; i < RECEIVES; i++) {
        if (i == PLAIN) EXPECT(got[i][n - 1] == value(10 + i, 2 * n - 2));
        else expect_arrived("freed receive", got[i], n, n, 10 + i, -1);
        free(got[i]);
    }
}

/* The communicator's end waits for the send, which nothing else does. */
static void freed_before_disconnect(MPI_Datatype type, int *got, int n) {
    int *mine = filled(2 * n, 5);
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Isend(mine, 1, type, peer, 0, copy, &request);
    MPI_Request_free(&request);
    MPI_Recv(got, 1, type, peer, 0, copy, MPI_STATUS_IGNORE);
    expect_arrived("before disconnect", got, n, n, 5, -1);
    MPI_Barrier(WORLD);
    MPI_Comm_disconnect(&copy);
    free(mine);
}

/* A library's last message, from inside MPI_Finalize. */
static int at_finalize(MPI_Comm comm, int key, void *attribute, void *state) {
    (void)comm, (void)key, (void)attribute, (void)state;
    MPI_Datatype type = strided("last", LARGE, 2);
    swap("in MPI_Finalize", type, LARGE);
    NOTE("finished");
    return MPI_Type_free(&type);
}

/* The layer stages no receive once the program has freed one, so the argument says what is freed first. */
int main(int argc, char **argv) {
    int key, is_large_first = argc > 1 && argv[1][0] == 'l';
    start(MPI_THREAD_SINGLE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    FOR_EACH_SIZE(n) {
        MPI_Datatype type = strided("column", n, 2);
        int *got = filled(2 * n, -1);
        cancelled(type, got, n);
        freed_send(type, got, n);
        freed_before_disconnect(type, got, n);
        MPI_Type_free(&type);
        free(got);
    }
    for (int turn = 0; turn < 2; turn++) {
        int n = turn == is_large_first ? SMALL : LARGE;
        MPI_Datatype type = strided("freed", n, 2);
        freed_receives(type, n, is_large_first ? PMPI_Request_free : MPI_Request_free);
        MPI_Type_free(&type);
    }
    MPI_Finalize();
    return fclose(transcript);
}
