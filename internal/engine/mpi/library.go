// Open MPI is found and loaded at run time, so that one binary serves those who have it and those who do not.

package mpi

// #cgo LDFLAGS: -ldl
// #include "openmpi.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"unsafe"
)

const (
	libraryName     = "libmpi.so.40" // Open MPI 4 and 5
	libraryVariable = "CATE_MPI_LIBRARY"
)

// Library gives the version and path of the Open MPI that Join would use, or "" if there is none.
func Library() string {
	if load() != nil {
		return ""
	}
	var text [C.CATE_MPI_TEXT]C.char
	C.cate_mpi_version(&text[0])
	version, _, _ := strings.Cut(C.GoString(&text[0]), ",")
	return fmt.Sprintf("%s (%s)", version, C.GoString(C.cate_mpi_path()))
}

var load = sync.OnceValue(func() error {
	name := C.CString(findLibrary())
	defer C.free(unsafe.Pointer(name))
	if reason := C.cate_mpi_load(name); reason != nil {
		return errors.New(C.GoString(reason))
	}
	return nil
})

// findLibrary prefers the library that was installed with mpirun to the system's: a conda environment or a cluster's
// module puts the first on PATH, and the two must be of one version.
func findLibrary() string {
	if path := os.Getenv(libraryVariable); path != "" {
		return path
	}
	if mpirun, err := exec.LookPath("mpirun"); err == nil {
		if mpirun, err = filepath.EvalSymlinks(mpirun); err == nil {
			for _, folder := range []string{"../lib", "../lib64"} {
				path := filepath.Join(filepath.Dir(mpirun), folder, libraryName)
				if _, err := os.Stat(path); err == nil {
					return path
				}
			}
		}
	}
	return libraryName
}

// check turns one of MPI's codes into an error.
func check(code C.int) error {
	if code == 0 {
		return nil
	}
	var text [C.CATE_MPI_TEXT]C.char
	C.cate_mpi_explain(code, &text[0])
	return fmt.Errorf("MPI failed: %s", C.GoString(&text[0]))
}
