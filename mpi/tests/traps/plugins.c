/* Libraries that are loaded late: one that completes requests unseen, and then a GPU runtime. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "trap.h"

static void exchange(const char *name, int *got, int (*wait)(MPI_Request *, MPI_Status *)) {
    MPI_Datatype type = strided(name, SMALL, 2);
    MPI_Request request;
    int position = 0, packed[SMALL];
    fill(got, 2 * SMALL, -1);
    MPI_Irecv(got, 1, type, peer, 0, WORLD, &request);
    send_plain(SMALL, 1, 0);
    wait(&request, MPI_STATUS_IGNORE);
    expect_arrived(name, got, SMALL, SMALL, 1, -1);
    MPI_Pack(got, 1, type, packed, sizeof packed, &position, WORLD);
    MPI_Type_free(&type);
}

int main(void) {
    int *on_heap = filled(2 * SMALL, 0);
    int *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start(MPI_THREAD_SINGLE);
    exchange("before", mapped, MPI_Wait);

    void *plugin = dlopen("./libwait.so", RTLD_NOW);
    EXPECT(plugin);
    exchange("hidden", mapped, (int (*)(MPI_Request *, MPI_Status *))dlsym(plugin, "wait_unseen"));

    EXPECT(dlopen("./libcudart.so", RTLD_NOW));
    exchange("mapped", mapped, MPI_Wait);
    exchange("heap", on_heap, MPI_Wait);
    free(on_heap);
    return finish();
}
