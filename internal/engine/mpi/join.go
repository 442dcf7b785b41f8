// Package mpi joins the processes that mpirun or srun started, through Open MPI.
package mpi

// #include "openmpi.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

// srun sets slurmSize. sbatch, whose script is one process, sets only SLURM_NTASKS.
const slurmSize = "SLURM_STEP_NUM_TASKS"

// sizeVariables are where launchers say how many processes they started. The first that is set counts, since an
// mpirun inside a Slurm job starts its own daemons with srun.
var sizeVariables = []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", slurmSize}

// launched returns how many processes were started together, and the variable that says so.
func launched() (size int, variable string) {
	for _, variable := range sizeVariables {
		if size, err := strconv.Atoi(os.Getenv(variable)); err == nil {
			return size, variable
		}
	}
	return 1, ""
}

// Join returns the World that this process was started in, or nil if it was started alone. A process joins once.
// It fails where the processes cannot reach one another. Otherwise each would do the whole job, and overwrite the
// others' files.
func Join() (*World, error) {
	size, variable := launched()
	if size <= 1 {
		return nil, nil
	}
	w, err := join(size, variable)
	if err != nil {
		return nil, fmt.Errorf("started as one of %d processes (%s), but %w", size, variable, err)
	}
	return w, nil
}

func join(launchedSize int, variable string) (*World, error) {
	if variable == slurmSize && os.Getenv("PMIX_RANK") == "" { // Open MPI would exit without returning to us
		return nil, errors.New("with no means to reach the others: use srun --mpi=pmix")
	}
	if err := load(); err != nil {
		const advice = "install it, or name its library in " + libraryVariable
		return nil, fmt.Errorf("cannot load Open MPI 4 or 5: %s (%w)", advice, err)
	}
	// Open MPI shares a core of its own accord only where it knows that there are more ranks than cores.
	const yield = "OMPI_MCA_mpi_yield_when_idle"
	if os.Getenv(yield) == "" {
		if err := os.Setenv(yield, "1"); err != nil {
			return nil, err
		}
	}
	var serialized, rank, size, localRank C.int
	if err := check(C.cate_mpi_init(&serialized, &rank, &size, &localRank)); err != nil {
		return nil, err
	}
	if int(size) != launchedSize {
		C.cate_mpi_finalize()
		const advice = "use the mpirun that came with it, or srun --mpi=pmix"
		return nil, fmt.Errorf("only %d joined in %s: %s", size, Library(), advice)
	}
	if serialized == 0 { // goroutines move between threads
		C.cate_mpi_finalize()
		return nil, errors.New("this Open MPI lacks MPI_THREAD_SERIALIZED")
	}
	return &World{rank: int(rank), size: int(size), localRank: int(localRank)}, nil
}
