// Packers, and everything that moves data.

#include "check.h"

// Selects "ab", "cd" and "ef" of `spread`.
#define PAIRS "vector(3, 2, 3, char)"
static const char spread[] = "ab-cd-ef";

static void whole_and_ranges(const packjit_packer *pairs) {
    char packed[] = "......", memory[] = "........";
    FAILS(packjit_pack(pairs, spread, 1, packed, 5), BUFFER, "6 packed bytes");
    FAILS(packjit_pack(pairs, spread, SIZE_MAX, packed, 6), OVERFLOW, "64 bits");
    FAILS(packjit_pack(NULL, spread, 1, packed, 6), NULL, "packer");
    FAILS(packjit_pack(pairs, NULL, 1, packed, 6), NULL, "base");
    FAILS(packjit_unpack(pairs, NULL, 6, memory, 1), NULL, "packed");
    FAILS(packjit_pack_range(pairs, spread, 1, 4, packed, 3), RANGE, "past the end");
    OK(packjit_pack(pairs, NULL, 0, NULL, 0));
    OK(packjit_pack_range(pairs, spread, 1, 1, packed, 3));
    SAME(packed, "bcd...");
    OK(packjit_unpack_range(pairs, packed, 3, 1, memory, 1));
    SAME(memory, ".b.cd...");
    OK(packjit_pack(pairs, spread, 1, packed, 6));
    SAME(packed, "abcdef");
    OK(packjit_unpack(pairs, packed, 6, memory, 1));
    SAME(memory, "ab.cd.ef");
}

static void absolute_addresses(void) {
    static int far = 7;
    int near = 9, packed[2] = {0, 0};
    const int64_t addresses[] = {(intptr_t)&near, (intptr_t)&far};
    packjit_type *type = NULL;
    packjit_packer *packer = NULL;
    OK(packjit_type_hindexed_block(2, 1, addresses, PACKJIT_INT, &type));
    OK(packjit_commit(type, &packer));
    CHECK(!packjit_pack(packer, NULL, 1, packed, sizeof packed) && packed[0] == 9 && packed[1] == 7);
    packjit_packer_free(packer);
    packjit_type_free(type);
}

static void cursors(void) {
    packjit_packer *pairs = commit(PAIRS);
    packjit_cursor *reader = NULL, *writer = NULL;
    char piece[4], memory[] = "........";
    size_t n = 0;
    OK(packjit_cursor_for_pack(pairs, spread, 1, &reader));
    OK(packjit_cursor_for_unpack(pairs, memory, 1, &writer));
    packjit_packer_free(pairs);
    OK(packjit_cursor_seek(reader, 1));
    CHECK(!packjit_cursor_pack(reader, piece, 4, &n) && n == 4 && !packjit_cursor_unpack(writer, piece, n, &n));
    CHECK(!packjit_cursor_pack(reader, piece, 4, &n) && n == 1 && !packjit_cursor_unpack(writer, piece, n, &n));
    SAME(memory, "bc.de.f.");
    CHECK(!packjit_cursor_position(writer, &n) && n == 5);
    CHECK(!packjit_cursor_seek(reader, SIZE_MAX) && !packjit_cursor_pack(reader, piece, 4, &n) && n == 0);
    FAILS(packjit_cursor_pack(writer, piece, 4, &n), ARGUMENT, "made for unpacking");
    FAILS(packjit_cursor_unpack(reader, piece, 4, &n), ARGUMENT, "made for packing");
    FAILS(packjit_cursor_seek(NULL, 0), NULL, "cursor");
    packjit_cursor_free(reader);
    packjit_cursor_free(writer);
}

static bool append_two(int64_t displacement, size_t len, void *text) {
    strncat((char *)text, spread + displacement, len);
    return strlen((char *)text) < 2;
}

static bool count_doubles(int64_t displacement, const packjit_type *element, size_t count, void *total) {
    if (element == PACKJIT_DOUBLE && displacement % 24 == 8) *(size_t *)total += count;
    return true;
}

static void pieces(const packjit_packer *pairs) {
    size_t n = 0, covered = 0, doubles = 0;
    char text[8] = "";
    struct iovec vectors[2];
    CHECK(!packjit_piece_count(pairs, 1, 1, 4, &n) && n == 3);
    FAILS(packjit_piece_count(pairs, 1, 1, SIZE_MAX, &n), RANGE, "past the end");
    FAILS(packjit_for_each_piece(pairs, 1, 0, 6, NULL, NULL), NULL, "visit");
    OK(packjit_for_each_piece(pairs, 1, 1, 5, append_two, text));
    SAME(text, "bcd");
    CHECK(!packjit_iovec(pairs, spread, 1, 1, 5, vectors, 2, &n, &covered) && n == 2 && covered == 3);
    CHECK(vectors[0].iov_base == spread + 1 && vectors[1].iov_base == spread + 3 && vectors[1].iov_len == 2);

    packjit_packer *record = commit("struct([1, 2], [0, 8], [int, double])");
    CHECK(!packjit_for_each_typed_piece(record, 3, 0, 59, count_doubles, &doubles) && doubles == 5);
    FAILS(packjit_for_each_typed_piece(record, 3, 1, 8, count_doubles, &doubles), RANGE, "inside an element");
    packjit_packer_free(record);
}

static void copies(const packjit_packer *pairs) {
    char memory[] = ".........", triples[] = ".......";
    OK(packjit_copy(pairs, spread, memory, 1));
    SAME(memory, "ab.cd.ef.");
    OK(packjit_copy_overlapping(pairs, memory, memory + 1, 1));
    SAME(memory, "aabccdeef");
    FAILS(packjit_copy(pairs, NULL, memory, 1), NULL, "base");
    packjit_packer *other = commit("vector(2, 3, 4, char)"), *bytes = commit("byte");
    OK(packjit_copy_between(pairs, spread, 1, other, triples, 1));
    SAME(triples, "abc.def");
    FAILS(packjit_copy_between(pairs, spread, 1, bytes, triples, 6), SIGNATURE, "byte");
    packjit_packer_free(other);
    packjit_packer_free(bytes);
}

static void external32(void) {
    packjit_packer *longs = commit("long");
    const long values[] = {1, -2}, huge = 1L << 40;
    long back[] = {0, 0};
    char packed[9] = "";
    size_t n = 0;
    CHECK(!packjit_external_size(longs, 2, &n) && n == 8);
    OK(packjit_pack_external(longs, values, 2, packed, 8));
    FAILS(packjit_pack_external(longs, &huge, 1, packed, 8), VALUE, "too large");
    SAME(packed, "\0\0\0\1\xff\xff\xff\xfe");
    CHECK(!packjit_unpack_external_range(longs, packed, 7, 0, back, 2, &n) && n == 4 && back[0] == 1 && !back[1]);
    OK(packjit_unpack_external(longs, packed, 8, back, 2));
    SAME(back, values);
    CHECK(!packjit_pack_external_range(longs, values, 2, 4, packed, 4, &n) && n == 4 && packed[3] == '\xfe');
    packjit_packer_free(longs);
}

static void reductions(void) {
    // What each makes of 6 and 3, and of 0 and 5; as one pair, the first number is the value.
    static const struct { int reduce, result[2]; } cases[] = {
        {PACKJIT_REDUCE_SUM, {9, 5}},    {PACKJIT_REDUCE_PROD, {18, 0}},  {PACKJIT_REDUCE_MIN, {3, 0}},
        {PACKJIT_REDUCE_MAX, {6, 5}},    {PACKJIT_REDUCE_LAND, {1, 0}},   {PACKJIT_REDUCE_LOR, {1, 1}},
        {PACKJIT_REDUCE_LXOR, {0, 1}},   {PACKJIT_REDUCE_BAND, {2, 0}},   {PACKJIT_REDUCE_BOR, {7, 5}},
        {PACKJIT_REDUCE_BXOR, {5, 5}},   {PACKJIT_REDUCE_MINLOC, {3, 5}}, {PACKJIT_REDUCE_MAXLOC, {6, 0}},
        {PACKJIT_REDUCE_REPLACE, {3, 5}},
    };
    packjit_packer *ints = commit("contiguous(2, int)"), *pair = commit("2int");
    const int packed[] = {3, 5};
    int memory[2];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        bool locates = cases[i].reduce == PACKJIT_REDUCE_MINLOC || cases[i].reduce == PACKJIT_REDUCE_MAXLOC;
        memory[0] = 6, memory[1] = 0;
        OK(packjit_accumulate(locates ? pair : ints, packed, 8, memory, 1, cases[i].reduce));
        SAME(memory, cases[i].result);
    }
    FAILS(packjit_accumulate(pair, packed, 8, memory, 1, PACKJIT_REDUCE_SUM), UNSUPPORTED, "2int");
    FAILS(packjit_accumulate(ints, packed, 8, memory, 1, 13), ARGUMENT, "packjit_reduce");
    OK(packjit_packer_prepare(pair, (int)PACKJIT_ROUTINE_ACCUMULATE + PACKJIT_REDUCE_MAXLOC, NULL));
    FAILS(packjit_packer_prepare(pair, PACKJIT_ROUTINE_ACCUMULATE, NULL), UNSUPPORTED, "sum");
    packjit_packer_free(ints);
    packjit_packer_free(pair);
}

static void ranges_of_a_reduction(void) {
    packjit_packer *every_other = commit("vector(3, 1, 2, int)");
    const int packed[] = {10, 20}, sums[] = {1, 2, 13, 4, 5};
    int memory[] = {1, 2, 3, 4, 5};
    size_t used = 0;
    CHECK(!packjit_accumulate_range(every_other, packed, 7, 4, memory, 1, PACKJIT_REDUCE_SUM, &used) && used == 4);
    FAILS(packjit_accumulate_range(every_other, packed, 4, 2, memory, 1, PACKJIT_REDUCE_SUM, &used), RANGE, "inside");
    SAME(memory, sums);
    packjit_packer_free(every_other);
}

static void lists_of_indices(void) {
    packjit_packer *first_of_two = commit("resized(0, 8, int)");
    const int32_t narrow[] = {2, 0, 2}, negative[] = {0, -1};
    const int64_t wide[] = {2, 0, 2}, past[] = {0, 3};
    const int picked[] = {5, 1, 5}, news[] = {10, 20, 30};
    const int unpacked[] = {20, 2, 3, 4, 30, 6}, summed[] = {40, 2, 3, 4, 70, 6};
    int memory[] = {1, 2, 3, 4, 5, 6}, packed[3];
    OK(packjit_pack_indexed(first_of_two, memory, 3, narrow, 4, 3, packed, sizeof packed));
    SAME(packed, picked);
    OK(packjit_unpack_indexed(first_of_two, news, sizeof news, memory, 3, wide, 8, 3));
    SAME(memory, unpacked);
    OK(packjit_accumulate_indexed(first_of_two, news, sizeof news, memory, 3, narrow, 4, 3, PACKJIT_REDUCE_SUM));
    OK(packjit_pack_indexed(first_of_two, NULL, 0, NULL, 4, 0, NULL, 0));
    FAILS(packjit_unpack_indexed(first_of_two, news, sizeof news, memory, 3, negative, 4, 2), RANGE, "index -1");
    FAILS(packjit_unpack_indexed(first_of_two, news, sizeof news, memory, 3, past, 8, 2), RANGE, "index 3");
    FAILS(packjit_unpack_indexed(first_of_two, news, 8, memory, 3, wide, 8, 3), BUFFER, "12 packed bytes");
    FAILS(packjit_unpack_indexed(first_of_two, news, sizeof news, memory, 3, wide, 2, 3), ARGUMENT, "index_size");
    FAILS(packjit_unpack_indexed(first_of_two, news, 4, memory, 3, (const char *)wide + 1, 4, 1), ARGUMENT, "aligned");
    SAME(memory, summed);
    packjit_packer_free(first_of_two);
}

static void parts_and_threads(void) {
    enum { COUNT = 200000, PARTS = 3 };
    static int numbers[2 * COUNT], evens[COUNT], packed[COUNT], unpacked[2 * COUNT], copied[2 * COUNT];
    for (int i = 0; i < COUNT; i++) numbers[2 * i] = evens[i] = i + 1;
    packjit_type *type = parse("resized(0, 8, int)");
    packjit_packer *packer = NULL;
    FAILS(packjit_commit_threaded(type, NULL, 100000, &packer), ARGUMENT, "threads");
    // A second thread would outlive the leak check.
    OK(packjit_commit_threaded(type, NULL, 1, &packer));
    for (size_t part = PARTS; part-- > 0;) OK(packjit_pack_part(packer, numbers, COUNT, packed, sizeof packed, part, PARTS));
    for (size_t part = 0; part < PARTS; part++) {
        OK(packjit_unpack_part(packer, packed, sizeof packed, unpacked, COUNT, part, PARTS));
        OK(packjit_copy_part(packer, numbers, copied, COUNT, part, PARTS));
    }
    SAME(packed, evens);
    SAME(unpacked, numbers);
    SAME(copied, numbers);
    FAILS(packjit_copy_part(packer, numbers, copied, COUNT, PARTS, PARTS), ARGUMENT, "must be below 3");
    FAILS(packjit_pack_part(packer, numbers, COUNT, packed, sizeof packed, 0, 0), ARGUMENT, "not 0");
    FAILS(packjit_pack_part(packer, numbers, COUNT, packed, 8, 1, 2), BUFFER, "packed bytes");
    packjit_packer_free(packer);
    packjit_type_free(type);
}

static void engines_and_dumps(const packjit_packer *pairs) {
    bool yes = false;
    char *text = NULL;
    CHECK(!packjit_packer_engine(pairs, &yes, NULL) && yes);
    CHECK(!packjit_packer_prepare(pairs, PACKJIT_ROUTINE_COPY, &yes) && yes);
    CHECK(!packjit_packer_prepare_for(pairs, PACKJIT_ROUTINE_PACK_RANGE, 100000, &yes) && yes);
    size_t natural;
    CHECK(!packjit_packer_natural_range(pairs, 100000, &natural) && natural == 16384);
    CHECK(!packjit_packer_is_disjoint(pairs, 1, &yes) && yes);
    CHECK(!packjit_packer_dump(pairs, PACKJIT_STAGE_LOOPS, &text) && held(text, "stride 3"));
    OK(packjit_packer_dump_for(pairs, PACKJIT_STAGE_ASM, PACKJIT_ROUTINE_COPY, PACKJIT_ARCHITECTURE_AARCH64,
                               PACKJIT_CPU_DEFAULT, &text));
    CHECK(held(text, "x0"));
    FAILS(packjit_packer_dump(pairs, -1, &text), ARGUMENT, "packjit_stage");

    packjit_type *type = NULL;
    OK(packjit_packer_type(pairs, &type));
    const packjit_options options[] = {
        {PACKJIT_MODE_INTERPRET, PACKJIT_CPU_DEFAULT, PACKJIT_VERIFY_OFF},
        {PACKJIT_MODE_COMPILE, PACKJIT_CPU_BASELINE, PACKJIT_VERIFY_ON},
        {9, 0, 0},
    };
    packjit_packer *packer = NULL;
    for (int i = 0; i < 2; i++) {
        OK(packjit_commit_with(type, &options[i], &packer));
        CHECK(!packjit_packer_engine(packer, &yes, &text) && yes == i && held(text, i ? "baseline" : "asked for"));
        whole_and_ranges(packer);
        packjit_packer_free(packer);
    }
    FAILS(packjit_commit_with(type, &options[2], &packer), ARGUMENT, "packjit_mode");
    FAILS(packjit_commit(NULL, &packer), NULL, "type");
    packjit_type_free(type);
}

int main(void) {
    packjit_packer *pairs = commit(PAIRS);
    whole_and_ranges(pairs);
    absolute_addresses();
    cursors();
    pieces(pairs);
    copies(pairs);
    external32();
    reductions();
    ranges_of_a_reduction();
    lists_of_indices();
    parts_and_threads();
    engines_and_dumps(pairs);
    packjit_packer_free(pairs);
    packjit_packer_free(NULL);
    return 0;
}
