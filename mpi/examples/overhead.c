/* What the layer costs where it cannot help. Each job is timed in turns through MPI_, which reaches the
 * layer, and through PMPI_, which does not. Run it on two ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name) (is_layered ? MPI_##name : PMPI_##name)

enum { ROUNDS = 201, STEPS = 1000, LONGEST = 128 };
static int rank;
static double source[2 * LONGEST], packed[LONGEST];

static void round_trip(int is_layered, int count, MPI_Datatype type) {
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) CALL(Send)(source, count, type, !rank, 0, MPI_COMM_WORLD);
        else CALL(Recv)(source, count, type, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void ping_pong(int is_layered, int step) {
    (void)step;
    round_trip(is_layered, 8, MPI_BYTE);
}

static MPI_Datatype new_type(int is_layered, int count) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &type);
    CALL(Type_commit)(&type);
    return type;
}

static void new_type_packed(int is_layered, int step) {
    MPI_Datatype type = new_type(is_layered, 8 + step % 100);
    int position = 0;
    CALL(Pack)(source, 1, type, packed, sizeof packed, &position, MPI_COMM_WORLD);
    CALL(Type_free)(&type);
}

static void new_type_sent(int is_layered, int step) {
    MPI_Datatype type = new_type(is_layered, 8 + step % 100);
    round_trip(is_layered, 1, type);
    CALL(Type_free)(&type);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(const char *name, void (*job)(int, int)) {
    double ratios[ROUNDS], seconds[2];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            int is_layered = (round + turn) % 2;
            double start = MPI_Wtime();
            for (int step = 0; step < STEPS; step++) job(is_layered, step);
            seconds[is_layered] = MPI_Wtime() - start;
        }
        ratios[round] = seconds[1] / seconds[0];
    }
    qsort(ratios, ROUNDS, sizeof *ratios, ascending);
    if (rank == 0)
        printf("%-28s %6.0f ns bare, %+5.1f%% through the layer\n", name, seconds[0] / STEPS * 1e9,
               100 * (ratios[ROUNDS / 2] - 1));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank < 2) {
        compare("8-byte ping-pong", ping_pong);
        compare("new type, packed once", new_type_packed);
        compare("new type, one round trip", new_type_sent);
    }
    return MPI_Finalize();
}
