/* One-sided calls, file I/O and reductions, none of which is staged. Open MPI's engine serves them all. */
#include "trap.h"

static void add(void *in, void *out, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / 4; i++) ((unsigned *)out)[2 * i] += ((unsigned *)in)[2 * i];
}

static void run(int n) {
    MPI_Datatype type = strided("column", n, 2), wider = strided("wider", n, 3);
    int *mine = filled(3 * n, rank), *got = filled(3 * n, -1), *shared;
    MPI_Win window;
    MPI_Win_allocate(12 * n, 4, MPI_INFO_NULL, WORLD, &shared, &window);
    const struct { int count; MPI_Datatype type; } targets[] = {{1, type}, {1, wider}, {n, MPI_INT}};
    for (int i = 0; i < 3; i++) {
        fill(shared, 3 * n, 10 + i);
        MPI_Win_fence(0, window);
        MPI_Put(mine, 1, type, peer, 0, targets[i].count, targets[i].type, window);
        MPI_Win_fence(0, window);
        MPI_Accumulate(mine, 1, type, peer, 0, targets[i].count, targets[i].type, MPI_BXOR, window);
        MPI_Win_fence(0, window);
        MPI_Put(mine + 1, 1, type, peer, 0, targets[i].count, targets[i].type, window);
        MPI_Win_fence(0, window);
        MPI_Get(got, 1, type, peer, 0, targets[i].count, targets[i].type, window);
        MPI_Win_fence(0, window);
        note_bytes("put", shared, 12 * (size_t)n), note_bytes("got", got, 12 * (size_t)n);
    }
    MPI_Win_free(&window);

    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 4 * n * rank, mine, 1, wider, MPI_STATUS_IGNORE);
    MPI_File_sync(file), MPI_Barrier(WORLD), MPI_File_sync(file);
    MPI_File_read_at(file, 4 * n * peer, got, 1, type, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    EXPECT(got[2 * n - 2] == value(peer, 3 * n - 3));

    MPI_Op sum;
    MPI_Op_create(add, 1, &sum);
    MPI_Allreduce(mine, got, 1, type, sum, WORLD);
    note_bytes("sum", got, 12 * (size_t)n);
    MPI_Op_free(&sum), MPI_Type_free(&type), MPI_Type_free(&wider);
    free(mine), free(got);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    FOR_EACH_SIZE(n) run(n);
    return finish();
}
