/* A profiler. It wraps a few functions, and counts the messages that the host packs with its own code. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int sends, waits, packed;

int packed_by_host(void) { return packed; }

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
    sends++;
#ifndef OPEN_MPI
    MPI_Aint lb, extent;
    int size;
    PMPI_Type_size(type, &size), PMPI_Type_get_true_extent(type, &lb, &extent);
    packed += size < extent;
#endif
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

#ifdef OPEN_MPI
int opal_generic_simple_pack(void *convertor, void *buffers, void *count, void *moved) {
    packed++;
    __typeof__(opal_generic_simple_pack) *next = dlsym(RTLD_NEXT, "opal_generic_simple_pack");
    return next(convertor, buffers, count, moved);
}
#endif

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses) {
    waits++;
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Request_free(MPI_Request *request) { return PMPI_Request_free(request); }

int MPI_Finalize(void) {
    printf("the profiler saw %d sends and %d waits\n", sends, waits);
    return PMPI_Finalize();
}
