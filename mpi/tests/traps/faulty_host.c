/* Gives the host a bug. With the argument `pack` or `unpack`, that function always gets one byte wrong, and
 * results must not change however long the type is used. With `late` it errs on the program's data only.
 * With `version` it claims to be an Open MPI that the layer does not know. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "trap.h"

#define HOSTS(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static const char *fault = "";
static int ints[2 * SMALL];

int PMPI_Pack(const void *source, int count, MPI_Datatype type, void *packed, int len, int *position,
              MPI_Comm comm) {
    int code = HOSTS(PMPI_Pack)(source, count, type, packed, len, position, comm);
    ((char *)packed)[5] ^= !strcmp(fault, "pack") || (!strcmp(fault, "late") && source == ints);
    return code;
}

int PMPI_Unpack(const void *packed, int len, int *position, void *destination, int count, MPI_Datatype type,
                MPI_Comm comm) {
    int code = HOSTS(PMPI_Unpack)(packed, len, position, destination, count, type, comm);
    *(char *)destination ^= !strcmp(fault, "unpack");
    return code;
}

int PMPI_Get_library_version(char *text, int *len) {
    if (strcmp(fault, "version")) return HOSTS(PMPI_Get_library_version)(text, len);
    return *len = (int)strlen(strcpy(text, "Open MPI v5.9.0")), 0;
}

int main(int argc, char **argv) {
    int packed[SMALL], position = 0;
    fault = argv[argc - 1];
    start(MPI_THREAD_SINGLE);
    MPI_Datatype type = strided("column", SMALL, 2);
    MPI_Pack(ints, 1, type, packed, sizeof packed, &position, WORLD);
    MPI_Type_free(&type);
    return finish();
}
