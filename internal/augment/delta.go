// What the head is told about two views. That is τj − τi, taken as the first view shows the video: two mirrored views
// look like plain views of a mirrored video, so they must get that video's difference.

package augment

import (
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// Anchors is how many of a video's views take a turn as the first of a pair. Two views are the paper's method, which
// has one direction.
func Anchors(views int) int {
	if views <= 2 {
		return 1
	}
	return views
}

// Delta is the difference from the first view's τ to the second's, [Width].
func (p *Pipeline) Delta(first, second View) []float32 {
	delta := slices.Clone(second.Tau)
	for k, tau := range first.Tau {
		delta[k] -= tau
	}
	part := func(name string) []float32 {
		from, to := p.Span(name)
		return delta[from:to]
	}
	for _, st := range p.stages {
		if st.reflect != nil && first.Tau[st.from] == 1 {
			delta[st.from] = 1 - second.Tau[st.from]
			st.reflect(first, second, part)
		}
	}
	return delta
}

// reflection starts an operation that undoes itself: τ is 0 or 1, and the head is told whether the views differ. It is
// on only if it is encoded, since it would otherwise teach the encoder to ignore direction.
func reflection(s config.Settings, name string) operation {
	op := operation{
		name: name,
		draw: func(r *rand.Rand, _ *View, tau []float32) { tau[0] = float32(r.IntN(2)) },
		describe: func(first, second, _ []float32) string {
			return []string{"neither", "the first", "the second", "both"}[int(first[0]+2*second[0])]
		},
		encodings: []Encoding{{Name: name, Token: func(e Embedder, delta *graph.Node) *graph.Node {
			return e.Table(name, 2, index(delta))
		}}},
	}
	if slices.Contains(s.Encode, name) {
		op.width = 1
	}
	return op
}
