/* Layouts that are rebuilt at every step, small or large, get compiled. Those that are used once do not, and
 * nothing is while the layer is switched off. The profiler says which messages the host had to pack, and with
 * the argument `count` those must be few. */
#include <dlfcn.h>

#include "trap.h"

static int (*packed_by_host)(void);

/* Whether the host packed the message. */
static int swap_records(const char *name, int n) {
    MPI_Datatype fields, type, members[] = {MPI_INT, MPI_SHORT};
    MPI_Request requests[2];
    int *mine = filled(4 * n, rank), *got = filled(4 * n, -1), before = packed_by_host();
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 12}, members, &fields);
    MPI_Type_contiguous(n, fields, &type);
    MPI_Type_set_name(type, name);
    MPI_Type_commit(&type);
    MPI_Irecv(got, 1, type, peer, 0, WORLD, &requests[0]);
    MPI_Isend(mine, 1, type, peer, 0, WORLD, &requests[1]);
    MPI_Type_free(&fields), MPI_Type_free(&type);
    MPI_Waitall(2, requests, no_statuses());
    EXPECT(got[4 * n - 4] == value(peer, 4 * n - 4) && got[4 * n - 3] == value(-1, 4 * n - 3));
    free(mine), free(got);
    return packed_by_host() > before;
}

int main(int argc, char **argv) {
    int counts = !strcmp(argv[argc - 1], "count");
    void *program = dlopen(NULL, RTLD_NOW);
    void (*set_enabled)(int) = (void (*)(int))dlsym(program, "packjit_mpi_set_enabled");
    packed_by_host = (int (*)(void))dlsym(program, "packed_by_host");
    EXPECT(set_enabled && packed_by_host);
    start(MPI_THREAD_SINGLE);
    for (int n = 200; n <= LARGE; n *= 200) {
        int by_host = 0, steps = 30 + 200000 / n;
        for (int step = 0; step < steps; step++) by_host += swap_records("rebuilt", n);
        EXPECT(!counts || by_host < steps / 2);
        set_enabled(0);
        EXPECT(swap_records("rebuilt", n));
        set_enabled(1);
        EXPECT(!counts || !swap_records("rebuilt", n));
    }
    for (int n = 300; n < 400; n++) EXPECT(swap_records("once", n));
    return finish();
}
