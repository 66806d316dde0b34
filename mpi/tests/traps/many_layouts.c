/* Uses hundreds of layouts, one of them far more than the others. With `abort` it then aborts, and with
 * `truncate` it makes an error that the default handler must end it for. */
#include "trap.h"

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    MPI_Datatype type = strided("line\nbreak \033[31m\"", LARGE, 2);
    for (int step = 0; step < 50; step++) swap("large", type, LARGE);
    for (int n = 2; n < 300; n++) {
        MPI_Datatype small = strided("", n, 2);
        swap("small", small, n);
        MPI_Type_free(&small);
    }
    MPI_Barrier(WORLD);
    if (!strcmp(argv[argc - 1], "abort") && rank == 1) MPI_Abort(WORLD, 3);
    if (!strcmp(argv[argc - 1], "truncate")) {
        MPI_Request request;
        MPI_Irecv(filled(2 * LARGE, 0), 1, type, peer, 0, WORLD, &request);
        send_plain(LARGE + 1, 0, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    MPI_Type_free(&type);
    return finish();
}
