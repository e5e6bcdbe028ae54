/* Two ranks pass 1 MiB to and fro, and each says where it ran. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static int message[1 << 18];
    int rank, length = sizeof message / sizeof *message;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 0; turn < 20; turn++) {
        if (turn % 2 == rank) {
            message[length - 1]++;
            MPI_Send(message, length, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(message, length, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strstr(line, "_allowed_list"))
            fputs(line, stdout);
    printf("rank %d counted %d\n", rank, message[length - 1]);
    return MPI_Finalize();
}
