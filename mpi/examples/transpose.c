/* The transpose in a parallel 2-D FFT: one MPI_Alltoall, whose types do all the rearranging.
 * Usage: transpose [ROWS_A_RANK [STEPS]] */
#include <complex.h>

#include "timing.h"

/* Commits `type` with another extent, and frees the original. */
static MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent) {
    MPI_Datatype result;
    MPI_Type_create_resized(type, 0, extent, &result);
    MPI_Type_commit(&result);
    MPI_Type_free(&type);
    return result;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rows = argument(argc, argv, 1, 256), steps = argument(argc, argv, 2, 200), rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int columns = rows * ranks;
    size_t len = (size_t)rows * columns;
    float complex *matrix = allocate(len, sizeof *matrix), *transposed = allocate(len, sizeof *matrix);
    for (size_t i = 0; i < len; i++) matrix[i] = (float)i + (float)rank * I;

    /* Each rank is sent a square column by column, and stores it row by row. */
    MPI_Datatype column, square;
    MPI_Type_vector(rows, 1, columns, MPI_C_FLOAT_COMPLEX, &column);
    MPI_Type_vector(rows, rows, columns, MPI_C_FLOAT_COMPLEX, &square);
    column = resized(column, sizeof *matrix);
    square = resized(square, rows * sizeof *matrix);

    double start = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        MPI_Alltoall(matrix, rows, column, transposed, 1, square, MPI_COMM_WORLD);
        float complex *swap = matrix;
        matrix = transposed, transposed = swap;
        /* Stands in for the transform of the rows. */
        for (int i = 0; i < columns; i++) matrix[i] *= I;
    }
    conclude(matrix, len * sizeof *matrix, start);

    MPI_Type_free(&column), MPI_Type_free(&square);
    free(matrix), free(transposed);
    return MPI_Finalize();
}
