/* Unforced, a layout that is rebuilt at every step gets compiled, and one that is used once does not. */
#include <sys/mman.h>

#include "trap.h"

static void pack_once(const char *name, const int *source, int *packed, int n) {
    MPI_Datatype type = strided(name, n, 2);
    int position = 0;
    MPI_Pack(source, 1, type, packed, 4 * n, &position, WORLD);
    EXPECT(packed[n - 1] == source[2 * n - 2]);
    MPI_Type_free(&type);
}

/* The receive names twice the memory that there is. Timing it would fault. */
static void oversized_receive(void) {
    size_t len = 16 * 65536;
    int n = (int)len / 8, *got = mmap(NULL, 2 * len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Datatype type = strided("oversized", 2 * n, 2);
    MPI_Request request;
    EXPECT(mprotect(got, len, PROT_READ | PROT_WRITE) == 0);
    fill(got, 2 * n, -1);
    for (int step = 0; step < 5; step++) {
        MPI_Irecv(got, 1, type, peer, 0, WORLD, &request);
        send_plain(SMALL, 1, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    expect_arrived("oversized", got, n, SMALL, 1, -1);
    MPI_Type_free(&type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int *source = filled(32 * LARGE, 1), *packed = filled(16 * LARGE, 0);
    for (int step = 0; step < 20; step++) {
        pack_once("rebuilt", source, packed, 16 * LARGE);
        pack_once("once", source, packed, SMALL + step);
    }
    oversized_receive();
    free(source), free(packed);
    return finish();
}
