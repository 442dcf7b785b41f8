// The few calls into Open MPI that cate makes. Those that return int give MPI's error code, where 0 is success.

#include <stdlib.h>

enum { CATE_MPI_TEXT = 1024 }; // room for any text that MPI writes

const char *cate_mpi_load(const char *name); // NULL, or why it failed
const char *cate_mpi_path(void);
int cate_mpi_version(char *text);
int cate_mpi_explain(int code, char *text);

int cate_mpi_init(int *serialized, int *rank, int *size, int *local_rank);
int cate_mpi_max_asleep(int *values, int count);
int cate_mpi_sum(float *values, int count);
int cate_mpi_gather_counts(int mine, int *counts);
int cate_mpi_gather_bytes(const void *mine, int count, void *all, const int *counts, const int *offsets);
int cate_mpi_abort(int status);
int cate_mpi_finalize(void);
