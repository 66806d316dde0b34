/* What the examples share. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline int argument(int argc, char **argv, int index, int fallback) {
    int value = index < argc ? atoi(argv[index]) : fallback;
    if (value < 1) {
        fprintf(stderr, "usage: %s [SIZE [STEPS]], both positive\n", argv[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return value;
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) MPI_Abort(MPI_COMM_WORLD, 1);
    return memory;
}

/* Prints a checksum of every rank's data, and the seconds since `start`. */
static inline void conclude(const void *data, size_t len, double start) {
    double seconds = MPI_Wtime() - start;
    uint64_t own = 0, all;
    int rank;
    for (size_t i = 0; i < len; i++) own = own * 1099511628211u + ((const unsigned char *)data)[i];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    own *= 2u * rank + 1;
    MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("checksum %016llx\nseconds %.4f\n", (unsigned long long)all, seconds);
}
