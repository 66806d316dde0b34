/* A program that looks for the large-count functions at run time, and uses whichever it finds. */
#include <dlfcn.h>

#include "trap.h"

typedef int sendrecv(const void *, MPI_Count, MPI_Datatype, int, int, void *, MPI_Count, MPI_Datatype, int,
                     int, MPI_Comm, MPI_Status *);
typedef int igatherv(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *, const MPI_Aint *,
                     MPI_Datatype, int, MPI_Comm, MPI_Request *);
typedef int pack(const void *, MPI_Count, MPI_Datatype, void *, MPI_Count, MPI_Count *, MPI_Comm);

#define FOUND(type, name) ((type *)dlsym(dlopen(NULL, RTLD_NOW), name))

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Count len = ((MPI_Count)1 << 31) + 5, position = 1, count;
    char *source = calloc(len, 1), *got = calloc(len + 1, 1);
    MPI_Status status;
    MPI_Request request;
    EXPECT(source && got);
    source[0] = 1, source[len - 1] = 2;
    FOUND(sendrecv, "MPI_Sendrecv_c")(source, len, MPI_BYTE, 0, 0, got, len, MPI_BYTE, 0, 0, WORLD, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &count);
    EXPECT(count == len && got[0] == 1 && got[len - 1] == 2);
    FOUND(pack, "MPI_Pack_c")(source, len, MPI_BYTE, got, len + 1, &position, WORLD);
    EXPECT(position == len + 1 && got[1] == 1 && got[len] == 2);
    FOUND(igatherv, "MPI_Igatherv_c")(source, 1, MPI_BYTE, got, (MPI_Count[]){1}, (MPI_Aint[]){7}, MPI_BYTE, 0,
                                      WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(got[7] == 1);
    free(source), free(got);
    return finish();
}
