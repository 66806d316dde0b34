/* A 3-D halo exchange on a periodic grid of ranks, with subarray types and non-blocking messages.
 * Usage: halo [CELLS_A_SIDE [STEPS]] */
#include <stddef.h>

#include "timing.h"

/* Neighbours need only the density and the material. */
struct cell {
    double density, scratch;
    int material;
};

static MPI_Datatype shared_fields(void) {
    MPI_Aint offsets[] = {offsetof(struct cell, density), offsetof(struct cell, material)};
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
    return type;
}

/* The layer of cells at `place` along `axis`. */
static MPI_Datatype face(int n, int axis, int place) {
    int sizes[] = {n + 2, n + 2, n + 2}, subsizes[] = {n, n, n}, starts[] = {1, 1, 1};
    MPI_Datatype cell = shared_fields(), type;
    subsizes[axis] = 1, starts[axis] = place;
    MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_C, cell, &type);
    MPI_Type_free(&cell);
    MPI_Type_commit(&type);
    return type;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int n = argument(argc, argv, 1, 48), steps = argument(argc, argv, 2, 2000);
    int rank, ranks, shape[3] = {0}, neighbours[6];
    MPI_Comm grid;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 3, shape, (int[]){1, 1, 1}, 0, &grid);
    MPI_Comm_rank(grid, &rank);

    MPI_Datatype edges[6], ghosts[6];
    for (int side = 0; side < 6; side++) {
        int axis = side / 2, opposite;
        MPI_Cart_shift(grid, axis, side % 2 ? 1 : -1, &opposite, &neighbours[side]);
        edges[side] = face(n, axis, side % 2 ? n : 1);
        ghosts[side] = face(n, axis, side % 2 ? n + 1 : 0);
    }
    size_t row = n + 2, plane = row * row, len = plane * row;
    struct cell *cells = allocate(len, sizeof *cells);
    for (size_t i = 0; i < len; i++) cells[i].density = (i * 7 + rank) % 1000, cells[i].material = rank;

    double start = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        MPI_Request requests[12];
        MPI_Status statuses[12];
        for (int side = 0; side < 6; side++)
            MPI_Irecv(cells, 1, ghosts[side], neighbours[side], side ^ 1, grid, &requests[side]);
        for (int side = 0; side < 6; side++)
            MPI_Isend(cells, 1, edges[side], neighbours[side], side, grid, &requests[6 + side]);
        MPI_Waitall(12, requests, statuses);
        /* Stands in for the stencil: one row that touches the halo is relaxed at each step. */
        struct cell *cell = cells + (1 + step % n) * plane + row + 1;
        for (int i = 0; i < n; i++, cell++) {
            cell->scratch = cell[-1].density + (cell - row)->density + (cell - plane)->density;
            cell->density = (cell->scratch + (cell - plane)->material) / 3;
        }
    }
    conclude(cells, len * sizeof *cells, start);

    for (int side = 0; side < 6; side++) MPI_Type_free(&edges[side]), MPI_Type_free(&ghosts[side]);
    MPI_Comm_free(&grid);
    free(cells);
    return MPI_Finalize();
}
