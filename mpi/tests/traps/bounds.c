/* Types on whose bounds or bytes the MPIs disagree, and those that are awkward to read back. */
#include "trap.h"

enum { MIDDLE = 2048 };

static void send_three(const char *name, MPI_Datatype type) {
    int *mine = filled(2 * MIDDLE, rank), *got = filled(2 * MIDDLE, -1), packed[MIDDLE], position = 0;
    type = named(name, type);
    MPI_Pack(mine + MIDDLE, 3, type, packed, sizeof packed, &position, WORLD);
    note_bytes(name, packed, position);
    MPI_Sendrecv(mine + MIDDLE, 3, type, peer, 0, got + MIDDLE, 3, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
    note_bytes(name, got, 2 * MIDDLE * sizeof *got);
    MPI_Type_free(&type);
    free(mine), free(got);
}

/* Nests the type, so that its extent matters. */
static void send_nested(const char *name, MPI_Datatype child) {
    MPI_Datatype type;
    MPI_Type_vector(2, 2, 3, child, &type);
    MPI_Type_free(&child);
    send_three(name, type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Datatype type, member;

    MPI_Type_create_hvector(2, 1, 9, MPI_INT, &type);
    send_nested("unaligned", type);

    MPI_Type_create_resized(MPI_INT, -4, 32, &member);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){member, MPI_DOUBLE_INT},
                           &type);
    MPI_Type_free(&member);
    send_nested("sticky", type);

    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &member);
    MPI_Type_vector(3, 1, 2, member, &type);
    send_nested("f90", type);

    MPI_Type_set_name(MPI_SHORT, "MPI_DOUBLE");
    MPI_Type_vector(3, 1, 2, MPI_SHORT, &type);
    send_nested("renamed", type);

    int sizes[] = {6, 4}, kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK}, grid[] = {2, 2};
    int blocks[] = {2, MPI_DISTRIBUTE_DFLT_DARG};
    MPI_Type_create_darray(4, 1, 2, sizes, kinds, blocks, grid, MPI_ORDER_FORTRAN, MPI_INT, &type);
    send_nested("darray", type);

#if MPI_VERSION >= 4
    MPI_Type_create_subarray_c(2, (MPI_Count[]){4, 5}, (MPI_Count[]){2, 3}, (MPI_Count[]){1, 2}, MPI_ORDER_C,
                               MPI_SHORT, &member);
    MPI_Type_create_darray_c(4, 1, 2, (MPI_Count[]){6, 4}, kinds, blocks, grid, MPI_ORDER_C, member, &type);
    MPI_Type_free(&member);
    MPI_Type_create_hindexed_c(1, (MPI_Count[]){1}, (MPI_Count[]){-8}, type, &member);
    MPI_Type_free(&type);
    send_three("large count", member);
#endif

    MPI_Type_vector(4, 1, -1, MPI_CHAR, &type);
    send_three("backwards", type);
    MPI_Type_create_hvector(3, 1, 12, MPI_C_FLOAT_COMPLEX, &type);
    send_three("complex", type);
    return finish();
}
