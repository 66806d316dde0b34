/* A solver that brings its own serial stand-in for MPI. BUILD tells two of them apart. */
int MPI_Bcast(int *data, int count, int type, int root, int comm);
int solve(void);
int main(void);

int MPI_Bcast(int *data, int count, int type, int root, int comm) {
    *data = count + type + root + comm == 10 ? BUILD : -1;
    return 0;
}

int solve(void) {
    int data = 0;
    MPI_Bcast(&data, 1, 2, 3, 4);
    return data;
}

int main(void) { return solve() != BUILD; }
