// What the C tests share. They are also compiled as C++.

#include <packjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == 0)
// The call returns this error, with a message that holds these words.
#define FAILS(call, error, words) CHECK((call) == PACKJIT_ERROR_##error && strstr(packjit_last_error(), words))
#define SAME(left, right) CHECK(memcmp(left, right, sizeof(right)) == 0)

static inline void check(bool holds, const char *condition, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition, packjit_last_error());
    exit(1);
}

static inline packjit_type *parse(const char *text) {
    packjit_type *type = NULL;
    OK(packjit_type_parse(text, &type));
    return type;
}

static inline packjit_packer *commit(const char *text) {
    packjit_type *type = parse(text);
    packjit_packer *packer = NULL;
    OK(packjit_commit(type, &packer));
    packjit_type_free(type);
    return packer;
}

// Frees a string from the library, and says whether it held these words.
static inline bool held(char *text, const char *words) {
    bool found = strstr(text, words) != NULL;
    packjit_string_free(text);
    return found;
}
