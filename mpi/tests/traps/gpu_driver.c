/* Stand-ins for a GPU. With -DAWARE_MPI, an MPI_Pack that can read "device" memory. With -DCUDA or -DAMD, the
 * query of that driver. With neither, a driver that cannot be asked. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

extern const void *device, *contents;

#if defined AWARE_MPI
const void *device, *contents;

const void *to_device(const void *host, size_t len) {
    contents = host;
    return device = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int MPI_Pack(const void *source, int count, MPI_Datatype type, void *packed, int len, int *at, MPI_Comm comm) {
    return PMPI_Pack(source == device ? contents : source, count, type, packed, len, at, comm);
}
#elif defined CUDA
int cuPointerGetAttribute(unsigned *kind, int attribute, uintptr_t address) {
    *kind = 2;
    return attribute == 2 && address == (uintptr_t)device ? 0 : 1;
}
#elif defined AMD
int hsa_amd_pointer_info(const void *address, uint32_t *answer) {
    answer[1] = address == device;
    return answer[0] < 8;
}
#endif
