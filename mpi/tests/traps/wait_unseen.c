/* A library that completes requests as profilers and Fortran bindings do. */
#include <mpi.h>

int wait_unseen(MPI_Request *request, MPI_Status *status) { return PMPI_Wait(request, status); }
