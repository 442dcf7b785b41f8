// The collectives. Each starts with a meeting of all ranks. The early ones sleep there, and one that is out of step
// is found.

package mpi

// #include "openmpi.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// World is an engine.World of several processes. Any goroutine may use it, but all ranks must make the same calls in
// the same order: where they do not, that call and every later one fails on all of them.
type World struct {
	rank, size, localRank int
	calls, bytes, waited  atomic.Int64

	mutex  sync.Mutex // lets one thread into MPI at a time
	failed error
}

var errClosed = errors.New("this process has left the MPI job")

// Rank counts from 0.
func (w *World) Rank() int { return w.rank }

// Size is the number of processes.
func (w *World) Size() int { return w.size }

// LocalRank is the rank among the processes on this host.
func (w *World) LocalRank() int { return w.localRank }

// Sum replaces values with their sum over all ranks. The MPI standard requires that each gets an identical result.
func (w *World) Sum(values []float32) error {
	if len(values) > math.MaxInt32 {
		return fmt.Errorf("%d values are too many for MPI to sum at once", len(values))
	}
	return w.collective(call(len(values)), 4*len(values), func() error {
		return check(C.cate_mpi_sum((*C.float)(unsafe.SliceData(values)), C.int(len(values))))
	})
}

// Exchange returns every rank's bytes, in rank order. Their lengths may differ.
func (w *World) Exchange(mine []byte) ([][]byte, error) {
	parts := make([][]byte, w.size)
	err := w.collective(exchanging, len(mine), func() error {
		counts, offsets := make([]C.int, w.size), make([]C.int, w.size)
		if err := check(C.cate_mpi_gather_counts(C.int(min(len(mine), math.MaxInt32)), &counts[0])); err != nil {
			return err
		}
		total := 0
		for rank, count := range counts {
			offsets[rank] = C.int(total)
			total += int(count)
		}
		if total >= math.MaxInt32 {
			return errors.New("MPI cannot exchange 2 GiB or more at once")
		}
		all := make([]byte, total)
		for rank, count := range counts {
			parts[rank] = all[offsets[rank]:][:count:count]
		}
		return check(C.cate_mpi_gather_bytes(pointer(mine), counts[w.rank], pointer(all), &counts[0], &offsets[0]))
	})
	if err != nil {
		return nil, err
	}
	return parts, nil
}

func pointer(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

// Traffic gives the calls to Sum and Exchange so far, the bytes that this rank put in, and the time spent in them,
// which includes waiting for slower ranks.
func (w *World) Traffic() (calls, bytes int64, waited time.Duration) {
	return w.calls.Load(), w.bytes.Load(), time.Duration(w.waited.Load())
}

// Abort ends every rank with the exit status given, and does not return.
func (w *World) Abort(code int) {
	// While another goroutine is inside MPI, this one may not enter. It only exits, and the launcher ends the rest.
	mayEnter := w.mutex.TryLock()
	if mayEnter && !errors.Is(w.failed, errClosed) {
		C.cate_mpi_abort(C.int(code))
	}
	os.Exit(code)
}

// Close leaves the job, and waits until all ranks have. One that is still at work fails in its next call.
func (w *World) Close() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var err error
	switch {
	case errors.Is(w.failed, errClosed):
		return nil
	case w.failed == nil:
		err = meet(leaving)
	}
	w.failed = errClosed
	return errors.Join(err, check(C.cate_mpi_finalize()))
}

func (w *World) collective(c call, bytes int, run func() error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failed != nil {
		return w.failed
	}
	start := time.Now()
	w.failed = meet(c)
	if w.failed == nil {
		w.failed = run()
	}
	w.calls.Add(1)
	w.bytes.Add(int64(bytes))
	w.waited.Add(int64(time.Since(start)))
	return w.failed
}

// call is what a rank is about to do: a sum of that many values, or one of the constants below.
type call int32

const (
	exchanging call = -1
	leaving    call = -2
)

func (c call) String() string {
	switch c {
	case exchanging:
		return "exchanging bytes"
	case leaving:
		return "leaving the job"
	}
	return fmt.Sprintf("summing %d values", int32(c))
}

// meet waits for all ranks, and fails unless they make the same call: MPI itself would hang or mix up their data.
func meet(mine call) error {
	bounds := [2]C.int{C.int(mine), -C.int(mine)}
	if err := check(C.cate_mpi_max_asleep(&bounds[0], 2)); err != nil {
		return err
	}
	if most, least := call(bounds[0]), call(-bounds[1]); most != least {
		return fmt.Errorf("the processes are out of step: one is %v while another is %v", least, most)
	}
	return nil
}
