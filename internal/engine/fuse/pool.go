// Memory and workers for loops.

package fuse

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"cate/internal/engine/trace"
)

// Pool keeps activations' memory from one run to the next. It lies outside Go's heap, where the collector would
// let garbage grow to the same size again.
type Pool struct {
	free   map[int][][]float32
	mapped [][]byte
}

// Get returns n floats of any value. It panics with an error if the system has no memory to give.
func (p *Pool) Get(n int) []float32 {
	size := roundUp(n)
	if list := p.free[size]; len(list) > 0 {
		p.free[size] = list[:len(list)-1]
		return list[len(list)-1][:n]
	}
	return p.keep(size)[:n]
}

// keep returns n floats that are the caller's until Release.
func (p *Pool) keep(n int) []float32 {
	// Starts are staggered, so that the same row of two values does not compete for one set of the cache.
	skip := len(p.mapped) * 5 % 64 * 64
	block, err := unix.Mmap(-1, 0, skip+4*n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Errorf("out of memory: %w", err))
	}
	useHugePages(block)
	p.mapped = append(p.mapped, block)
	return unsafe.Slice((*float32)(unsafe.Pointer(&block[skip])), n)
}

// Put takes back what Get gave.
func (p *Pool) Put(floats []float32) {
	if p.free == nil {
		p.free = map[int][][]float32{}
	}
	p.free[cap(floats)] = append(p.free[cap(floats)], floats)
}

// Release gives all memory back to the system.
func (p *Pool) Release() {
	for _, block := range p.mapped {
		_ = unix.Munmap(block) // fails only for what Mmap did not give
	}
	*p = Pool{}
}

// roundUp makes sizes powers of two, so that few differ. Pages that are never touched cost nothing.
func roundUp(n int) int {
	size := 1024
	for size < n {
		size *= 2
	}
	return size
}

// shared is what the workers of one run of a loop have in common.
type shared struct {
	pool    *Pool
	workers int
	bytes   map[*trace.Node][]byte
	taken   [][]float32
	lasting bool // whether what is packed outlives the run
	rounds  bool // whether it is also rounded to 16 bits
}

// floats lends memory until the loop ends.
func (s *shared) floats(n int) []float32 {
	s.taken = append(s.taken, s.pool.Get(n))
	return s.taken[len(s.taken)-1]
}

func (s *shared) release() {
	for _, floats := range s.taken {
		s.pool.Put(floats)
	}
}

// forEach calls do for 0 to n-1, on all workers if the floats to be touched are worth waking them for.
// A worker's panic is raised here, once no worker is using the loop's memory.
func (s *shared) forEach(n, floats int, do func(worker, i int)) {
	var next atomic.Int64
	var fault atomic.Pointer[any]
	work := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				fault.Store(&cause)
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(worker, i)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(s.workers, n) && floats > 1<<16; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
	if cause := fault.Load(); cause != nil {
		panic(*cause)
	}
}
