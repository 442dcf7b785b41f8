// A small space-time encoder on the patches of a frozen backbone.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() {
	Register(Architecture{
		Name: config.Adapter, Maps: adapter, Features: func(e config.Encoder) int { return 8 * e.Width },
	})
}

// adapter sees only how the patches change from frame to frame. The backbone's own stream has what they show, and with
// that at hand, pretraining would match views by their scenes and learn nothing of time.
func adapter(s Scope, e config.Encoder, patches Map) []Map {
	overTime, overSpace := layer{1, 1}, layer{1, 3}
	if e.Temporal {
		overTime.taps = 3
	}
	narrow := 4 * e.Width
	kernel := graph.Reshape(s.In("narrow").Kernel(patches.Channels(), narrow, 1, 1), -1, narrow)
	x := graph.Reshape(engine.MatMul(patches.Rows, kernel), patches.N, patches.T, patches.H, patches.W, narrow)
	if earlier, later := successive(x); patches.T > 1 {
		x = graph.Sub(later, earlier)
	}
	near := s.In("change", 0).stage(MapOf(x), narrow, 1, e.Blocks[0], overTime)
	middle := s.In("change", 1).stage(near, narrow, 2, e.Blocks[1], overSpace)
	far := s.In("change", 2).stage(middle, 2*narrow, 1, e.Blocks[2], overTime)
	return []Map{near, middle, far}
}
