/* Libraries that come and go: two builds of a solver with its own serial stand-in for MPI, which are loaded
 * privately beside a real MPI that is private too. This file is ./libtrap.so. */
#include <dlfcn.h>

#include "trap.h"

int main(void) {
    start(MPI_THREAD_SINGLE);
    /* Open MPI 4 makes itself global, after which no stand-in is reached. */
    int has_stand_ins = !dlsym(dlopen(NULL, RTLD_NOW), "PMPI_Bcast");
    MPI_Datatype type = strided("column", LARGE, 2);
    for (int build = 1; build <= 2; build++) {
        const char *path = build == 1 ? "./libsolver1.so" : "./libsolver2.so";
        void *solver = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        int *ints = filled(2 * LARGE, rank);
        EXPECT(solver);
        for (int round = 0; round < 2; round++) {
            EXPECT(!has_stand_ins || ((int (*)(void))dlsym(solver, "solve"))() == build);
            MPI_Bcast(ints, 1, type, 0, WORLD);
        }
        expect_arrived("beside a stand-in", ints, LARGE, LARGE, 0, rank);
        dlclose(solver);
        EXPECT(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
        free(ints);
    }
    MPI_Type_free(&type);
    return finish();
}
