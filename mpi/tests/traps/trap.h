/* What the trap programs share. Each rank writes all that it observes to rank-N.txt, which must come out the
 * same with and without the layer. Ranks work in pairs. */
#ifndef TRAP_H
#define TRAP_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Ints in a message: one that the hosts send at once, and one for which they wait for the receiver. */
enum { SMALL = 24, LARGE = 40000 };
#define WORLD MPI_COMM_WORLD
#define FOR_EACH_SIZE(n) for (int n = SMALL; n; n = n == SMALL ? LARGE : 0)
#define NOTE(...) (fprintf(transcript, __VA_ARGS__), fputc('\n', transcript))
#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

static int rank, ranks, peer, is_sender;
static FILE *transcript;

static inline _Noreturn void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: rank %d expected %s\n", file, line, rank, condition);
    abort();
}

static inline void start(int threading) {
    int provided;
    char path[32];
    MPI_Init_thread(NULL, NULL, threading, &provided);
    EXPECT(provided >= threading);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    peer = rank ^ 1;
    is_sender = rank % 2 == 0;
    snprintf(path, sizeof path, "rank-%d.txt", rank);
    transcript = fopen(path, "w");
    EXPECT(transcript);
}

static inline int finish(void) {
    NOTE("finished");
    fclose(transcript);
    return MPI_Finalize();
}

static inline int error_class(int code) {
    int class = MPI_SUCCESS;
    MPI_Error_class(code, &class);
    return class;
}

/* Uses a type as a time loop would have, so that the layer has compiled it with its default settings. */
static inline void warm(MPI_Datatype type) {
    MPI_Aint lb, extent, true_lb, true_extent;
    int size;
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    if (size == 0 || extent <= 0 || true_lb < 0 || true_lb + true_extent > 1 << 24) return;
    char *source = calloc(true_lb + true_extent + extent, 1), *packed = malloc(2 * (size_t)size);
    for (int use = 0; use < 30 + 1000000 / (size + 200); use++) {
        int position = 0;
        MPI_Pack(source, 1 + use % 2, type, packed, 2 * size, &position, MPI_COMM_SELF);
    }
    free(source), free(packed);
}

static inline MPI_Datatype named(const char *name, MPI_Datatype type) {
    MPI_Type_set_name(type, name);
    MPI_Type_commit(&type);
    if (getenv("WARM_TYPES")) warm(type);
    return type;
}

/* n ints, each `stride` after the one before. */
static inline MPI_Datatype strided(const char *name, int n, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(n, 1, stride, MPI_INT, &type);
    return named(name, type);
}

/* Records of 13 bytes in 24, no two of whose fields have one size. */
enum { RECORD_INTS = 6 };
#if defined MPICH && !defined I_MPI_VERSION && MPICH_NUMVERSION < 40200000
/* Its own collectives abort on long messages of records. */
#define RECORDS(wanted) ((wanted) % 500)
#else
#define RECORDS(wanted) (wanted)
#endif
static inline MPI_Datatype record(const char *name) {
    MPI_Datatype type, members[] = {MPI_INT, MPI_DOUBLE, MPI_CHAR};
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 8, 17}, members, &type);
    return named(name, type);
}

static inline int value(int seed, int index) {
    return (int)((unsigned)seed * 1000003u + (unsigned)index * 2654435761u);
}

static inline void fill(int *ints, int n, int seed) {
    for (int i = 0; i < n; i++) ints[i] = value(seed, i);
}

static inline int *filled(int n, int seed) {
    int *ints = malloc((size_t)n * sizeof *ints);
    EXPECT(ints);
    fill(ints, n, seed);
    return ints;
}

static inline void note_bytes(const char *what, const void *memory, size_t len) {
    uint32_t hash = 2166136261u;
    for (size_t i = 0; i < len; i++) hash = (hash ^ ((const unsigned char *)memory)[i]) * 16777619u;
    NOTE("%s: %08x", what, hash);
}

static inline void note_status(const char *what, const MPI_Status *status, MPI_Datatype type) {
    int count, elements;
    MPI_Get_count(status, type, &count);
    MPI_Get_elements(status, type, &elements);
    NOTE("%s: from %d, tag %d, count %d, elements %d", what, status->MPI_SOURCE, status->MPI_TAG, count,
         elements);
}

/* Checks 2n ints: the first `arrived` even ones come from the seed `sent`, and all others still from `own`.
 */
static inline void expect_arrived(const char *what, const int *ints, int n, int arrived, int sent, int own) {
    note_bytes(what, ints, 2 * (size_t)n * sizeof *ints);
    for (int i = 0; i < 2 * n; i++) {
        if (ints[i] != value(i % 2 == 0 && i / 2 < arrived ? sent : own, i)) give_up(what, "int", i);
    }
}

/* Through a volatile, since gcc takes MPICH's constant for an array that is too short. */
static inline MPI_Status *no_statuses(void) {
    MPI_Status *volatile ignore = MPI_STATUSES_IGNORE;
    return ignore;
}

/* Each rank of a pair sends the other one item of `type`, which is n ints at a stride of 2. */
static inline void swap(const char *what, MPI_Datatype type, int n) {
    int *mine = filled(2 * n, rank), *got = filled(2 * n, -1);
    MPI_Request requests[2];
    MPI_Irecv(got, 1, type, peer, 0, WORLD, &requests[0]);
    MPI_Isend(mine, 1, type, peer, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, no_statuses());
    expect_arrived(what, got, n, n, peer, -1);
    free(mine), free(got);
}

/* Sends the first n even ints of a seed, as plain ints. */
static inline void send_plain(int n, int seed, int tag) {
    int *ints = filled(n + 1, seed);
    for (int i = 0; i < n; i++) ints[i] = value(seed, 2 * i);
    MPI_Ssend(ints, n, MPI_INT, peer, tag, WORLD);
    free(ints);
}

#endif
