/* The all-to-all collectives, where ranks use different types for the same data. */
#include "trap.h"

enum { MAX_BLOCKS = 8 };

/* A block of 2n ints: every other one, or on every third rank the first half. */
static MPI_Datatype block_type(int n, int who) {
    MPI_Datatype data, type;
    MPI_Type_vector(n, 1, who % 3 == 2 ? 1 : 2, MPI_INT, &data);
    MPI_Type_create_resized(data, 0, 8 * n, &type);
    MPI_Type_free(&data);
    return named("block", type);
}

static void note_and_reset(const char *what, int *got, int n) {
    note_bytes(what, got, 2 * (size_t)n * MAX_BLOCKS * sizeof *got);
    fill(got, 2 * n * MAX_BLOCKS, -1);
}

static void run(int n, MPI_Comm inter, MPI_Comm topologies[3]) {
    int *mine = filled(2 * n * MAX_BLOCKS, rank), *got = filled(2 * n * MAX_BLOCKS, -1);
    int ones[MAX_BLOCKS], some[MAX_BLOCKS], at[MAX_BLOCKS];
    MPI_Aint addresses[MAX_BLOCKS];
    MPI_Datatype types[MAX_BLOCKS];
    for (int i = 0; i < MAX_BLOCKS; i++) {
        ones[i] = 1, some[i] = (i + rank) % 3 != 0, addresses[i] = at[i] = 8 * n * (MAX_BLOCKS - 1 - i);
        types[i] = block_type(n, rank + i);
    }
    MPI_Alltoall(mine, 1, types[0], got, 1, types[1], WORLD);
    note_and_reset("alltoall", got, n);
    MPI_Alltoall(mine, 1, types[0], got, n, MPI_INT, inter);
    note_and_reset("between groups", got, n);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, mine, 1, types[0], WORLD);
    MPI_Alltoallw(mine, some, at, types, got, some, at, types, WORLD);
    note_and_reset("alltoallw", got, n);
    for (int i = 0; i < 3; i++) {
        MPI_Neighbor_alltoallw(mine, ones, addresses, types, got, ones, addresses, types, topologies[i]);
        note_and_reset("neighbours", got, n);
    }
#if MPI_VERSION >= 4
    const MPI_Count large_ones[MAX_BLOCKS] = {1, 1, 1, 1, 1, 1, 1, 1};
    MPI_Alltoallw_c(mine, large_ones, addresses, types, got, large_ones, addresses, types, WORLD);
    note_and_reset("large counts", got, n);
#endif
    for (int i = 0; i < MAX_BLOCKS; i++) MPI_Type_free(&types[i]);
    free(mine), free(got);
}

static void records(MPI_Comm line) {
    enum { COUNT = 50, INTS = 8 * COUNT * MAX_BLOCKS };
    int *mine = filled(INTS, rank), *got = filled(INTS, -1);
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE_INT},
                           &type);
    type = named("record", type);
    MPI_Alltoall(mine, COUNT, type, got, COUNT, type, WORLD);
    note_bytes("records", got, INTS * sizeof *got);
    /* Against the standard, but both hosts let a neighbour send less than is expected. */
    MPI_Datatype types[] = {type, type};
    MPI_Aint at[] = {0, 32 * COUNT};
    MPI_Neighbor_alltoallw(mine + 1, (int[]){3, 3}, at, types, got, (int[]){COUNT, COUNT}, at, types, line);
    note_bytes("short block", got, INTS * sizeof *got);
    MPI_Type_free(&type);
    free(mine), free(got);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm half, inter, topologies[3];
    MPI_Comm_split(WORLD, rank == 0, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
    /* The ends of the line have MPI_PROC_NULL for a neighbour. */
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &topologies[0]);
    MPI_Graph_create(WORLD, ranks, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &topologies[1]);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, weight = 1;
    int sources = rank > 0, destinations = next > 0;
#if defined MPICH && MPICH_NUMVERSION < 40100000
    /* It reads past its own arrays when the two differ. */
    sources = destinations = 1;
#endif
    MPI_Dist_graph_create_adjacent(WORLD, sources, &previous, &weight, destinations, &next, &weight,
                                   MPI_INFO_NULL, 0, &topologies[2]);
    FOR_EACH_SIZE(n) run(n, inter, topologies);
    records(topologies[0]);
    for (int i = 0; i < 3; i++) MPI_Comm_free(&topologies[i]);
    MPI_Comm_free(&inter), MPI_Comm_free(&half);
    return finish();
}
