/* Every collective that is staged, blocking and not, where ranks use different types for the same data. */
#include "trap.h"

enum { MAX_BLOCKS = 8 };
static int is_started, *mine, *got;
static size_t len;

/* Makes a collective call, or starts its non-blocking form and waits for that, and notes what came. */
#define CALL(blocking, started, ...)                                                                         \
    do {                                                                                                     \
        MPI_Request request;                                                                                 \
        if (is_started) MPI_##started(__VA_ARGS__, &request), PMPI_Wait(&request, MPI_STATUS_IGNORE);        \
        else MPI_##blocking(__VA_ARGS__);                                                                    \
        note_bytes(#blocking, got, len * sizeof *got);                                                       \
        fill(got, (int)len, -1 - rank);                                                                      \
    } while (0)

/* A block of 2n ints: every other one, or on every third rank the first half. */
static MPI_Datatype block_type(int n, int who) {
    MPI_Datatype data, type;
    MPI_Type_vector(n, 1, who % 3 == 2 ? 1 : 2, MPI_INT, &data);
    MPI_Type_create_resized(data, 0, 8 * n, &type);
    MPI_Type_free(&data);
    return named("block", type);
}

/* The blocks of a side lie in reverse order. Each has `count` items, or in `some` perhaps one fewer. */
struct side {
    int count, counts[MAX_BLOCKS], some[MAX_BLOCKS], places[MAX_BLOCKS], bytes[MAX_BLOCKS];
    MPI_Aint addresses[MAX_BLOCKS];
    MPI_Datatype types[MAX_BLOCKS];
};

static struct side lay_out(int count, const MPI_Datatype *types, int distinct) {
    struct side s = {.count = count};
    MPI_Aint lb, extent;
    MPI_Type_get_extent(types[0], &lb, &extent);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        s.counts[i] = count, s.some[i] = count - ((i + rank) % 3 == 0), s.types[i] = types[i % distinct];
        s.places[i] = count * (MAX_BLOCKS - 1 - i), s.addresses[i] = s.bytes[i] = s.places[i] * (int)extent;
    }
    return s;
}

/* MPICH sends blocks on as plain bytes, and then aborts if a long message is cut inside a record's field. */
static int survives_forwarding(const struct side *s) { return ranks == 2 || s->count <= SMALL; }

/* `root` is as this rank is to give it. Arguments that the standard calls insignificant are nonsense. */
static void rooted(const struct side *s, MPI_Comm comm, int root, int is_root) {
    int n = s->count, none = is_root ? n : -5;
    MPI_Datatype a = s->types[0], b = is_root ? s->types[1] : MPI_DATATYPE_NULL;
    const int *counts = is_root ? s->counts : NULL, *places = is_root ? s->places : NULL;
    CALL(Bcast, Ibcast, got, n, a, root, comm);
    CALL(Gatherv, Igatherv, mine, n, a, got, counts, places, b, root, comm);
    CALL(Scatterv, Iscatterv, mine, counts, places, b, got, n, a, root, comm);
    if (!survives_forwarding(s)) return;
    CALL(Gather, Igather, mine, n, a, got, none, b, root, comm);
    if (n <= SMALL) CALL(Scatter, Iscatter, mine, none, b, got, n, a, root, comm);
}

static void among_all(const struct side *s, MPI_Comm comm, const int *counts) {
    MPI_Datatype a = s->types[0], b = s->types[1];
    CALL(Allgather, Iallgather, mine, s->count, a, got, s->count, b, comm);
    CALL(Allgatherv, Iallgatherv, mine, s->count, a, got, s->counts, s->places, b, comm);
    CALL(Alltoall, Ialltoall, mine, s->count, a, got, s->count, b, comm);
    CALL(Alltoallv, Ialltoallv, mine, counts, s->places, a, got, counts, s->places, b, comm);
    CALL(Alltoallw, Ialltoallw, mine, counts, s->bytes, s->types, got, counts, s->bytes, s->types, comm);
}

static void in_place(const struct side *s) {
    MPI_Datatype a = s->types[0], none = MPI_DATATYPE_NULL;
    int n = s->count;
    CALL(Allgather, Iallgather, MPI_IN_PLACE, 0, none, got, n, a, WORLD);
    /* These go as plain bytes on any number of ranks. */
    if (n > SMALL) return;
    CALL(Alltoall, Ialltoall, MPI_IN_PLACE, 0, none, got, n, a, WORLD);
    CALL(Alltoallv, Ialltoallv, MPI_IN_PLACE, NULL, NULL, none, got, s->counts, s->places, a, WORLD);
    CALL(Gather, Igather, rank ? mine : MPI_IN_PLACE, n, a, got, n, a, 0, WORLD);
    CALL(Scatter, Iscatter, mine, n, a, rank ? got : MPI_IN_PLACE, n, a, 0, WORLD);
}

static void among_neighbours(const struct side *s, MPI_Comm comm) {
    MPI_Datatype a = s->types[0], b = s->types[1];
    const int *counts = s->counts, *at = s->places;
    CALL(Neighbor_allgather, Ineighbor_allgather, mine, s->count, a, got, s->count, b, comm);
    CALL(Neighbor_allgatherv, Ineighbor_allgatherv, mine, s->count, a, got, counts, at, b, comm);
    CALL(Neighbor_alltoall, Ineighbor_alltoall, mine, s->count, a, got, s->count, b, comm);
    CALL(Neighbor_alltoallv, Ineighbor_alltoallv, mine, counts, at, a, got, counts, at, b, comm);
    CALL(Neighbor_alltoallw, Ineighbor_alltoallw, mine, counts, s->addresses, s->types, got, counts,
         s->addresses, s->types, comm);
}

static void odd_blocks(const struct side *s, MPI_Comm line) {
    MPI_Datatype a = s->types[0];
    /* An end of the line has one neighbour, and may name the same memory for the other. */
    const int at[] = {0, rank == 0 || rank == ranks - 1 ? 0 : s->count};
    CALL(Neighbor_alltoallv, Ineighbor_alltoallv, mine, s->counts, at, a, got, s->counts, at, a, line);
    /* Against the standard, but the hosts let a neighbour send less than is expected. */
    const int fewer[] = {s->count / 2 + 1, s->count / 2 + 1};
    MPI_Neighbor_alltoallw(mine, fewer, s->addresses, s->types, got, s->counts, s->addresses, s->types, line);
    note_bytes("short block", got, len * sizeof *got);
#if MPI_VERSION >= 4
    MPI_Count counts[MAX_BLOCKS];
    for (int i = 0; i < MAX_BLOCKS; i++) counts[i] = s->count;
    CALL(Alltoallw_c, Ialltoallw_c, mine, counts, s->addresses, s->types, got, counts, s->addresses, s->types,
         WORLD);
#endif
}

static void run(struct side s, int block_ints, MPI_Comm inter, const MPI_Comm topologies[3]) {
    len = (size_t)block_ints * MAX_BLOCKS;
    mine = filled((int)len, rank), got = filled((int)len, -1 - rank);
    for (is_started = 0; is_started < 2; is_started++) {
        rooted(&s, WORLD, ranks - 1, rank == ranks - 1);
        /* Rank 0 is a group by itself, and rank 1 is the root. */
        rooted(&s, inter, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, rank > 0);
        among_all(&s, WORLD, s.some);
        /* Between two groups, MPICH's own MPI_Allgather cuts records inside a field. */
        if (s.count <= SMALL) among_all(&s, inter, s.counts);
        in_place(&s);
        for (int i = 0; i < 3; i++) among_neighbours(&s, topologies[i]);
        odd_blocks(&s, topologies[0]);
    }
    free(mine), free(got);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm half, inter, topologies[3];
    MPI_Comm_split(WORLD, rank == 0, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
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
    FOR_EACH_SIZE(size) {
        /* Past every eager limit, yet quick. The records are no multiple of their alignment. */
        int n = size == SMALL ? SMALL : LARGE / 4, records = RECORDS(n / 4 + 1);
        MPI_Datatype types[3] = {block_type(n, rank), block_type(n, rank + 1), block_type(n, rank + 2)};
        MPI_Datatype fields = record("record");
        run(lay_out(1, types, 3), 2 * n, inter, topologies);
        run(lay_out(records, &fields, 1), RECORD_INTS * records, inter, topologies);
        for (int i = 0; i < 3; i++) MPI_Type_free(&types[i]);
        MPI_Type_free(&fields);
    }
    for (int i = 0; i < 3; i++) MPI_Comm_free(&topologies[i]);
    MPI_Comm_free(&inter), MPI_Comm_free(&half);
    return finish();
}
