/* A large transpose, which Open MPI's fragments would cut into single columns, and a face of a grid so large
 * that it is compared with the host on one tile of memory. */
#include <sys/mman.h>

#include "trap.h"

static void transpose(void) {
    enum { SIDE = 1024 };
    MPI_Datatype column, type;
    int *mine = filled(SIDE * SIDE, rank), *got = filled(SIDE * SIDE, -1);
    MPI_Type_vector(SIDE, 1, SIDE, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &type);
    type = named("columns", type);
    for (int step = 0; step < 4; step++) {
        MPI_Sendrecv(mine, SIDE, type, peer, 0, got, SIDE * SIDE, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
    EXPECT(got[1] == value(peer, SIDE));
    note_bytes("transposed", got, sizeof *got * SIDE * SIDE);
    MPI_Type_free(&column), MPI_Type_free(&type);
    free(mine), free(got);
}

/* Reading memory that was never written takes none. */
static void sparse_face(void) {
    enum { CELLS = 1 << 12, STRIDE = 1024 };
    int *grid = mmap(NULL, sizeof(int) * CELLS * STRIDE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *packed = filled(CELLS, 0);
    MPI_Datatype type = strided("face", CELLS, STRIDE);
    for (int step = 0, position = 0; step < 1500; step++, position = 0) {
        MPI_Pack(grid, 1, type, packed, 4 * CELLS, &position, WORLD);
    }
    MPI_Type_free(&type);
    free(packed);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    transpose();
    if (rank == 0) sparse_face();
    return finish();
}
