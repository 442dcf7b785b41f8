// The one piece of concurrency that batches and windows share.

package loader

import (
	"context"
	"iter"
	"runtime"
	"sync"

	"cate/internal/dataset"
	"cate/internal/engine"
)

const (
	threadBytes   = 16 << 20 // a worker's stack, and its decoder apart from the pictures
	picturesHeld  = 8        // by a decoder, as a rule
	workersMemory = 4        // the workers together take at most one part in so many
)

// workerCount is the number asked for, or one for each core, but no more than there is memory for. Each has a decoder,
// and buffers of so many bytes. No result depends on their number.
func workerCount(asked int, items iter.Seq[dataset.Item], buffers int) int {
	if asked <= 0 {
		asked = runtime.GOMAXPROCS(0)
	}
	largest := 0.0
	for it := range items {
		largest = max(largest, pictureBytes(it.Info))
	}
	each := threadBytes + int64(picturesHeld*largest) + int64(buffers)
	return max(1, min(asked, int(engine.HostMemory()/workersMemory/each)))
}

func itemsOf(instances []Instance) iter.Seq[dataset.Item] {
	return func(yield func(dataset.Item) bool) {
		for _, in := range instances {
			if !yield(*in.Item) {
				return
			}
		}
	}
}

// inOrder works on jobs in parallel and yields them, finished, in their order. Job k+ahead is not asked for until
// the consumer is done with job k, so it may reuse that job's memory. No work outlasts the iteration, which ends with
// ctx's cause if ctx ends first.
func inOrder[Job any](
	ctx context.Context, jobs iter.Seq[*Job], workers, ahead int, work func(*Job),
) iter.Seq2[*Job, error] {
	type task struct {
		job  *Job
		done chan struct{}
	}
	return func(yield func(*Job, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		queue, pending := make(chan task, ahead), make(chan task, ahead)
		var pool sync.WaitGroup
		defer pool.Wait()
		defer close(queue)
		defer stop()
		for range workers {
			pool.Go(func() {
				for t := range queue {
					if ctx.Err() == nil {
						work(t.job)
					}
					close(t.done)
				}
			})
		}

		yieldOldest := func() bool {
			t := <-pending
			<-t.done
			if ctx.Err() != nil {
				yield(nil, context.Cause(ctx))
				return false
			}
			return yield(t.job, nil)
		}
		for job := range jobs {
			t := task{job, make(chan struct{})}
			queue <- t
			pending <- t
			if len(pending) == ahead && !yieldOldest() {
				return
			}
		}
		for len(pending) > 0 {
			if !yieldOldest() {
				return
			}
		}
	}
}
