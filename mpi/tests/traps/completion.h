/* Every way in which a request can complete. */
#include "trap.h"

enum { REQUESTS = 4 };
enum way {
    WAIT,
    TEST,
    WAITALL,
    TESTALL,
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
    GET_STATUS,
#if MPI_VERSION * 10 + MPI_SUBVERSION > 40
    GET_STATUS_ALL,
    GET_STATUS_ANY,
    GET_STATUS_SOME,
#endif
    WAYS
};

/* Returns once requests[target] is complete, or a call has failed. From GET_STATUS on, no request is freed.
 */
static int complete(enum way way, MPI_Request *requests, int target, MPI_Status *statuses) {
    int code = MPI_SUCCESS, done = 0, count = 0, indices[REQUESTS], flag;
    while (!done && code == MPI_SUCCESS) {
        switch (way) {
        case WAIT: return MPI_Wait(&requests[target], statuses);
        case TEST: code = MPI_Test(&requests[target], &done, statuses); break;
        case WAITALL: return MPI_Waitall(REQUESTS, requests, statuses);
        case TESTALL: code = MPI_Testall(REQUESTS, requests, &done, statuses); break;
        case WAITANY: count = 1, code = MPI_Waitany(REQUESTS, requests, indices, statuses); break;
        case TESTANY: count = 1, code = MPI_Testany(REQUESTS, requests, indices, &flag, statuses); break;
        case WAITSOME: code = MPI_Waitsome(REQUESTS, requests, &count, indices, statuses); break;
        case TESTSOME: code = MPI_Testsome(REQUESTS, requests, &count, indices, statuses); break;
        case GET_STATUS: code = MPI_Request_get_status(requests[target], &done, statuses); break;
#if MPI_VERSION * 10 + MPI_SUBVERSION > 40
        case GET_STATUS_ALL: code = MPI_Request_get_status_all(REQUESTS, requests, &done, statuses); break;
        case GET_STATUS_ANY:
            code = MPI_Request_get_status_any(1, &requests[target], indices, &done, statuses);
            break;
        case GET_STATUS_SOME:
            code = MPI_Request_get_status_some(1, &requests[target], &done, indices, statuses);
            break;
#endif
        case WAYS: abort();
        }
        for (int i = 0; i < count && code == MPI_SUCCESS; i++) done |= indices[i] == target;
    }
    return code;
}
