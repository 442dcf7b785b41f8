// Work on all cores.

package work

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n−1 on all cores, until one call fails or ctx ends. progress may be nil.
func Each(ctx context.Context, n int, progress func(done, total int), do func(i int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		workers sync.WaitGroup
		next    atomic.Int64
		report  sync.Mutex
		done    int
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= n || ctx.Err() != nil {
					return
				}
				if err := do(i); err != nil {
					stop(err)
					return
				}
				if progress != nil {
					report.Lock()
					done++
					progress(done, n)
					report.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}
