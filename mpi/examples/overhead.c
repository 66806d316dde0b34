/* What the layer costs where it cannot help. Each job is timed in turns through MPI_, which reaches the
 * layer, and through PMPI_, which does not. Run it on two ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name) (is_layered ? MPI_##name : PMPI_##name)

enum { ROUNDS = 201, LONGEST = 65536 };
static int rank;
static double source[2 * LONGEST], packed[LONGEST];

static void round_trip(int is_layered, int count, MPI_Datatype type) {
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) CALL(Send)(source, count, type, !rank, 0, MPI_COMM_WORLD);
        else CALL(Recv)(source, count, type, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void ping_pong(int is_layered, int count) { round_trip(is_layered, count, MPI_DOUBLE); }

/* No layout comes twice. */
static MPI_Datatype new_type(int is_layered, int count) {
    static MPI_Aint extent;
    MPI_Datatype vector, type;
    MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &vector);
    MPI_Type_create_resized(vector, 0, extent += 8, &type);
    CALL(Type_commit)(&type);
    CALL(Type_free)(&vector);
    return type;
}

static void new_type_packed(int is_layered, int count) {
    MPI_Datatype type = new_type(is_layered, count);
    int position = 0;
    CALL(Pack)(source, 1, type, packed, sizeof packed, &position, MPI_COMM_WORLD);
    CALL(Type_free)(&type);
}

static void new_type_sent(int is_layered, int count) {
    MPI_Datatype type = new_type(is_layered, count);
    round_trip(is_layered, 1, type);
    CALL(Type_free)(&type);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(const char *name, void (*job)(int, int), int count) {
    double ratios[ROUNDS], seconds[2];
    int steps = 1 + 50000 / (count + 50);
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            int is_layered = (round + turn) % 2;
            double start = MPI_Wtime();
            for (int step = 0; step < steps; step++) job(is_layered, count);
            seconds[is_layered] = (MPI_Wtime() - start) / steps;
        }
        ratios[round] = seconds[1] / seconds[0];
    }
    qsort(ratios, ROUNDS, sizeof *ratios, ascending);
    if (rank > 0) return;
    printf("%-25s %7d bytes: %8.0f ns bare, ", name, 8 * count, seconds[0] * 1e9);
    printf("%+5.1f%% through the layer\n", 100 * (ratios[ROUNDS / 2] - 1));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank < 2) compare("contiguous ping-pong", ping_pong, 1);
    for (int count = 16; count <= LONGEST && rank < 2; count *= 8) {
        compare("new type, packed once", new_type_packed, count);
        compare("new type, one round trip", new_type_sent, count);
    }
    return MPI_Finalize();
}
