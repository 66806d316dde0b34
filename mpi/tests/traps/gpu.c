/* Buffers in a process that has loaded the GPU library named by the argument. The "device" is memory that
 * only the stand-in for a GPU-aware MPI_Pack in gpu_driver.c can read: it faults for anyone else. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "trap.h"

static void pack(const char *name, const int *source) {
    MPI_Datatype type = strided(name, LARGE, 2);
    int *packed = filled(LARGE, 0), position = 0;
    MPI_Pack(source, 1, type, packed, 4 * LARGE, &position, WORLD);
    EXPECT(packed[LARGE - 1] == value(1, 2 * LARGE - 2));
    MPI_Type_free(&type);
    free(packed);
}

int main(int argc, char **argv) {
    start(MPI_THREAD_SINGLE);
    int *host = mmap(NULL, 8 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *(*to_device)(const int *, size_t) = dlsym(dlopen(NULL, RTLD_NOW), "to_device");
    fill(host, 2 * LARGE, 1);
    pack("before", host);
    EXPECT(argc == 2 && dlopen(argv[1], RTLD_NOW) && to_device);
    pack("host", host);
    pack("device", to_device(host, 8 * LARGE));
    return finish();
}
