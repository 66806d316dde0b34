/* A stand-in for an MPI whose ABI the layer does not know, and with -DPROGRAM a program that calls it. */
#include <stdio.h>
#include <string.h>

int MPI_Send(const void *, int, long, int, int, long);

#ifdef PROGRAM
int main(void) { return MPI_Send("text", -4, 1L << 40, 5, 6, -7) != 42; }
#else
int PMPI_Get_library_version(char *text, int *len) {
    return *len = (int)strlen(strcpy(text, "MPICH Version: 4.0")), 0;
}
int MPI_Get_library_version(char *text, int *len) { return PMPI_Get_library_version(text, len); }
int MPI_Send(const void *data, int count, long type, int to, int tag, long comm) {
    printf("%s %d %ld %d %d %ld\n", (const char *)data, count, type, to, tag, comm);
    return 42;
}
#endif
