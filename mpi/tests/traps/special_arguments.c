/* MPI_BOTTOM, MPI_PROC_NULL, a count of 0, an empty type, and the large-count forms with small counts. */
#include "trap.h"

static void absolute_addresses(void) {
    /* Ordinary static data lies so far from the stack that there is not always room to compare the type. */
    static _Thread_local int in_data[4], long_data[LARGE];
    int on_stack[4], lengths[] = {4, 4, LARGE};
    MPI_Aint addresses[3];
    MPI_Datatype type;
    fill(in_data, 4, rank), fill(on_stack, 4, rank), fill(long_data, LARGE, rank);
    MPI_Get_address(on_stack, &addresses[0]);
    MPI_Get_address(in_data, &addresses[1]);
    MPI_Get_address(long_data, &addresses[2]);
    MPI_Type_create_hindexed(3, lengths, addresses, MPI_INT, &type);
    type = named("absolute", type);
    if (is_sender) MPI_Send(MPI_BOTTOM, 1, type, peer, 0, WORLD);
    else MPI_Recv(MPI_BOTTOM, 1, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
    EXPECT(in_data[3] == value(rank & ~1, 3) && on_stack[3] == in_data[3]);
    note_bytes("long", long_data, sizeof long_data);
    MPI_Type_free(&type);
}

static void nothing_to_move(MPI_Datatype type, int *ints) {
    MPI_Datatype empty = strided("empty", 0, 2);
    MPI_Request requests[2];
    MPI_Status status;
    /* The edge of a grid: these buffers are far from any memory. */
    void *nowhere = (void *)(uintptr_t)0x10000;
    MPI_Sendrecv(nowhere, 1, type, MPI_PROC_NULL, 0, ints, 1, type, MPI_PROC_NULL, 0, WORLD, &status);
    note_status("no peer", &status, type);
    MPI_Isend(nowhere, 1, type, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(ints, 1, type, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Sendrecv(NULL, 0, type, peer, 0, NULL, 0, type, peer, 0, WORLD, &status);
    note_status("count 0", &status, type);
    MPI_Sendrecv(ints, 5, empty, peer, 0, ints + 1, 5, empty, peer, 0, WORLD, MPI_STATUS_IGNORE);
    expect_arrived("nothing", ints, SMALL, 0, 0, -1);
    MPI_Type_free(&empty);
}

/* A library that suits several MPIs finds these by weak reference, and so finds the layer's on any host. */
#if MPI_VERSION < 4
int MPI_Irecv_c(void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request *) __attribute__((weak));
int MPI_Send_c(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm) __attribute__((weak));
#define LARGE_OR_PLAIN(name, ...) (name##_c ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))
#else
#define LARGE_OR_PLAIN(name, ...) name##_c(__VA_ARGS__)
#endif

static void large_counts(MPI_Datatype type, int *got) {
    int *mine = filled(2 * SMALL, rank);
    MPI_Request request;
    LARGE_OR_PLAIN(MPI_Irecv, got, 1, type, peer, 0, WORLD, &request);
    LARGE_OR_PLAIN(MPI_Send, mine, 1, type, peer, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_arrived("large count", got, SMALL, SMALL, peer, -1);
#if MPI_VERSION >= 4
    /* Only the front of this supposed buffer is touched. */
    int packed[SMALL];
    MPI_Count huge = (MPI_Count)1 << 33, position = 0;
    MPI_Pack_c(mine, 1, type, packed, huge, &position, WORLD);
    EXPECT(position == sizeof packed);
    position = 0;
    MPI_Unpack_c(packed, sizeof packed, &position, got, 1, type, WORLD);
    expect_arrived("large buffer", got, SMALL, SMALL, rank, -1);
#endif
    free(mine);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Datatype type = strided("column", SMALL, 2);
    int *ints = filled(2 * SMALL, -1);
    absolute_addresses();
    nothing_to_move(type, ints);
    large_counts(type, ints);
    MPI_Type_free(&type);
    free(ints);
    return finish();
}
