// What the C library adds to the engine must also survive forks, small stacks and a cap on memory.

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "check.h"
#include "process.h"

static int status_of_child(void) {
    int status;
    CHECK(wait(&status) > 0 && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static atomic_bool done;

static void *keep_naming(void *unused) {
    while (!done) OK(packjit_type_set_name(PACKJIT_INT, "an integer"));
    return unused;
}

static void a_child_finds_no_handle_locked(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, keep_naming, NULL));
    for (int round = 0; round < 200; round++) {
        if (fork() == 0) {
            alarm(10);
            _exit(packjit_type_set_name(PACKJIT_INT, "the child's"));
        }
        OK(status_of_child());
    }
    done = true;
    OK(pthread_join(thread, NULL));
}

static void *commit_and_print(void *unused) {
    static double matrix[400][100], column[400];
    packjit_packer *packer = commit("vector(400, 1, 100, double)");
    char *text;
    OK(packjit_pack_range(packer, matrix, 1, 8, column, 2000));
    OK(packjit_packer_dump(packer, PACKJIT_STAGE_ASM, &text));
    CHECK(held(text, "ret"));
    packjit_packer_free(packer);
    return unused;
}

static void a_small_stack_is_enough(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    OK(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, least > 32768 ? least : 32768));
    OK(pthread_create(&thread, &attributes, commit_and_print, NULL) || pthread_join(thread, NULL));
}

enum { MEMBERS = 1000000 };
static int64_t ones[MEMBERS], places[MEMBERS], integers[1 + 2 * MEMBERS];
static packjit_type *members[MEMBERS];
static char encoded[16 * MEMBERS];

// Returns the first error.
static int use_a_wide_struct(void) {
    packjit_type *wide;
    size_t len;
    char *text;
    int error = packjit_type_struct(MEMBERS, ones, places, members, &wide);
    if (!error) error = packjit_type_encoded_len(wide, &len);
    if (!error) error = packjit_type_encode(wide, encoded, sizeof encoded);
    if (!error) error = packjit_type_print(wide, &text);
    if (!error) error = packjit_type_contents(wide, 1 + 2 * MEMBERS, MEMBERS, integers, members);
    return error;
}

static void a_cap_on_memory_is_an_error(void) {
    packjit_type *member = parse("dup(int)");
    for (int i = 0; i < MEMBERS; i++) ones[i] = 1, places[i] = 40000000000 * i, members[i] = member;
    int error = PACKJIT_ERROR_MEMORY, attempts = 0;
    while (error == PACKJIT_ERROR_MEMORY && attempts++ < 100) {
        if (fork() == 0) {
            rlim_t cap = address_space() + ((rlim_t)attempts << 23);
            OK(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}));
            _exit(use_a_wide_struct());
        }
        error = status_of_child();
    }
    CHECK(error == 0 && attempts > 1);
}

int main(void) {
    a_cap_on_memory_is_an_error();
    a_child_finds_no_handle_locked();
    a_small_stack_is_enough();
}
