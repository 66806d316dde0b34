// Loading the library named by the argument, using it and unloading it must leave nothing behind.

#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <sys/wait.h>

#include "process.h"

// The library's `name`, with the type that the header gives it.
#define LOADED(name) (__extension__(__typeof__(&name)) dlsym(library, #name))

static void require(bool holds) {
    if (!holds) abort();
}

static void use_once(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    require(library);
    packjit_type *type;
    packjit_packer *packer;
    char packed[2];
    require(LOADED(packjit_type_parse)("vector(2, 1, 2, char)", &type) == 0);
    require(LOADED(packjit_commit)(type, &packer) == 0);
    require(LOADED(packjit_pack)(packer, "a-b", 1, packed, sizeof packed) == 0 && memcmp(packed, "ab", 2) == 0);
    LOADED(packjit_packer_free)(packer);
    LOADED(packjit_type_free)(type);
    require(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int count, char **arguments) {
    require(count == 2);
    use_once(arguments[1]);
    size_t before = address_space();
    for (int round = 0; round < 500; round++) use_once(arguments[1]);
    size_t after = address_space();
    printf("address space: %zu bytes, then %zu\n", before, after);

    // No handler of the unloaded library may run at `fork` or `exit`.
    int status;
    fflush(stdout);
    if (fork() == 0) exit(0);
    require(wait(&status) > 0 && status == 0);
    return after > before + (512 << 10);
}
