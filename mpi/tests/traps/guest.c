/* A program that traps floating-point exceptions, runs on a small fibre, forks, and has little memory. */
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "trap.h"

#if defined OPEN_MPI || defined I_MPI_VERSION
enum { STACK_BYTES = 32 << 10 };
#else
/* MPICH's own pack has a frame of 256 KiB. */
enum { STACK_BYTES = 288 << 10 };
#endif
enum { FORKS = 20 };

static void pack_once(MPI_Datatype type, const int *source, int *packed, int n) {
    int position = 0;
    MPI_Pack(source, 1, type, packed, 4 * n, &position, WORLD);
    EXPECT(packed[n - 1] == source[2 * n - 2]);
}

static void on_fibre(void) {
    MPI_Datatype type = strided("fibre", LARGE, 2), fields = record("fibre's record");
    int *ints = filled(RECORD_INTS * 1001, rank);
    swap("on a fibre", type, LARGE);
    MPI_Sendrecv_replace(ints, RECORDS(1001), fields, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    note_bytes("records on a fibre", ints, sizeof *ints * RECORD_INTS * 1001);
    MPI_Type_free(&type), MPI_Type_free(&fields);
    free(ints);
}

static void small_stack_and_traps(void) {
    static ucontext_t caller, fibre;
    char *guarded = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *stack = guarded + (1 << 19);
    EXPECT(mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    /* The MPI connects to its peer on the large stack. */
    MPI_Sendrecv_replace(stack, STACK_BYTES, MPI_BYTE, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES}, fibre.uc_link = &caller;
    makecontext(&fibre, on_fibre, 0);
    swapcontext(&caller, &fibre);
    fedisableexcept(FE_ALL_EXCEPT);
}

static atomic_int has_forked_enough;

/* Keeps the layer busy with layouts that it has not seen. */
static void *compile_more(void *source) {
    int packed[SMALL];
    for (MPI_Aint extent = 8; !has_forked_enough; extent += 8) {
        MPI_Datatype column, type;
        MPI_Type_vector(SMALL, 1, 2, MPI_INT, &column);
        MPI_Type_create_resized(column, 0, extent, &type);
        MPI_Type_commit(&type);
        pack_once(type, source, packed, SMALL);
        MPI_Type_free(&column), MPI_Type_free(&type);
    }
    return NULL;
}

/* Each child leaves through exit, and so runs all that the layer does at the end. */
static void forks(void) {
    int *source = filled(2 * SMALL, 1), status;
    pthread_t compiler;
    fflush(NULL);
    EXPECT(pthread_create(&compiler, NULL, compile_more, source) == 0);
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) alarm(20), exit(0);
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    has_forked_enough = 1;
    pthread_join(compiler, NULL);
    free(source);
}

/* A list of a million blocks, with ever more room for the layer to learn it in. */
static void little_memory(void) {
    enum { BLOCKS = 1 << 20 };
    int *source = filled(2 * BLOCKS, 1), *packed = filled(BLOCKS, 0);
    struct rlimit before, capped;
    EXPECT(getrlimit(RLIMIT_AS, &before) == 0);
    for (long spare_mib = 2; spare_mib < 100; spare_mib *= 2) {
        MPI_Datatype type;
        long pages = 0;
        for (int i = 0; i < BLOCKS; i++) packed[i] = 2 * i + (i < BLOCKS - 1 && value(spare_mib, i) >> 9 & 1);
        MPI_Type_create_indexed_block(BLOCKS, 1, packed, MPI_INT, &type);
        MPI_Type_set_name(type, "long list");
        MPI_Type_commit(&type);
        FILE *sizes = fopen("/proc/self/statm", "r");
        EXPECT(sizes && fscanf(sizes, "%ld", &pages) == 1 && fclose(sizes) == 0);
        capped = (struct rlimit){pages * getpagesize() + (spare_mib << 20), before.rlim_max};
        EXPECT(setrlimit(RLIMIT_AS, &capped) == 0);
        for (int use = 0; use < 10; use++) pack_once(type, source, packed, BLOCKS);
        EXPECT(setrlimit(RLIMIT_AS, &before) == 0);
        MPI_Type_free(&type);
    }
    free(source), free(packed);
}

int main(void) {
    start(MPI_THREAD_SERIALIZED);
    small_stack_and_traps();
    if (rank == 0) forks();
    if (rank == 1) little_memory();
    return finish();
}
