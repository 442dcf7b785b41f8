// Bad files that one process meets while training, told to all, since only the first one speaks.

package train

import (
	"encoding/json"
	"sync"

	"cate/internal/dataset"
	"cate/internal/engine"
)

// problemPeriod is the steps between exchanges, which are seldom of anything.
const problemPeriod = 20

type problems struct {
	mu    sync.Mutex
	fresh []dataset.Problem
	told  map[dataset.Problem]bool
}

// add may be called from any goroutine.
func (p *problems) add(problem dataset.Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isLost(problem) {
		p.fresh = append(p.fresh, problem)
	}
}

// share tells each process of the files that any has met since the last call, once each.
func (p *problems) share(world engine.World, tell func(dataset.Problem)) error {
	p.mu.Lock()
	mine, _ := json.Marshal(p.fresh) // strings always marshal
	p.fresh = nil
	p.mu.Unlock()
	all, err := world.Exchange(mine)
	for i := 0; i < len(all) && err == nil; i++ {
		var theirs []dataset.Problem
		err = json.Unmarshal(all[i], &theirs)
		for _, problem := range theirs {
			if key := (dataset.Problem{Path: problem.Path, Skipped: problem.Skipped}); !p.told[key] {
				p.told[key] = true
				tell(problem)
			}
		}
	}
	return err
}
