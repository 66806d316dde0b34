// Fills one ghost face of a periodic 3-D grid from the opposite face.
//
//     cc halo.c $(pkg-config --cflags --libs packjit) && ./a.out

#include <packjit.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 32 };

static double grid[N + 2][N + 2][N + 2], message[N][N];

static void check(int error) {
    if (error) {
        fprintf(stderr, "%s\n", packjit_last_error());
        exit(1);
    }
}

// The inner points whose last index is z.
static packjit_packer *face(int64_t z) {
    const int64_t sizes[] = {N + 2, N + 2, N + 2}, subsizes[] = {N, N, 1}, starts[] = {1, 1, z};
    packjit_type *type;
    packjit_packer *packer;
    check(packjit_type_subarray(3, sizes, subsizes, starts, PACKJIT_ORDER_C, PACKJIT_DOUBLE, &type));
    check(packjit_commit(type, &packer));
    packjit_type_free(type);
    return packer;
}

int main(void) {
    for (int x = 1; x <= N; x++)
        for (int y = 1; y <= N; y++) grid[x][y][N] = 100 * x + y;

    packjit_packer *edge = face(N), *ghost = face(0);
    check(packjit_pack(edge, grid, 1, message, sizeof message));
    check(packjit_unpack(ghost, message, sizeof message, grid, 1));
    packjit_packer_free(edge);
    packjit_packer_free(ghost);

    printf("ghost point (3, 4) holds %g\n", grid[3][4][0]);
    return grid[3][4][0] == 304 ? 0 : 1;
}
