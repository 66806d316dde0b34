/* Makes the host's own pack get one byte wrong, for --verify to find. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "trap.h"

int PMPI_Pack(const void *source, int count, MPI_Datatype type, void *packed, int len, int *position,
              MPI_Comm comm) {
    int code = ((__typeof__(PMPI_Pack) *)dlsym(RTLD_NEXT, "PMPI_Pack"))(source, count, type, packed, len,
                                                                        position, comm);
    ((char *)packed)[5] ^= 1;
    return code;
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    int source[2 * SMALL] = {0}, packed[SMALL], position = 0;
    MPI_Pack(source, 1, strided("column", SMALL, 2), packed, sizeof packed, &position, WORLD);
    return finish();
}
