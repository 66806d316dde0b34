// Constructors, queries, and the text and stored forms.

#include "check.h"

// Checks what `call` puts in `made` against its notation, and that its contents are these integers.
#define BUILDS(call, text, combiner, ...)                                             \
    do {                                                                              \
        packjit_type *made = NULL;                                                    \
        const int64_t integers[] = {__VA_ARGS__};                                     \
        OK(call);                                                                     \
        inspect(made, text, PACKJIT_COMBINER_##combiner, integers, sizeof(integers)); \
    } while (0)

static void inspect(packjit_type *made, const char *text, int combiner, const int64_t *expected, size_t bytes) {
    packjit_type *parsed = parse(text), *children[2] = {NULL, NULL};
    bool equal = false;
    OK(packjit_type_equal(made, parsed, &equal));
    CHECK(equal);
    char *printed = NULL;
    OK(packjit_type_print(made, &printed));
    CHECK(held(printed, text));

    packjit_envelope envelope;
    int64_t integers[16] = {0};
    OK(packjit_type_envelope(made, &envelope));
    CHECK(envelope.combiner == combiner && envelope.integers * sizeof(int64_t) == bytes);
    FAILS(packjit_type_contents(made, envelope.integers - 1, 2, integers, children), BUFFER, "integers");
    CHECK(children[0] == NULL);
    OK(packjit_type_contents(made, envelope.integers, envelope.types, integers, children));
    CHECK(memcmp(integers, expected, bytes) == 0 && children[0] == PACKJIT_INT);
    packjit_type_free(made);
    packjit_type_free(parsed);
}

static void constructors(void) {
    const int64_t a[] = {1, 2}, b[] = {4, 8}, c[] = {0, 3}, blocks[] = {PACKJIT_DISTRIBUTE_DFLT_DARG, 3};
    const int kinds[] = {PACKJIT_DISTRIBUTE_NONE, PACKJIT_DISTRIBUTE_CYCLIC};
    packjit_type *const members[] = {PACKJIT_INT, PACKJIT_2REAL};
    const packjit_type *t = PACKJIT_INT;
    BUILDS(packjit_type_contiguous(3, t, &made), "contiguous(3, int)", CONTIGUOUS, 3);
    BUILDS(packjit_type_vector(3, 1, -2, t, &made), "vector(3, 1, -2, int)", VECTOR, 3, 1, -2);
    BUILDS(packjit_type_hvector(3, 1, 9, t, &made), "hvector(3, 1, 9, int)", HVECTOR, 3, 1, 9);
    BUILDS(packjit_type_indexed(2, a, b, t, &made), "indexed([1, 2], [4, 8], int)", INDEXED, 2, 1, 2, 4, 8);
    BUILDS(packjit_type_indexed(0, NULL, NULL, t, &made), "indexed([], [], int)", INDEXED, 0);
    BUILDS(packjit_type_hindexed(2, a, b, t, &made), "hindexed([1, 2], [4, 8], int)", HINDEXED, 2, 1, 2, 4, 8);
    BUILDS(packjit_type_indexed_block(2, 3, b, t, &made), "indexed_block(3, [4, 8], int)", INDEXED_BLOCK,
           2, 3, 4, 8);
    BUILDS(packjit_type_hindexed_block(2, 3, b, t, &made), "hindexed_block(3, [4, 8], int)", HINDEXED_BLOCK,
           2, 3, 4, 8);
    BUILDS(packjit_type_struct(2, a, b, members, &made), "struct([1, 2], [4, 8], [int, 2real])", STRUCT,
           2, 1, 2, 4, 8);
    const packjit_type *const borrowed[] = {t, PACKJIT_CHAR};
    BUILDS(packjit_type_struct(2, a, b, borrowed, &made), "struct([1, 2], [4, 8], [int, char])", STRUCT,
           2, 1, 2, 4, 8);
    BUILDS(packjit_type_subarray(2, b, a, c, PACKJIT_ORDER_FORTRAN, t, &made),
           "subarray([4, 8], [1, 2], [0, 3], fortran, int)", SUBARRAY, 2, 4, 8, 1, 2, 0, 3, PACKJIT_ORDER_FORTRAN);
    BUILDS(packjit_type_darray(2, 1, 2, b, kinds, blocks, a, PACKJIT_ORDER_C, t, &made),
           "darray(2, 1, [4, 8], [none, cyclic], [default, 3], [1, 2], c, int)", DARRAY,
           2, 1, 2, 4, 8, kinds[0], kinds[1], blocks[0], 3, 1, 2, PACKJIT_ORDER_C);
    BUILDS(packjit_type_resized(t, -4, 12, &made), "resized(-4, 12, int)", RESIZED, -4, 12);
}

static void children_outlive_their_handles(void) {
    packjit_type *child = parse("vector(2, 1, 2, short)"), *parent = NULL;
    OK(packjit_type_dup(child, &parent));
    packjit_type_free(child);
    packjit_envelope envelope;
    OK(packjit_type_envelope(parent, &envelope));
    CHECK(envelope.combiner == PACKJIT_COMBINER_DUP && envelope.integers == 0 && envelope.types == 1);
    OK(packjit_type_contents(parent, 0, 1, NULL, &child));
    packjit_type_free(parent);
    char *text = NULL;
    OK(packjit_type_print(child, &text));
    CHECK(held(text, "vector(2, 1, 2, short)"));
    packjit_type_free(child);
    OK(packjit_type_envelope(PACKJIT_UB, &envelope));
    CHECK(envelope.combiner == PACKJIT_COMBINER_NAMED && envelope.types == 0);
}

static void queries(void) {
    packjit_type *type = parse("resized(-8, 64, vector(3, 1, 2, double))"), *element = NULL;
    packjit_bounds b;
    packjit_span span;
    size_t n = 0;
    int64_t elements = 0;
    bool contiguous = true;
    CHECK(!packjit_type_bounds(type, &b) && b.size == 24 && b.lb == -8 && b.extent == 64);
    CHECK(b.true_lb == 0 && b.true_extent == 40);
    CHECK(!packjit_type_span(type, 2, &span) && span.start == 0 && span.end == 104);
    CHECK(!packjit_type_alignment(type, &n) && n == 8);
    CHECK(!packjit_type_element_count(type, &n) && n == 3);
    CHECK(!packjit_type_block_count(type, &n) && n == 3);
    CHECK(!packjit_type_packed_size(type, 5, &n) && n == 120);
    CHECK(!packjit_type_elements_in(type, 32, &elements) && elements == 4);
    CHECK(!packjit_type_elements_in(type, 33, &elements) && elements == -1);
    CHECK(!packjit_type_element(type, &element) && element == PACKJIT_DOUBLE);
    CHECK(!packjit_type_is_contiguous(type, &contiguous) && !contiguous);
    FAILS(packjit_type_packed_size(type, SIZE_MAX, &n), OVERFLOW, "packed size");

    char *name = NULL;
    CHECK(!packjit_type_get_name(type, &name) && *name == 0 && held(name, ""));
    OK(packjit_type_set_name(type, "column"));
    CHECK(!packjit_type_get_name(type, &name) && held(name, "column"));
    CHECK(!packjit_type_get_name(PACKJIT_LONG_DOUBLE_INT, &name) && held(name, "long_double_int"));
    packjit_type_free(type);
}

static void stored_form(void) {
    packjit_type *type = parse("vector(1000, 1, 1000, double)"), *decoded = NULL;
    char bytes[64] = {0};
    size_t len = 0;
    bool equal = false;
    OK(packjit_type_encoded_len(type, &len));
    FAILS(packjit_type_encode(type, bytes, len - 1), BUFFER, "19 are needed");
    OK(packjit_type_encode(type, bytes, sizeof bytes));
    FAILS(packjit_type_decode(bytes, len - 1, &decoded), ENCODING, "checksum");
    OK(packjit_type_decode(bytes, len, &decoded));
    CHECK(!packjit_type_equal(type, decoded, &equal) && equal);
    CHECK(!packjit_type_equal(type, PACKJIT_DOUBLE, &equal) && !equal);
    packjit_type_free(type);
    packjit_type_free(decoded);
}

static void bad_arguments(void) {
    const int64_t one[] = {1};
    const int unknown[] = {7};
    packjit_type *made = NULL, *const missing[] = {NULL};
    FAILS(packjit_type_parse("vector(1, 1, int)", &made), SYNTAX, "column 14");
    FAILS(packjit_type_parse("\xff", &made), SYNTAX, "expected a type");
    FAILS(packjit_type_parse("contiguous(-1, int)", &made), ARGUMENT, "count must be at least 0");
    FAILS(packjit_type_parse(NULL, &made), NULL, "text");
    FAILS(packjit_type_parse("int", NULL), NULL, "result");
    FAILS(packjit_type_bounds(PACKJIT_INT, NULL), NULL, "result");
    FAILS(packjit_type_contiguous(1, packjit_type_predefined(-1), &made), NULL, "type");
    FAILS(packjit_type_contiguous(INT64_MAX, PACKJIT_INT, &made), OVERFLOW, "64 bits");
    FAILS(packjit_type_indexed(-1, one, one, PACKJIT_INT, &made), ARGUMENT, "is -1");
    FAILS(packjit_type_indexed(INT64_MAX, one, one, PACKJIT_INT, &made), ARGUMENT, "cannot have");
    FAILS(packjit_type_indexed(1, one, NULL, PACKJIT_INT, &made), NULL, "displacements");
    FAILS(packjit_type_struct(1, one, one, missing, &made), NULL, "an entry of types");
    FAILS(packjit_type_subarray(1, one, one, one, PACKJIT_ORDER_C, PACKJIT_INT, &made), ARGUMENT, "does not fit");
    FAILS(packjit_type_subarray(1, one, one, one, 56, PACKJIT_INT, &made), ARGUMENT, "56 is not a valid order");
    FAILS(packjit_type_darray(1, 0, 1, one, unknown, one, one, 0, PACKJIT_INT, &made), ARGUMENT, "distribution");
    CHECK(made == NULL);

    packjit_type *deepest = PACKJIT_INT;
    while (packjit_type_dup(deepest, &made) == 0) {
        packjit_type_free(deepest);
        deepest = made;
    }
    FAILS(packjit_type_dup(deepest, &made), TOO_DEEP, "512");
    packjit_type_free(deepest);
    packjit_type_free(NULL);
    packjit_string_free(NULL);
}

int main(void) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", PACKJIT_MAJOR, PACKJIT_MINOR, PACKJIT_PATCH);
    CHECK(strcmp(packjit_version(), version) == 0 && *packjit_last_error() == 0);
    constructors();
    children_outlive_their_handles();
    queries();
    stored_form();
    bad_arguments();
    return 0;
}
