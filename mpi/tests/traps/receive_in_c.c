/* Posts a receive in C, for Fortran to complete. */
#include <mpi.h>

void receive_in_c(int *ints, const MPI_Fint *type, const MPI_Fint *peer, MPI_Fint *request) {
    MPI_Request posted;
    MPI_Irecv(ints, 1, MPI_Type_f2c(*type), *peer, 0, MPI_COMM_WORLD, &posted);
    *request = MPI_Request_c2f(posted);
}
