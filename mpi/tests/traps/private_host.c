/* Has no MPI until it loads ./libtrap.so privately, as Python loads mpi4py. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
    void *trap = dlopen("./libtrap.so", RTLD_NOW | RTLD_LOCAL);
    if (!trap) return fprintf(stderr, "%s\n", dlerror());
    return ((int (*)(void))dlsym(trap, "main"))();
}
