// Transposes a matrix on the program's own team of threads.
//
//     cc -fopenmp openmp.c $(pkg-config --cflags --libs packjit) && ./a.out

#include <omp.h>
#include <packjit.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000 };

static double matrix[N][N], transposed[N][N];

static void check(int error) {
    if (error) {
        fprintf(stderr, "%s\n", packjit_last_error());
        exit(1);
    }
}

int main(void) {
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) matrix[row][column] = N * row + column;

    // One item is a column, and the next one starts a double later.
    packjit_type *column, *narrow_column;
    packjit_packer *columns;
    check(packjit_type_vector(N, 1, N, PACKJIT_DOUBLE, &column));
    check(packjit_type_resized(column, 0, sizeof(double), &narrow_column));
    check(packjit_commit(narrow_column, &columns));

#pragma omp parallel
    check(packjit_pack_part(columns, matrix, N, transposed, sizeof transposed, (size_t)omp_get_thread_num(),
                            (size_t)omp_get_num_threads()));

    packjit_packer_free(columns);
    packjit_type_free(narrow_column);
    packjit_type_free(column);

    int wrong = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) wrong += transposed[i][j] != matrix[j][i];
    printf("%d wrong elements\n", wrong);
    return wrong != 0;
}
