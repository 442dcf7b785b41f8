// Time shift. τ is the tick at which the view starts.

package augment

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() { register(20, timeShift) }

// DrawStart gives the tick at which a clip starts. Those of one source differ by multiples of the settings' StartStep.
func DrawStart(r *rand.Rand, source Source, s config.Settings, stride int) int {
	step := s.StartStep()
	return source.First + step*r.IntN(LastStart(source.Ticks, s.Frames, stride)/step+1)
}

func timeShift(s config.Settings) (operation, error) {
	if !s.TimeShift && (slices.Contains(s.Encode, "time") || slices.Contains(s.Encode, "arrow")) {
		const reason = "both views start together"
		return operation{}, errors.New("time and arrow cannot be encoded while time-shift is off: " + reason)
	}
	return operation{
		name: "time", width: 1, shared: !s.TimeShift,
		draw: func(r *rand.Rand, v *View, tau []float32) {
			tau[0] = float32(DrawStart(r, v.Source, s, v.Stride))
		},
		cut: func(v *View, tau []float32) { v.Start = int(tau[0]) },
		describe: func(_, _, delta []float32) string {
			if s.Frames == 1 {
				return ""
			}
			return fmt.Sprintf("%+.0f frames", delta[0])
		},
		encodings: []Encoding{
			{Name: "arrow", Partial: true, Token: arrow},
			{Name: "time", Token: func(e Embedder, delta *graph.Node) *graph.Node {
				return graph.Add(arrow(e, delta), distance(e, delta, s.MaxShift))
			}},
		},
	}, nil
}

// LastStart is the last start at which a clip fits in so many ticks.
// A video shorter than the clip starts at 0 and loops.
func LastStart(ticks, frames, stride int) int { return max(0, ticks-1-(frames-1)*stride) }

// arrow embeds sgn(δt): earlier, identity or later.
func arrow(e Embedder, delta *graph.Node) *graph.Node {
	return e.Table("arrow", 3, index(graph.AddScalar(graph.Sign(delta), 1)))
}

// distance embeds |δt|. Distances beyond the table share its last row.
func distance(e Embedder, delta *graph.Node, maxShift int) *graph.Node {
	return e.Table("shift", maxShift+1, index(graph.MinScalar(graph.Abs(delta), maxShift)))
}

// index turns whole numbers [N, 1] into int32 [N].
func index(x *graph.Node) *graph.Node { return graph.ConvertDType(graph.Reshape(x, -1), dtypes.Int32) }
