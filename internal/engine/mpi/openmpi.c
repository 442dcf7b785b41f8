// Open MPI without its headers. libmpi.so.40 has one binary interface, in which a handle is the address of a global.

#define _GNU_SOURCE
#include "openmpi.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

typedef void *handle;

#define IN_PLACE ((void *)1)
enum { THREAD_SERIALIZED = 2, COMM_TYPE_SHARED = 0 };

static struct {
	handle comm_world, info_null, errors_return, op_sum, op_max, type_byte, type_int, type_float;
	int (*Get_library_version)(char *text, int *length);
	int (*Error_string)(int code, char *text, int *length);
	int (*Init_thread)(int *argc, char ***argv, int required, int *provided);
	int (*Comm_set_errhandler)(handle comm, handle handler);
	int (*Comm_rank)(handle comm, int *rank);
	int (*Comm_size)(handle comm, int *size);
	int (*Comm_split_type)(handle comm, int type, int key, handle info, handle *part);
	int (*Comm_free)(handle *comm);
	int (*Allreduce)(const void *in, void *out, int count, handle type, handle op, handle comm);
	int (*Iallreduce)(const void *in, void *out, int count, handle type, handle op, handle comm, handle *request);
	int (*Test)(handle *request, int *done, void *status);
	int (*Allgather)(const void *in, int count, handle type, void *out, int each, handle out_type, handle comm);
	int (*Allgatherv)(const void *in, int count, handle type, void *out, const int *counts, const int *offsets,
			  handle out_type, handle comm);
	int (*Abort)(handle comm, int status);
	int (*Finalize)(void);
} mpi;

#define GLOBAL(name) {"ompi_mpi_" #name, &mpi.name}
#define TYPE(name) {"ompi_mpi_" #name, &mpi.type_##name}
#define FUNCTION(name) {"MPI_" #name, (void **)&mpi.name}

static const struct {
	const char *name;
	void **address;
} symbols[] = {
	GLOBAL(comm_world), GLOBAL(info_null), GLOBAL(errors_return), GLOBAL(op_sum), GLOBAL(op_max),
	TYPE(byte), TYPE(int), TYPE(float),
	FUNCTION(Get_library_version), FUNCTION(Error_string), FUNCTION(Init_thread), FUNCTION(Comm_set_errhandler),
	FUNCTION(Comm_rank), FUNCTION(Comm_size), FUNCTION(Comm_split_type), FUNCTION(Comm_free), FUNCTION(Allreduce),
	FUNCTION(Iallreduce), FUNCTION(Test), FUNCTION(Allgather), FUNCTION(Allgatherv),
	FUNCTION(Abort), FUNCTION(Finalize),
};

// Network libraries (UCX, PSM) take over signals as they load. Go needs its own handlers, which run on its signal
// stacks and turn faults into panics, so they are put back.
static void save_handlers(struct sigaction *saved) {
	for (int number = 1; number < NSIG; number++) {
		saved[number].sa_handler = SIG_DFL;
		sigaction(number, NULL, &saved[number]);
	}
}

static void restore_handlers(const struct sigaction *saved) {
	for (int number = 1; number < NSIG; number++) {
		if (saved[number].sa_handler != SIG_DFL && saved[number].sa_handler != SIG_IGN) {
			sigaction(number, &saved[number], NULL);
		}
	}
}

const char *cate_mpi_load(const char *name) {
	struct sigaction saved[NSIG];
	save_handlers(saved);
	void *library = dlopen(name, RTLD_NOW | RTLD_GLOBAL); // Open MPI's plugins look for its symbols globally
	restore_handlers(saved);

	int found = library != NULL;
	for (size_t i = 0; found && i < sizeof symbols / sizeof *symbols; i++) {
		found = (*symbols[i].address = dlsym(library, symbols[i].name)) != NULL;
	}
	if (found) {
		return NULL;
	}
	static char reason[CATE_MPI_TEXT]; // dlerror's text belongs to this thread, which the goroutine may leave
	snprintf(reason, sizeof reason, "%s", dlerror());
	return reason;
}

const char *cate_mpi_path(void) {
	Dl_info info;
	return dladdr(mpi.comm_world, &info) ? info.dli_fname : "";
}

int cate_mpi_version(char *text) {
	int length;
	return mpi.Get_library_version(text, &length);
}

int cate_mpi_explain(int code, char *text) {
	int length;
	return mpi.Error_string(code, text, &length);
}

int cate_mpi_init(int *serialized, int *rank, int *size, int *local_rank) {
	struct sigaction saved[NSIG];
	int provided = 0;
	save_handlers(saved);
	int code = mpi.Init_thread(NULL, NULL, THREAD_SERIALIZED, &provided);
	restore_handlers(saved);
	*serialized = provided >= THREAD_SERIALIZED;

	handle host;
	if (!code) code = mpi.Comm_set_errhandler(mpi.comm_world, mpi.errors_return);
	if (!code) code = mpi.Comm_rank(mpi.comm_world, rank);
	if (!code) code = mpi.Comm_size(mpi.comm_world, size);
	if (!code) code = mpi.Comm_split_type(mpi.comm_world, COMM_TYPE_SHARED, *rank, mpi.info_null, &host);
	if (!code) code = mpi.Comm_rank(host, local_rank);
	if (!code) code = mpi.Comm_free(&host);
	return code;
}

static int64_t nanoseconds(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// MPI's own waits spin. This one spins for a millisecond, then naps for a small share of what it has waited so far,
// which leaves the core to the decoders or to another rank and makes the wait little longer.
int cate_mpi_max_asleep(int *values, int count) {
	const int64_t millisecond = 1000000, start = nanoseconds();
	handle request;
	int done = 0, code = mpi.Iallreduce(IN_PLACE, values, count, mpi.type_int, mpi.op_max, mpi.comm_world, &request);
	while (!code && !(code = mpi.Test(&request, &done, NULL)) && !done) {
		int64_t waited = nanoseconds() - start, nap = waited / 32;
		if (waited > millisecond) {
			nanosleep(&(struct timespec){.tv_nsec = nap < millisecond ? nap : millisecond}, NULL);
		}
	}
	return code;
}

int cate_mpi_sum(float *values, int count) {
	return mpi.Allreduce(IN_PLACE, values, count, mpi.type_float, mpi.op_sum, mpi.comm_world);
}

int cate_mpi_gather_counts(int mine, int *counts) {
	return mpi.Allgather(&mine, 1, mpi.type_int, counts, 1, mpi.type_int, mpi.comm_world);
}

int cate_mpi_gather_bytes(const void *mine, int count, void *all, const int *counts, const int *offsets) {
	return mpi.Allgatherv(mine, count, mpi.type_byte, all, counts, offsets, mpi.type_byte, mpi.comm_world);
}

int cate_mpi_abort(int status) { return mpi.Abort(mpi.comm_world, status); }

int cate_mpi_finalize(void) { return mpi.Finalize(); }
