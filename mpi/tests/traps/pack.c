/* MPI_Pack and MPI_Unpack: positions, short buffers, uncommitted types, long doubles and external32. */
#include "trap.h"

static void several_in_one_buffer(int n) {
    MPI_Datatype type = strided("packed", n, 2);
    int *source = filled(4 * n, 1), *back = filled(2 * n, 2), len = 12 * n + 3, position = 3;
    char *packed = calloc(len, 1);
    MPI_Pack(source, 1, type, packed, len, &position, WORLD);
    MPI_Pack(source, 2, type, packed, len, &position, WORLD);
    EXPECT(position == len);
    note_bytes("packed", packed, len);
    position = 3;
    MPI_Unpack(packed, len, &position, back, 1, type, WORLD);
    EXPECT(position == 3 + 4 * n);
    expect_arrived("unpacked", back, n, n, 1, 2);

    MPI_Aint external = 0;
    MPI_Pack_external("external32", source, 1, type, packed, len, &external);
    note_bytes("external32", packed, external);
    MPI_Type_free(&type);
    free(source), free(back), free(packed);
}

static void try_pack(const char *what, const int *source, MPI_Datatype type, int len, MPI_Comm comm) {
    int packed[SMALL] = {0}, position = 0;
    int class = error_class(MPI_Pack(source, 1, type, packed, len, &position, comm));
    NOTE("%s: class %d, position %d", what, class, position);
    note_bytes(what, packed, sizeof packed);
}

static void mistakes(void) {
    MPI_Datatype type = strided("misused", SMALL, 2);
    int *source = filled(2 * SMALL, 3), position = 0;
    try_pack("too short", source, type, 4 * SMALL - 8, WORLD);
    try_pack("no communicator", source, type, 4 * SMALL, MPI_COMM_NULL);
    try_pack("no type", source, MPI_DATATYPE_NULL, 4 * SMALL, WORLD);
    NOTE("negative count: %d", error_class(MPI_Pack(source, -1, type, source, 4, &position, WORLD)));
    NOTE("no position: %d", error_class(MPI_Pack(source, 1, type, source, 4 * SMALL, NULL, WORLD)));

    /* This is likely to get the handle of the committed one. */
    MPI_Type_free(&type);
    MPI_Type_vector(SMALL, 1, 2, MPI_INT, &type);
    for (int i = 0; i < 3; i++) EXPECT(MPI_Send(source, 1, type, peer, 0, WORLD) != MPI_SUCCESS);
    try_pack("uncommitted", source, type, 4 * SMALL, WORLD);
    MPI_Type_free(&type);
    free(source);
}

static void long_doubles(void) {
    long double source[16], back[16] = {0}, packed[8];
    MPI_Datatype type;
    int position = 0;
    memset(source, 0x55, sizeof source);
    for (int i = 0; i < 16; i++) source[i] = i / 3.0L;
    MPI_Type_vector(8, 1, 2, MPI_LONG_DOUBLE, &type);
    type = named("long doubles", type);
    MPI_Pack(source, 1, type, packed, sizeof packed, &position, WORLD);
    position = 0;
    MPI_Unpack(packed, sizeof packed, &position, back, 1, type, WORLD);
    for (int i = 0; i < 16; i++) NOTE("long double %La", back[i]);
    MPI_Type_free(&type);
}

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FOR_EACH_SIZE(n) several_in_one_buffer(n);
    mistakes();
    long_doubles();
    return finish();
}
