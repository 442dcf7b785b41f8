// Bad files that one process meets while training, told to all, since only the first one speaks.

package train

import (
	"slices"
	"sync"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/rundir"
)

// problemPeriod is the number of steps between exchanges. Problems are rare, so every step would be a waste.
const problemPeriod = 20

type problems struct {
	world engine.World
	tell  func(dataset.Problem)
	told  map[dataset.Problem]bool

	mu    sync.Mutex
	fresh []dataset.Problem
}

// add may be called from any goroutine.
func (p *problems) add(problem dataset.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !rundir.IsLost(problem) {
		p.fresh = append(p.fresh, problem)
	}
}

// share tells each process of the files that any has met since the last call, once each.
func (p *problems) share() error {
	p.mu.Lock()
	mine := p.fresh
	p.fresh = nil
	p.mu.Unlock()
	all, err := engine.Gather(p.world, mine)
	for _, problem := range slices.Concat(all...) {
		if key := (dataset.Problem{Path: problem.Path, Skipped: problem.Skipped}); !p.told[key] {
			p.told[key] = true
			p.tell(problem)
		}
	}
	return err
}
