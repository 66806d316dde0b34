// Attributes and their callbacks.

#include "check.h"

// The values are reference counts, and the key's state is what the callbacks return.
static int share(const packjit_type *old, const packjit_key *key, void *code, void *value, void **copy, bool *keep) {
    void *seen = NULL;
    bool found = false;
    CHECK(!packjit_type_get_attribute(old, key, &seen, &found) && seen == value);
    if (*(int *)code == 0) ++*(int *)value;
    *copy = value;
    *keep = true;
    return *(int *)code;
}

static int release(const packjit_type *owner, const packjit_key *key, void *value, void *code) {
    char *name = NULL;
    CHECK(key && !packjit_type_get_name(owner, &name) && held(name, ""));
    if (*(int *)code == 0) --*(int *)value;
    return *(int *)code;
}

static void *attribute(const packjit_type *type, const packjit_key *key) {
    void *value = NULL;
    bool found = false;
    CHECK(!packjit_type_get_attribute(type, key, &value, &found) && found == (value != NULL));
    return value;
}

int main(void) {
    int success = 0, code = 0, first = 1, second = 1, third = 1;
    packjit_key *shared = NULL, *fallible = NULL, *plain = NULL;
    OK(packjit_key_create(share, release, &shared, &success));
    OK(packjit_key_create(share, release, &fallible, &code));
    OK(packjit_key_create(NULL, NULL, &plain, NULL));

    // A predefined type takes attributes, and dup copies those whose key says so.
    packjit_type *copy = NULL, *refused = NULL;
    OK(packjit_type_set_attribute(PACKJIT_INT, shared, &first));
    OK(packjit_type_set_attribute(PACKJIT_INT, plain, &second));
    CHECK(attribute(parse("int"), shared) == &first && attribute(PACKJIT_LONG, shared) == NULL);
    OK(packjit_type_dup(PACKJIT_INT, &copy));
    CHECK(first == 2 && attribute(copy, shared) == &first && attribute(copy, plain) == NULL);
    packjit_type_free(PACKJIT_INT);
    CHECK(first == 2);
    OK(packjit_type_delete_attribute(PACKJIT_INT, shared));
    OK(packjit_type_delete_attribute(PACKJIT_INT, shared));
    OK(packjit_type_delete_attribute(PACKJIT_INT, plain));
    CHECK(first == 1 && attribute(PACKJIT_INT, shared) == NULL);

    // Replacing releases.
    OK(packjit_type_set_attribute(copy, shared, &second));
    CHECK(first == 0 && attribute(copy, shared) == &second);

    // A callback that fails leaves everything as it was.
    OK(packjit_type_set_attribute(copy, fallible, &third));
    code = 5;
    FAILS(packjit_type_dup(copy, &refused), CALLBACK, "copy callback returned 5");
    FAILS(packjit_type_set_attribute(copy, fallible, &first), CALLBACK, "release callback");
    CHECK(refused == NULL && second == 1 && attribute(copy, fallible) == &third);
    code = 0;
    FAILS(packjit_type_set_attribute(copy, NULL, NULL), NULL, "key");
    FAILS(packjit_type_delete_attribute(NULL, plain), NULL, "type");

    // Attributes outlive their keys.
    packjit_key_free(shared);
    packjit_key_free(fallible);
    packjit_key_free(plain);
    packjit_key_free(NULL);
    packjit_type_free(copy);
    CHECK(second == 0 && third == 0);
    return 0;
}
